#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/paths.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "launch/launch.h"
#include "remote/bundle.h"
#include "remote/worker.h"
#include "warm/warm.h"

static const struct {
    const char *name;
    const char *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
#define COMMAND(name, summary) {#name, summary, cmd_##name},
#include "cli/commands.def"
#undef COMMAND
    {NULL},
};

static void print_help(FILE *to) {
    fputs("Usage:\n"
          "  gpumake COMPILER [ARGS]   nvcc's or hipcc's result, sooner; COMPILER may be a path\n"
          "  gpumake COMMAND [ARGS]\n\n"
          "Commands (each takes --help):\n",
          to);
    for (int i = 0; commands[i].name; i++)
        fprintf(to, "  %-9s %s\n", commands[i].name, commands[i].summary);
}

static int dispatch(int argc, char **argv) {
    if (argc > 0 && g_str_has_suffix(argv[0], "gpumake-cc"))
        return cmd_cc(argc, argv);
    if (argc > 0 && g_str_has_suffix(argv[0], WORKER_NAME))
        return worker_main(argc, argv);
    if (argc > 0 && launch_knows(argv[0]))
        return launch((const char *const *)argv);
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1])) {
        print_help(stdout);
        return EXIT_DONE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("gpumake " GPUMAKE_VERSION);
        return EXIT_DONE;
    }
    for (int i = 0; commands[i].name; i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    if (strcmp(argv[1], PCH_BUILD_COMMAND) == 0)
        return pch_build_main(argc - 1, argv + 1);
    g_autofree char *program = NULL;
    if (launch_knows(argv[1]) || (program = program_on_path(argv[1], g_getenv("PATH"), NULL)))
        return launch((const char *const *)argv + 1);
    complain("unknown command '%s' (see 'gpumake --help')", argv[1]);
    return EXIT_USAGE;
}

int main(int argc, char **argv) {
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        complain("cannot write to standard output");
        return status ? status : EXIT_FAILED;
    }
    return status;
}
