// The dependency file, which nvcc writes itself from the line markers of its preprocessed files.
#include "base/error.h"
#include "plan/line_marker.h"
#include "plan/nvcc_builder.h"

static const char USER_ONLY[] = "-MM", PHONY[] = "-MP";

static bool is_no_file(Span name) {
    return span_starts_with(name, "<") ||
           (name.size > 1 && memcmp(name.data + name.size - 2, "//", 2) == 0);
}

static bool add_name(Span name, Strings *names, GHashTable *seen, GError **error) {
    if (span_holds(name, "\\") || span_holds(name, "\""))
        return fail(error, "a dependency's name has a backslash, quote or control character");
    g_autoptr(GString) text = g_string_new_len(name.data, (gssize)name.size);
    g_string_replace(text, " ", "\\ ", 0);
    if (!g_hash_table_contains(seen, text->str)) {
        strings_add(names, text->str);
        g_hash_table_add(seen, names->pdata[names->len - 1]);
    }
    return true;
}

// nvcc takes any marker for a first line as a dependency.
static bool collect(const char *path, bool user_only, Strings *names, GHashTable *seen,
                    GError **error) {
    g_auto(Scan) scan = {0};
    if (!scan_open(&scan, path, error))
        return false;
    LineMarker marker;
    for (Span block; scan_block(&scan, &block);) {
        if (!span_starts_with(block, "# 1 \"") || !line_marker_parse(block, &marker) ||
            is_no_file(marker.file) || (user_only && marker.system))
            continue;
        if (!add_name(marker.file, names, seen, error))
            return false;
    }
    return true;
}

static bool write_dependencies(const Step *step, BuiltinFiles *files, GError **error) {
    g_autoptr(Strings) names = strings_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    if (!add_name((Span){step->source, strlen(step->source)}, names, seen, error))
        return false;
    for (const char *const *input = files->inputs; *input; input++)
        if (!collect(*input, strings_find(step->argv, USER_ONLY) >= 0, names, seen, error))
            return false;
    FILE *out = writer_open(files->outputs[0], error);
    if (!out)
        return false;
    for (guint i = 0; i < names->len; i++)
        fprintf(out, "%s%s", i ? " \\\n    " : " : ", strings_at(names, i));
    fputc('\n', out);
    for (guint i = 1; i < names->len && strings_find(step->argv, PHONY) >= 0; i++)
        fprintf(out, "\n%s:\n", strings_at(names, i));
    return writer_close(out, error);
}

static char *target_of(const NvccRequest *request, const char *source) {
    const char *folder = request->given[NVCC_OUTPUT_FOLDER];
    const char *name = request->given[NVCC_DEPENDENCY_TARGET];
    if (!name)
        name = request->given[NVCC_OUTPUT];
    g_autofree char *stem = g_path_get_basename(source);
    if (strrchr(stem, '.'))
        *strrchr(stem, '.') = '\0';
    return g_strconcat(folder ? folder : "", folder ? "/" : "", name ? name : stem,
                       name ? "" : ".o", NULL);
}

bool nvcc_add_dependency_file(Builder *builder, const char *path, GError **error) {
    static const Tool tool = {"dependencies", .builtin = write_dependencies};
    GPtrArray *inputs = builder->preprocessed;
    const Step *first = inputs->len ? ((Artifact *)inputs->pdata[0])->producer : NULL;
    Artifact *file = first ? nvcc_add_listed(builder, path, false, error) : NULL;
    if (!file)
        return first ? false : fail(error, "a dependency file has no preprocessed source");
    Step *step = nvcc_add_beside(builder, step_new(&tool, tool.name, VECTOR(tool.name)), first);
    if (builder->request->given[NVCC_USER_DEPENDENCIES])
        strings_add(step->argv, USER_ONLY);
    if (builder->request->given[NVCC_PHONY_DEPENDENCIES])
        strings_add(step->argv, PHONY);
    for (guint i = 0; i < inputs->len; i++) {
        Artifact *input = inputs->pdata[i];
        if (input->producer->source_number != first->source_number)
            return fail(error, "the steps of several sources are mixed before a dependency file");
        step_add_input(step, input, input->name);
    }
    g_ptr_array_set_size(inputs, 0);
    file->heading = target_of(builder->request, first->source);
    step_add_output(step, file, VIRTUAL_PATH ".d");
    return true;
}
