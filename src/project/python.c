#include "project/python.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/output.h"
#include "base/process.h"
#include "project/resolve.h"
#include "project/usage.h"

enum { SOURCE_SIZE_LIMIT = 1 << 30 };

static const char query[] =
    "import importlib.util, sys, sysconfig\n"
    "cython = importlib.util.find_spec('Cython')\n"
    "print(sys.executable, sysconfig.get_path('include'), sysconfig.get_config_var('EXT_SUFFIX'),\n"
    "      'lib/python%d.%d/site-packages' % sys.version_info[:2], cython and cython.origin or "
    "'',\n"
    "      sep='\\n')\n";

bool python_resolve(Project *project, GError **error) {
    const char *choice = project->folder->choices[CHOICE_PYTHON],
               *program = choice ? choice : "python3";
    g_auto(ProcessResult) result = {0};
    if (!process_capture(VECTOR(program, "-c", query), NULL, 0, &result, error))
        return false;
    char **lines =
        project_own(project, g_strsplit(result.out->str, "\n", -1), (GDestroyNotify)g_strfreev);
    if (result.status != 0 || g_strv_length(lines) < 5)
        return fail(error, "%s is not a working Python 3; name one with --python\n%s", program,
                    result.err->str);
    const char *cython =
        *lines[4] ? lines[4] : project_own(project, g_find_program_in_path("cython"), g_free);
    project->python =
        (Python){lines[0], lines[1], lines[2], lines[3], cython ? cython : "", *lines[4]};
    strings_add_all(project->watched, VECTOR(lines[0], cython));
    return g_file_test(project_text(project, "%s/Python.h", lines[1]), G_FILE_TEST_EXISTS) ||
           fail(error, "%s has no Python.h in %s; install its headers, such as python3-dev",
                lines[0], lines[1]);
}

const char *cython_output_suffix(Project *project, const char *source) {
    const char *path = project_absolute(project, source);
    strings_add(project->watched, path);
    g_autofree char *text = file_read_text(path, SOURCE_SIZE_LIMIT, NULL, NULL);
    bool is_cxx = text && g_regex_match_simple("^#\\s*distutils:\\s*language\\s*=\\s*c\\+\\+", text,
                                               G_REGEX_RAW | G_REGEX_MULTILINE, 0);
    return is_cxx ? ".cpp" : ".c";
}

Strings *cython_options(Project *project, const Target *target) {
    Strings *words = project_strings(project);
    if (project->toolchain)
        strings_add_all(words, VECTOR("--platform", project_vendor(project), "--root",
                                      project->toolchain->root));
    else
        strings_add(words, "--stub");
    if (project->python.has_cython)
        strings_add_all(words, VECTOR("--python", project->python.program));
    const Node *keys = node_get(target->keys, "cython"), *directives = node_get(keys, "directives");
    for (guint i = 0; i < node_pairs(directives); i++)
        strings_addf(words, "--directive=%s=%s", node_key(directives, i)->text,
                     node_value(directives, i)->text);
    if (project->folder->choices[CHOICE_DIRECTIVES])
        strings_addf(words, "--directive=%s", project->folder->choices[CHOICE_DIRECTIVES]);
    if (manifest_is_on(keys, "annotate"))
        strings_add(words, "--annotate");
    const Strings *include = target_reach(project, target, FOR_COMPILING, false).include;
    for (guint i = 0; i < include->len; i++)
        strings_addf(words, "--include=%s", project_from_build(project, strings_at(include, i)));
    return words;
}

char *cython_constants(Toolchain *toolchain) {
    GString *list = g_string_new("");
    for (const CatalogEntry *entry = catalog; entry->name; entry++) {
        const Component *component = toolchain ? component_find(toolchain, entry->name) : NULL;
        g_autofree char *name = g_ascii_strup(entry->name, -1);
        // One that is there but states no version still tests true.
        gint64 code = component && component->found ? MAX(component->code, 1) : 0;
        g_string_append_printf(list, "%s%s_VERSION=%" G_GINT64_FORMAT, list->len ? "," : "", name,
                               code);
    }
    return g_string_free(list, FALSE);
}

// The last word on a directive wins, and Cython reads `true` only as `True`.
static char *directive_list(const char *const *directives) {
    g_autofree char *joined = directives ? g_strjoinv(",", (char **)directives) : g_strdup("");
    GString *list = g_string_append(g_string_new("language_level=3,"), joined);
    g_string_append_c(list, ',');
    g_string_replace(list, "=true,", "=True,", 0);
    g_string_replace(list, "=false,", "=False,", 0);
    return g_string_free(list, FALSE);
}

// `linetrace` only works if the C compiler is told too. That goes after the first line, by which
// Cython knows a file that it may replace.
static bool finish_output(const CythonRun *run, const char *directives, GError **error) {
    g_autofree char *original = file_read_text(run->output, SOURCE_SIZE_LIMIT, NULL, error);
    if (!original)
        return false;
    bool is_hip = run->toolchain && run->toolchain->platform == PLATFORM_HIP;
    g_autofree char *hip = is_hip ? mirror_text(run->toolchain, run->output, original) : NULL;
    g_autoptr(GString) text = g_string_new(hip ? hip : original);
    const char *trace = g_strrstr(directives, ",linetrace=");
    if (trace && g_str_has_prefix(trace, ",linetrace=True"))
        g_string_replace(text, "\n", "\n#ifndef CYTHON_TRACE\n#define CYTHON_TRACE 1\n#endif\n", 1);
    return output_write(run->output, text->str, text->len, 0666, error);
}

int cython_run(const CythonRun *run, GError **error) {
    g_autoptr(Strings) words =
        strings_from(run->python ? VECTOR(run->python, "-m", "cython") : VECTOR("cython"));
    g_autofree char *constants = cython_constants(run->toolchain),
                    *directives = directive_list(run->directives);
    strings_add_all(words, VECTOR("-E", constants, "-X", directives, "-o", run->output));
    if (!g_str_has_suffix(run->output, ".c"))
        strings_add(words, "--cplus");
    strings_add_all(words, run->more);
    strings_add_all(words, VECTOR("--", run->source));
    g_auto(ProcessResult) result = {0};
    if (!process_capture(strings_vector(words), NULL, 0, &result, error)) {
        g_prefix_error(error, "Cython is needed (pip install cython): ");
        return 1;
    }
    fprintf(stderr, "%s%s", result.out->str, result.err->str);
    return result.status ? result.status : !finish_output(run, directives, error);
}
