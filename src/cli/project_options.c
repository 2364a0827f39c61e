#include "cli/project_options.h"

#include <string.h>

#include "cli/cli.h"
#include "project/build.h"
#include "toolchain/toolchain.h"

typedef struct {
    char *start, *folder;
    char *choices[CHOICE_COUNT];
    gboolean debug, release, stub, verbose;
    int jobs;
} Options;

static void options_clear(Options *o) {
    g_free(o->start);
    g_free(o->folder);
    for (int i = 0; i < CHOICE_COUNT; i++)
        g_free(o->choices[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static bool parse(Options *o, int *argc, char ***argv, const char *operands, const char *summary,
                  const GOptionEntry *more) {
    char **choices = o->choices;
    const GOptionEntry entries[] = {
        {"arch", 0, 0, G_OPTION_ARG_STRING, &choices[CHOICE_ARCH],
         "Such as sm_90, gfx90a or native; this picks the vendor", "LIST"},
        CLI_TOOLCHAIN_OPTIONS(choices[CHOICE_PLATFORM], choices[CHOICE_ROOT]),
        {"debug", 0, 0, G_OPTION_ARG_NONE, &o->debug, "Build for a debugger"},
        {"release", 0, 0, G_OPTION_ARG_NONE, &o->release, "Build optimized, as by default"},
        {"without", 0, 0, G_OPTION_ARG_STRING, &choices[CHOICE_WITHOUT],
         "Leave out these optional components", "LIST"},
        {"stub", 0, 0, G_OPTION_ARG_NONE, &o->stub, "Build Python modules with no toolkit"},
        {"python", 0, 0, G_OPTION_ARG_FILENAME, &choices[CHOICE_PYTHON],
         "The Python to build modules for", "PROGRAM"},
        {"directive", 'X', 0, G_OPTION_ARG_STRING, &choices[CHOICE_DIRECTIVES],
         "More directives for Cython", "NAME=VALUE,..."},
        CLI_FOLDER_OPTIONS(o->start, o->folder),
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &o->jobs, "Run this many steps at once", "N"},
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &o->verbose, "Show each command"},
        more ? *more : (GOptionEntry){NULL},
        {NULL},
    };
    return cli_parse(argc, argv, operands, summary, entries);
}

static void replace(char **text, char *new) {
    g_free(*text);
    *text = new;
}

// Returns what is wrong with the options, or NULL.
static const char *settle(Options *o) {
    char **choices = o->choices;
    Platform platform = PLATFORM_ANY;
    if (choices[CHOICE_PLATFORM] && *choices[CHOICE_PLATFORM] &&
        !platform_parse(choices[CHOICE_PLATFORM], &platform, NULL))
        return "--platform takes cuda or hip";
    if (o->debug && o->release)
        return "--debug does not go with --release";
    if (o->stub && (choices[CHOICE_ARCH] || choices[CHOICE_PLATFORM] || choices[CHOICE_ROOT]))
        return "--stub does not go with --arch, --platform or --root";
    if (o->jobs < 0)
        return "-j takes a count";
    if (platform || o->stub)
        replace(&choices[CHOICE_PLATFORM], g_strdup(o->stub ? "stub" : platform_name(platform)));
    if (o->debug || o->release)
        choices[CHOICE_TYPE] = g_strdup(o->debug ? "debug" : "");
    // They are remembered, and used again from other folders.
    if (choices[CHOICE_ROOT] && *choices[CHOICE_ROOT])
        replace(&choices[CHOICE_ROOT], g_canonicalize_filename(choices[CHOICE_ROOT], NULL));
    if (choices[CHOICE_PYTHON] && strchr(choices[CHOICE_PYTHON], '/'))
        replace(&choices[CHOICE_PYTHON], g_canonicalize_filename(choices[CHOICE_PYTHON], NULL));
    return NULL;
}

// GLib does not read -j8.
static void take_joined_jobs(int *argc, char **argv, int *jobs) {
    for (int i = *argc - 1; i > 0; i--) {
        guint64 count;
        if (g_str_has_prefix(argv[i], "-j") &&
            g_ascii_string_to_unsigned(argv[i] + 2, 10, 1, G_MAXINT, &count, NULL)) {
            *jobs = (int)count;
            memmove(argv + i, argv + i + 1, ((*argc)-- - i) * sizeof(char *));
        }
    }
}

int building_start(Building *building, int *argc, char ***argv, const char *operands,
                   const char *summary, const GOptionEntry *more) {
    g_auto(Options) o = {0};
    const char *command = (*argv)[0];
    take_joined_jobs(argc, *argv, &o.jobs);
    if (!parse(&o, argc, argv, operands, summary, more))
        return EXIT_USAGE;
    const char *problem = !operands && *argc > 1 ? "it takes no operand" : settle(&o);
    if (problem)
        return cli_usage_error(command, "%s", problem);
    building->ninja = strings_from(VECTOR(o.verbose ? "-v" : NULL));
    if (o.jobs)
        strings_addf(building->ninja, "-j%d", o.jobs);
    g_autoptr(GError) error = NULL;
    BuildFolder *folder = &building->folder;
    bool ok = build_folder_find(folder, o.start, o.folder, &error) &&
              build_folder_open(folder, &error) && build_folder_choose(folder, o.choices, &error) &&
              build_refresh(folder, strcmp(command, "install") != 0, &error);
    return ok ? EXIT_DONE : cli_failure(error);
}

void building_clear(Building *building) {
    build_folder_clear(&building->folder);
    g_clear_pointer(&building->ninja, g_ptr_array_unref);
}

int building_run(Building *building, const char *const *targets, bool last) {
    g_autoptr(GError) error = NULL;
    if (build_add_goals(&building->folder, targets, building->ninja, &error) &&
        build_run_ninja(&building->folder, building->ninja, last, &error))
        return EXIT_DONE;
    return error ? cli_failure(error) : EXIT_FAILED;
}
