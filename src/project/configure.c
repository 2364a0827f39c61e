// Headers that gpumake writes: those from templates in CMake's syntax, and export.h.
#include <string.h>

#include "base/files.h"
#include "base/paths.h"
#include "project/resolve.h"
#include "toolchain/version.h"

enum { TEMPLATE_SIZE_LIMIT = 64 << 20 };

static void set_variable(Project *project, const char *prefix, const char *name,
                         const char *value) {
    g_hash_table_insert(project->variables, (char *)project_text(project, "%s%s", prefix, name),
                        (char *)value);
}

void configure_set_variables(Project *project) {
    static const char *const parts[] = {"_VERSION_MAJOR", "_VERSION_MINOR", "_VERSION_PATCH"};
    const char *own = project_macro_name(project, project->name), *prefixes[] = {"PROJECT", own};
    set_variable(project, "PROJECT", "_NAME", project->name);
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        set_variable(project, prefixes[i], "_VERSION", project->version ? project->version : "0");
        for (int part = 0; part < (int)G_N_ELEMENTS(parts); part++)
            set_variable(project, prefixes[i], parts[part],
                         project_text(project, "%d", version_part(project->version, part)));
    }
    const char *have = project_text(project, "%s_HAVE_", own);
    GHashTableIter iterator;
    void *name, *package;
    g_hash_table_iter_init(&iterator, project->optional);
    while (g_hash_table_iter_next(&iterator, &name, &package))
        set_variable(project, have, project_macro_name(project, name),
                     ((Package *)package)->found ? "1" : "0");
    set_variable(project, have, "CUDA", project_is_for(project, PLATFORM_CUDA) ? "1" : "0");
    set_variable(project, have, "HIP", project_is_for(project, PLATFORM_HIP) ? "1" : "0");
    const Node *more = node_get(project->manifest, "variables");
    for (guint i = 0; i < node_pairs(more); i++)
        set_variable(project, "", node_key(more, i)->text, node_value(more, i)->text);
}

// As CMake's if() judges a value.
static bool is_true(Project *project, const char *name) {
    const char *value = g_hash_table_lookup(project->variables, name);
    g_autofree char *lower = g_ascii_strdown(value ? value : "", -1);
    return !g_strv_contains(VECTOR("", "0", "off", "no", "false", "n", "ignore", "notfound"),
                            lower) &&
           !g_str_has_suffix(lower, "-notfound");
}

static const char *name_at(Project *project, const char *p) {
    return project_text(project, "%.*s",
                        (int)strspn(p, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"), p);
}

// An unknown name in capitals is a mistake. Other text between @ signs, and a ${name} that is not
// known, is left as it is.
static bool append_expanded(Project *project, GString *out, const char *p, const Node *place,
                            GError **error) {
    for (const char *line = p; *p; p++) {
        bool braced = p[0] == '$' && p[1] == '{';
        const char *name = braced || *p == '@' ? name_at(project, p + 1 + braced) : "";
        const char *close = p + 1 + braced + strlen(name);
        bool is_reference = *name && *close == (braced ? '}' : '@');
        const char *value = is_reference ? g_hash_table_lookup(project->variables, name) : NULL;
        if (is_reference && !value && !braced &&
            strcmp(name, project_macro_name(project, name)) == 0) {
            g_autofree const char **names =
                (const char **)g_hash_table_get_keys_as_array(project->variables, NULL);
            g_autofree char *hint = suggest_name(name, names);
            Node here = {
                .path = place->path, .line = place->line, .column = place->column + p - line};
            return node_fail(&here, error, "'%s' is not gpumake's or under 'variables'%s", name,
                             hint);
        }
        value ? g_string_append(out, value) : g_string_append_c(out, *p);
        p = value ? close : p;
    }
    return true;
}

static bool append_line(Project *project, GString *out, const char *line, Node place,
                        GError **error) {
    const char *hash = line + strspn(line, " \t"),
               *word = *hash == '#' ? hash + 1 + strspn(hash + 1, " \t") : "";
    bool as_number = g_str_has_prefix(word, "cmakedefine01");
    const char *keyword = as_number ? "cmakedefine01" : "cmakedefine";
    if (!g_str_has_prefix(word, keyword) || !g_ascii_isspace(word[strlen(keyword)]))
        return append_expanded(project, out, line, &place, error);
    const char *rest = word + strlen(keyword), *name = name_at(project, rest + strspn(rest, " \t"));
    if (as_number)
        g_string_append_printf(out, "%.*sdefine %s %d", (int)(word - line), line, name,
                               is_true(project, name));
    else if (!is_true(project, name))
        g_string_append_printf(out, "/* #undef %s */", name);
    else
        g_string_append_printf(out, "%.*sdefine", (int)(word - line), line);
    place.column += rest - line;
    return as_number || !is_true(project, name) ||
           append_expanded(project, out, rest, &place, error);
}

static bool expand(Project *project, const Node *template, GString *out, GError **error) {
    const char *path = project_absolute(project, template->text);
    strings_add(project->watched, path);
    g_autofree char *text = file_read_text(path, TEMPLATE_SIZE_LIMIT, NULL, error);
    if (!text)
        return node_blame(template, error);
    g_auto(GStrv) lines = g_regex_split_simple("\r\n?|\n", text, G_REGEX_RAW, 0);
    for (guint i = 0; lines[i]; i++) {
        if (!append_line(project, out, lines[i],
                         (Node){.path = template->text, .line = i + 1, .column = 1}, error))
            return false;
        g_string_append(out, lines[i + 1] ? "\n" : "");
    }
    return true;
}

const char *configure_file(Project *project, const Node *template, const Node *output,
                           GError **error) {
    const char *name = project_relative(project, output->text);
    if (g_path_is_absolute(output->text) || strcmp(name, ".") == 0 || path_is_within(name, "..")) {
        node_fail(output, error, "'%s' is not a path to include, such as %s/config.h", output->text,
                  project->name);
        return NULL;
    }
    g_autoptr(GString) text = g_string_new("");
    if (!expand(project, template, text, error))
        return NULL;
    g_autofree char *hip = project_is_for(project, PLATFORM_HIP)
                               ? mirror_text(project->toolchain, name, text->str)
                               : NULL;
    if (project_generate(project, project_text(project, GENERATED_INCLUDE "/%s", name),
                         hip ? hip : text->str, false))
        return name;
    node_fail(output, error, "%s is already made from another template", name);
    return NULL;
}

// A project that configures its own export.h keeps it, since that was planned first.
const char *configure_export_header(Project *project, const char *name) {
    const char *path = project_text(project, "%s/export.h", name);
    const char *text = project_text(project,
                                    "/* Written by gpumake. */\n"
                                    "#ifndef %1$s_API\n"
                                    "#define %1$s_API __attribute__((visibility(\"default\")))\n"
                                    "#endif\n",
                                    project_macro_name(project, name));
    project_generate(project, project_text(project, GENERATED_INCLUDE "/%s", path), text, false);
    return path;
}
