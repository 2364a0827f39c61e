// The CMake package and the pkg-config files of an install. They name the prefix only by their own
// place in it.
#include <string.h>

#include "base/quoting.h"
#include "project/install.h"
#include "project/resolve.h"
#include "project/steps.h"
#include "project/usage.h"
#include "toolchain/version.h"

typedef struct {
    Strings *cflags;
    GPtrArray *targets; // the library itself first
    Strings *libs;
} Interface;

static Interface interface_of(Project *project, const Target *target) {
    Reach linked = target_reach(project, target, FOR_LINKING, true);
    Interface interface = {target_reach(project, target, FOR_COMPILING, true).flags, linked.targets,
                           linked.flags};
    bool has_archive = false;
    for (guint i = 0; i < linked.targets->len; i++) {
        const Target *other = linked.targets->pdata[i];
        has_archive |= other->file && other->type == TARGET_STATIC;
    }
    // What `gpumake cc` would add to the link by itself, and a C compiler does not.
    if (has_archive && project->toolchain)
        strings_add_all(interface.libs, strings_vector(package_find(project, "cudart")->libs));
    if (has_archive)
        strings_add_all(interface.libs, VECTOR("-lstdc++", "-lm"));
    return interface;
}

static void plan_file(Project *project, const char *path, const char *text) {
    const char *staged = project_text(project, OWN_FOLDER "/install/%s", path);
    project_generate(project, staged, text, false);
    install_plan(project->installs, INSTALL_DATA, staged, path);
}

static void append_pc_words(GString *out, const Strings *words) {
    for (guint i = 0; i < words->len; i++) {
        g_string_append_c(out, ' ');
        for (const char *c = strings_at(words, i); *c; c++) {
            // ${ would start a variable.
            if (strchr(" \t\\\"'#", *c) || (*c == '{' && c > strings_at(words, i) && c[-1] == '$'))
                g_string_append_c(out, '\\');
            g_string_append_c(out, *c);
        }
    }
}

static GString *pc_start(const Project *project, const char *name) {
    GString *out = g_string_new(
        "prefix=${pcfiledir}/../..\nlibdir=${prefix}/lib\nincludedir=${prefix}/include\n\n");
    g_string_append_printf(out, "Name: %s\nDescription: %s, built for %s\nVersion: %s\n", name,
                           name, project_vendor(project),
                           project->version ? project->version : "0");
    return out;
}

static void plan_pc_file(Project *project, const Target *target, const Interface *interface) {
    g_autoptr(GString) out = pc_start(project, target->name);
    append_pc_words(g_string_append(out, "Cflags: -I${includedir}"), interface->cflags);
    g_string_append(out, "\nLibs: -L${libdir} -Wl,-rpath,${libdir}");
    for (guint i = 0; i < interface->targets->len; i++) {
        const Target *other = interface->targets->pdata[i];
        if (other->file)
            g_string_append_printf(out, " -l%s", other->name);
    }
    append_pc_words(out, interface->libs);
    plan_file(project, project_text(project, "lib/pkgconfig/%s.pc", target->name),
              g_string_append_c(out, '\n')->str);
}

// One item of a list that is read as a quoted argument, and then for generator expressions.
static void append_cmake_item(GString *out, const char *word) {
    g_string_append(out, out->str[out->len - 1] == '"' && out->str[out->len - 2] == ' ' ? "" : ";");
    for (const char *c = word; *c; c++) {
        if (strchr("\\\"$;", *c))
            g_string_append_c(out, '\\');
        if (g_str_has_prefix(c, "$<"))
            g_string_append(out, "$<1:\\$>");
        else
            g_string_append_c(out, *c);
    }
}

static void append_cmake_target(Project *project, GString *out, const Target *target,
                                const Interface *interface) {
    const char *name = project_text(project, "%s::%s", project->name, target->name);
    const char *kind = !target->file                   ? "INTERFACE"
                       : target->type == TARGET_SHARED ? "SHARED"
                                                       : "STATIC";
    g_string_append_printf(out,
                           "\nif(NOT TARGET %1$s)\n  add_library(%1$s %2$s IMPORTED)\n  "
                           "set_target_properties(%1$s PROPERTIES\n",
                           name, kind);
    if (target->file)
        g_string_append_printf(out, "    IMPORTED_LOCATION \"${_gpumake_prefix}/%s\"\n",
                               target->file);
    g_string_append(out, "    INTERFACE_INCLUDE_DIRECTORIES \"${_gpumake_prefix}/include\"\n    "
                         "INTERFACE_COMPILE_OPTIONS \"");
    for (guint i = 0; i < interface->cflags->len; i++)
        append_cmake_item(out, strings_at(interface->cflags, i));
    g_string_append(out, "\"\n    INTERFACE_LINK_LIBRARIES \"");
    for (guint i = 1; i < interface->targets->len; i++)
        append_cmake_item(out, project_text(project, "%s::%s", project->name,
                                            ((const Target *)interface->targets->pdata[i])->name));
    // CMake passes an item that starts with a dash to the shell as it is.
    for (guint i = 0; i < interface->libs->len; i++) {
        const char *word = strings_at(interface->libs, i);
        g_autofree char *rest = shell_word(word + 1);
        append_cmake_item(out, *word == '-' ? project_text(project, "-%s", rest) : word);
    }
    g_string_append(out, "\")\nendif()\n");
}

static const char version_template[] = "set(PACKAGE_VERSION %s)\n"
                                       "if(NOT PACKAGE_FIND_VERSION VERSION_GREATER "
                                       "PACKAGE_VERSION AND PACKAGE_FIND_VERSION_MAJOR EQUAL %d)\n"
                                       "  set(PACKAGE_VERSION_COMPATIBLE TRUE)\n"
                                       "endif()\n"
                                       "if(PACKAGE_FIND_VERSION VERSION_EQUAL PACKAGE_VERSION)\n"
                                       "  set(PACKAGE_VERSION_EXACT TRUE)\n"
                                       "endif()\n";

void exports_plan(Project *project) {
    g_autoptr(GString) cmake = g_string_new(
        "# Written by gpumake.\n"
        "get_filename_component(_gpumake_prefix \"${CMAKE_CURRENT_LIST_DIR}\" REALPATH)\n"
        "get_filename_component(_gpumake_prefix \"${_gpumake_prefix}/../../..\" ABSOLUTE)\n");
    Strings *libraries = project_strings(project);
    for (guint i = 0; i < project->targets->len; i++) {
        const Target *target = project->targets->pdata[i];
        if (!target->enabled || !target_is_library(target))
            continue;
        Interface interface = interface_of(project, target);
        plan_pc_file(project, target, &interface);
        append_cmake_target(project, cmake, target, &interface);
        strings_add(libraries, target->name);
    }
    if (libraries->len == 0)
        return;
    const char *package = project_text(project, "lib/cmake/%1$s/%1$sConfig", project->name);
    plan_file(project, project_text(project, "%s.cmake", package),
              g_string_append(cmake, "unset(_gpumake_prefix)\n")->str);
    if (project->version)
        plan_file(project, project_text(project, "%sVersion.cmake", package),
                  project_text(project, version_template, project->version,
                               version_part(project->version, 0)));
    if (strings_find(libraries, project->name) < 0) {
        g_autoptr(GString) all = g_string_append(pc_start(project, project->name), "Requires:");
        append_pc_words(all, libraries);
        plan_file(project, project_text(project, "lib/pkgconfig/%s.pc", project->name),
                  g_string_append_c(all, '\n')->str);
    }
}
