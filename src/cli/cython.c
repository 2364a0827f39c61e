#include <stdio.h>

#include "cli/cli.h"
#include "cli/commands.h"
#include "project/python.h"

int cmd_cython(int argc, char **argv) {
    g_autofree char *vendor = NULL, *root = NULL, *python = NULL, *output = NULL;
    g_auto(GStrv) directives = NULL, include = NULL;
    gboolean stub = FALSE, annotate = FALSE, depfile = FALSE, constants = FALSE;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "The file to write: C if it ends in .c, else C++", "FILE"},
        CLI_TOOLCHAIN_OPTIONS(vendor, root),
        {"stub", 0, 0, G_OPTION_ARG_NONE, &stub, "Use no toolkit, and make every version 0"},
        {"directive", 'X', 0, G_OPTION_ARG_STRING_ARRAY, &directives, "A Cython directive",
         "NAME=VALUE"},
        {"include", 'I', 0, G_OPTION_ARG_FILENAME_ARRAY, &include, "A folder of .pxd files", "DIR"},
        {"annotate", 'a', 0, G_OPTION_ARG_NONE, &annotate,
         "Write Cython's HTML report beside the output"},
        {"depfile", 'M', 0, G_OPTION_ARG_NONE, &depfile,
         "Write what the output depends on to FILE.dep"},
        {"python", 0, 0, G_OPTION_ARG_FILENAME, &python,
         "Run this Python's Cython, not the one on PATH", "PROGRAM"},
        {"constants", 0, 0, G_OPTION_ARG_NONE, &constants, "Only print the constants"},
        {NULL},
    };
    if (!cli_parse(&argc, &argv, "SOURCE -o FILE [-- CYTHON_OPTION...]",
                   "Runs Cython with the toolkit's versions as compile-time constants. For AMD, "
                   "the\noutput is translated to HIP.",
                   options))
        return EXIT_USAGE;
    g_autoptr(GError) error = NULL;
    Platform platform;
    if (!platform_parse(vendor, &platform, &error))
        return cli_usage_error("cython", "%s", error->message);
    if (!constants && (argc < 2 || !output))
        return cli_usage_error("cython", "it needs a source and -o");
    g_autoptr(Toolchain) toolchain = stub ? NULL : toolchain_resolve(platform, root, &error);
    if (error)
        return cli_failure(error);
    if (constants) {
        g_autofree char *list = cython_constants(toolchain);
        puts(g_strdelimit(list, ",", '\n'));
        return EXIT_DONE;
    }
    g_autoptr(Strings) more = strings_from((const char *const *)argv + 2);
    strings_add_all(more, VECTOR(annotate ? "--annotate" : NULL));
    for (char **folder = include; folder && *folder; folder++)
        strings_addf(more, "--include-dir=%s", *folder);
    strings_add_all(more, VECTOR(depfile ? "--depfile" : NULL));
    CythonRun run = {toolchain, python, (const char *const *)directives, strings_vector(more),
                     argv[1],   output};
    int status = cython_run(&run, &error);
    return error ? cli_failure(error) : status ? EXIT_FAILED : EXIT_DONE;
}
