#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "hipify/report.h"
#include "toolchain/toolchain.h"

typedef struct {
    char *output, *hip_version, *report;
    char **include, **exclude, **maps;
    gboolean in_place, diff, name_lines, hip_paths, examine, no_output, print_stats, quiet;
} Options;

static void options_clear(Options *options) {
    g_free(options->output);
    g_free(options->hip_version);
    g_free(options->report);
    g_strfreev(options->include);
    g_strfreev(options->exclude);
    g_strfreev(options->maps);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

// hipify-perl writes its options with one dash.
static Strings *with_two_dashes(char **argv) {
    static const char *const words[] = {"-inplace",     "-examine",        "-no-output",
                                        "-print-stats", "-quiet-warnings", NULL};
    Strings *args = strings_new();
    for (; *argv && strcmp(*argv, "--") != 0; argv++) {
        if (g_str_has_prefix(*argv, "-o="))
            strings_addf(args, "--output%s", *argv + strlen("-o"));
        else
            strings_addf(args, g_strv_contains(words, *argv) ? "-%s" : "%s", *argv);
    }
    strings_add_all(args, (const char *const *)argv);
    return args;
}

static bool parse(int *argc, char ***argv, Options *o) {
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &o->output, "The file or folder to write",
         "PATH"},
        {"inplace", 0, 0, G_OPTION_ARG_NONE, &o->in_place,
         "Replace each file, and keep it as FILE.prehip"},
        {"diff", 0, 0, G_OPTION_ARG_NONE, &o->diff, "Print the changes as a patch"},
        {"report", 0, 0, G_OPTION_ARG_STRING, &o->report, "Print a porting report", "table|json"},
        {"examine", 0, 0, G_OPTION_ARG_NONE, &o->examine,
         "The report as a table, and no file written"},
        {"no-output", 0, 0, G_OPTION_ARG_NONE, &o->no_output, "Write no file"},
        {"print-stats", 0, 0, G_OPTION_ARG_NONE, &o->print_stats,
         "The report as a table on standard error"},
        {"quiet-warnings", 0, 0, G_OPTION_ARG_NONE, &o->quiet, "Print no warnings"},
        {"hip-version", 0, 0, G_OPTION_ARG_STRING, &o->hip_version,
         "Suit this HIP, not the installed one", "X.Y"},
        {"map", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &o->maps,
         "Also translate this name or header, or those in a JSON file", "OLD=NEW|FILE"},
        {"include", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &o->include,
         "In a folder, take only what matches", "GLOB"},
        {"exclude", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &o->exclude,
         "In a folder, leave out what matches", "GLOB"},
        {"hip-paths", 0, 0, G_OPTION_ARG_NONE, &o->hip_paths,
         "Rename cuda/CUDAx.h to hip/HIPx.h, as PyTorch does"},
        {"name-source", 0, 0, G_OPTION_ARG_NONE, &o->name_lines,
         "Make compiler messages name the CUDA file"},
        {NULL},
    };
    return cli_parse(argc, argv, "[FILE|FOLDER]...",
                     "Translates CUDA to HIP. With no file, or -, it reads standard input.",
                     entries);
}

// 0 if the text is no version.
static int release_of(const char *version) {
    char *end;
    guint64 major = g_ascii_strtoull(version, &end, 10);
    guint64 minor = *end == '.' ? g_ascii_strtoull(end + 1, &end, 10) : 0;
    return major < 100 && minor < 100 && strchr(".-", *end) ? (int)(100 * major + minor) : 0;
}

static int installed_release(void) {
    g_autoptr(Toolchain) hip = toolchain_resolve(PLATFORM_HIP, NULL, NULL);
    int release = hip && hip->version ? release_of(hip->version) : 0;
    return release ? release : HIP_NEWEST_KNOWN;
}

static const char *misuse(const Options *o, const Porting *porting, char **inputs, int count) {
    bool has_folder = false, has_stdin = count == 0;
    for (int i = 0; i < count; i++) {
        has_folder |= g_file_test(inputs[i], G_FILE_TEST_IS_DIR);
        has_stdin |= strcmp(inputs[i], "-") == 0;
    }
    if (o->report && strcmp(o->report, "table") != 0 && strcmp(o->report, "json") != 0)
        return "--report takes table or json";
    if (o->hip_version && !release_of(o->hip_version))
        return "--hip-version takes a version such as 6.2";
    if (o->diff && (o->report || o->examine))
        return "--diff and a report cannot both go to standard output";
    if (o->in_place && (o->output || has_stdin))
        return "--inplace takes files or folders, and no -o";
    if (o->output && (count > 1 || !*o->output))
        return "-o takes a path, and one file or folder";
    if (porting->to_stdout && (count > 1 || has_folder))
        return "a folder or several files need -o, --inplace, --diff or --report";
    if (o->hip_paths && !(o->output && has_folder))
        return "--hip-paths needs a folder and -o";
    return NULL;
}

static bool add_maps(Dictionary *dictionary, char **maps, GError **error) {
    bool ok = true;
    for (; ok && maps && *maps; maps++) {
        g_auto(GStrv) pair = g_strsplit(*maps, "=", 2);
        ok = pair[0] && pair[1] && !g_file_test(*maps, G_FILE_TEST_EXISTS)
                 ? dictionary_add(dictionary, pair[0], pair[1], error)
                 : dictionary_add_file(dictionary, *maps, error);
    }
    return ok;
}

static bool add_input(GPtrArray *jobs, const Porting *porting, const char *input, GError **error) {
    if (g_file_test(input, G_FILE_TEST_IS_DIR))
        return porting_jobs_add_tree(jobs, porting, input, error);
    const char *output = porting->in_place ? input : porting->output;
    // The file behind a link is replaced, not the link.
    bool is_file = output && g_file_test(output, G_FILE_TEST_IS_REGULAR);
    g_autofree char *real = is_file ? realpath(output, NULL) : NULL,
                    *source = realpath(input, NULL);
    if (real && !porting->in_place && g_strcmp0(real, source) == 0)
        return fail(error, "%s is the input itself; use --inplace, which keeps a backup", output);
    porting_jobs_add(jobs, strcmp(input, "-") == 0 ? NULL : input, real ? real : output);
    return true;
}

static int print_results(const GPtrArray *jobs, const Options *o, int release) {
    if (!o->quiet)
        porting_print_warnings(jobs, release, stderr);
    if (o->print_stats && !o->examine)
        porting_print_table(jobs, release, stderr);
    if (o->report || o->examine)
        (g_strcmp0(o->report, "json") == 0 ? porting_print_json
                                           : porting_print_table)(jobs, release, stdout);
    int status = EXIT_DONE;
    for (guint i = 0; i < jobs->len; i++) {
        const Job *job = jobs->pdata[i];
        fwrite(job->diff->str, 1, job->diff->len, stdout);
        if (job->error)
            status = cli_failure(job->error);
    }
    return status;
}

int cmd_hipify(int argc, char **argv) {
    g_auto(Options) o = {0};
    g_autoptr(Strings) args = with_two_dashes(argv);
    g_autofree char **vector = g_memdup2(strings_vector(args), (argc + 1) * sizeof(char *));
    argv = vector;
    if (!parse(&argc, &argv, &o))
        return EXIT_USAGE;
    if (g_strcmp0(o.output, "-") == 0)
        g_clear_pointer(&o.output, g_free);
    bool writes = !o.examine && !o.no_output;
    Porting porting = {.output = writes ? o.output : NULL,
                       .in_place = writes && o.in_place,
                       .to_stdout = writes && !o.output && !o.in_place && !o.diff && !o.report,
                       .diff = o.diff,
                       .name_lines = o.name_lines,
                       .hip_paths = o.hip_paths,
                       .include = (const char *const *)o.include,
                       .exclude = (const char *const *)o.exclude};
    const char *problem = misuse(&o, &porting, argv + 1, argc - 1);
    if (problem)
        return cli_usage_error("hipify", "%s", problem);

    int release = o.hip_version ? release_of(o.hip_version) : installed_release();
    g_autoptr(Dictionary) dictionary = dictionary_new(release);
    porting.dictionary = dictionary;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) jobs = porting_jobs_new();
    bool ok = add_maps(dictionary, o.maps, &error) &&
              (argc > 1 || add_input(jobs, &porting, "-", &error));
    for (int i = 1; ok && i < argc; i++)
        ok = add_input(jobs, &porting, argv[i], &error);
    if (!ok)
        return cli_failure(error);
    porting_jobs_run(jobs, &porting);
    return print_results(jobs, &o, release);
}
