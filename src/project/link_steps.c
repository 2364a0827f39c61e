// The steps that join a target's objects in a library or a program.
#include <string.h>

#include "base/paths.h"
#include "project/install.h"
#include "project/resolve.h"
#include "project/step_writer.h"
#include "project/usage.h"
#include "toolchain/version.h"

static const char *soname(Project *project, const Target *target) {
    return project->version ? project_text(project, "lib%s.so.%d", target->name,
                                           version_part(project->version, 0))
                            : project_text(project, "lib%s.so", target->name);
}

// The build folder is laid out as a prefix, so that one run path serves there and once installed.
const char *file_of(Project *project, const Target *target) {
    if (target->sources->len == 0)
        return NULL;
    if (target->type == TARGET_SHARED)
        return project_text(project, "lib/lib%s.so%s%s", target->name, project->version ? "." : "",
                            project->version ? project->version : "");
    if (target->type == TARGET_STATIC)
        return project_text(project, "lib/lib%s.a", target->name);
    if (target->type != TARGET_PYTHON)
        return project_text(project, "bin/%s", target->name);
    g_autofree char *module = g_strdelimit(g_strdup(target->name), ".", '/');
    return project_text(project, "%s/%s%s", project->python.site, module, project->python.suffix);
}

static void add_run_path(Project *project, const Target *target, Strings *words) {
    g_autofree char *folder = g_path_get_dirname(project_text(project, "/%s", target->file));
    g_autofree char *to_lib = relative_path("/lib", folder);
    strings_addf(words, "-Wl,-rpath,$ORIGIN/%s", to_lib);
    strings_add(words, "-Wl,-rpath-link,lib"); // for the libraries that those need in turn
}

void write_from_list(Steps *steps, const char *output, const char *rule, Strings *inputs,
                     const char *const *implicit) {
    g_autofree char *name = g_strdelimit(g_strdup(output), "/", '_');
    ninja_build(steps->ninja, output, rule, strings_vector(inputs), implicit, NULL);
    // Names of targets need no escape, and ninja reads this one both as a path and in a command.
    g_string_append_printf(steps->ninja->text, "  list = " OWN_FOLDER "/%s.list\n", name);
    ninja_label(steps->ninja, output);
}

static Strings *link_inputs(Project *project, const Target *target, const Reach *reach,
                            bool *has_shared) {
    Strings *inputs = project_strings(project);
    strings_add_all(inputs, strings_vector(target->objects));
    for (guint i = 1; i < reach->targets->len; i++) {
        const Target *other = reach->targets->pdata[i];
        strings_add_all(inputs, VECTOR(other->file));
        *has_shared |= other->file && other->type == TARGET_SHARED;
    }
    return inputs;
}

static void add_if_file(Project *project, const char *path, Strings *files) {
    g_autofree char *absolute = g_canonicalize_filename(path, project->folder->path);
    if (path_is_within(absolute, project->folder->path) ||
        g_file_test(absolute, G_FILE_TEST_IS_DIR))
        return;
    // Watched even if absent, since ninja can name only a file that exists.
    strings_add(project->watched, absolute);
    if (g_file_test(absolute, G_FILE_TEST_IS_REGULAR))
        strings_add_new(files, absolute);
}

// The values of a one-letter option, joined to it or after it.
static Strings *option_values(Project *project, Strings *flags, const char *option) {
    Strings *values = project_strings(project);
    for (const char *const *word = strings_vector(flags); *word; word++)
        if (g_str_has_prefix(*word, option))
            strings_add_all(values, VECTOR((*word)[2] ? *word + 2 : word[1]));
    return values;
}

// The files that a link's options lead to: operands, linker scripts, and what -l finds through -L.
static Strings *files_in_flags(Project *project, Strings *flags) {
    Strings *files = project_strings(project);
    for (guint i = 0; i < flags->len; i++) {
        const char *word = strings_at(flags, i);
        g_auto(GStrv) parts = g_strsplit_set(word, *word == '-' ? ",=" : "", -1);
        // A map is written by the link, not read.
        for (char **part = parts; *part && !g_str_has_suffix(*part, "-Map"); part++)
            add_if_file(project, *part + (g_str_has_prefix(*part, "-T") ? 2 : 0), files);
    }
    const Strings *folders = option_values(project, flags, "-L"),
                  *names = option_values(project, flags, "-l");
    for (guint i = 0; i < folders->len; i++) {
        for (guint j = 0; j < names->len; j++) {
            const char *folder = strings_at(folders, i), *name = strings_at(names, j);
            if (*name == ':')
                add_if_file(project, project_text(project, "%s/%s", folder, name + 1), files);
            add_if_file(project, project_text(project, "%s/lib%s.so", folder, name), files);
            add_if_file(project, project_text(project, "%s/lib%s.a", folder, name), files);
        }
    }
    return files;
}

bool write_link(Steps *steps, const Target *target) {
    Project *project = steps->project;
    Reach reach = target_reach(project, target, FOR_LINKING, false);
    bool has_shared = false;
    Strings *inputs = link_inputs(project, target, &reach, &has_shared), *flags = reach.flags;
    if (target->type == TARGET_SHARED || target->type == TARGET_PYTHON)
        strings_add(flags, "-shared");
    if (target->type == TARGET_SHARED)
        strings_addf(flags, "-Wl,-soname,%s", soname(project, target));
    if (has_shared)
        add_run_path(project, target, flags);
    add_user_flags(project, target->link_flags, flags);
    if (!add_from_environment(flags, "LDFLAGS", steps->error))
        return false;
    Strings *files = files_in_flags(project, flags);
    for (guint i = 0; i < files->len; i++)
        strings_add_all(project->plain_inputs, VECTOR(target->file, strings_at(files, i)));
    write_from_list(steps, target->file, "link", inputs, strings_vector(files));
    ninja_words(steps->ninja, "flags", strings_vector(flags));
    return true;
}

void plan_library_links(Project *project, const Target *target) {
    const char *names[] = {target->file + strlen("lib/"), soname(project, target),
                           project_text(project, "lib%s.so", target->name)};
    for (size_t i = 1; i < G_N_ELEMENTS(names); i++) {
        const char *link = project_text(project, "lib/%s", names[i]);
        if (strcmp(names[i], names[i - 1]) == 0)
            continue;
        project_generate(project, link, names[i - 1], true);
        install_plan(project->installs, INSTALL_LINK, names[i - 1], link);
    }
}

// A plain linker does no device link, so the installed archive has the result of one in it.
const char *write_linked_archive(Steps *steps, const Target *target) {
    Project *project = steps->project;
    Reach reach = target_reach(project, target, FOR_LINKING, false);
    bool has_shared = false;
    const char *object = derived_path(project, target, "device-link", ".o");
    const char *archive = project_text(project, OWN_FOLDER "/install/%s", target->file);
    write_from_list(steps, object, "link", link_inputs(project, target, &reach, &has_shared), NULL);
    ninja_words(steps->ninja, "flags", VECTOR("-dlink", "-fPIC"));
    Strings *members = project_strings(project);
    strings_add_all(members, strings_vector(target->objects));
    strings_add(members, object);
    write_from_list(steps, archive, "archive", members, NULL);
    return archive;
}
