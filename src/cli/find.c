#include <stdio.h>

#include "base/error.h"
#include "base/quoting.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "toolchain/report.h"
#include "toolchain/requirement.h"

typedef struct {
    Platform platform;
    gboolean json, cflags, libs, all;
} FindOptions;

static int list_all(const FindOptions *options) {
    g_autoptr(GPtrArray) toolchains = toolchain_list(options->platform);
    json_auto_t *list = json_array();
    for (guint i = 0; i < toolchains->len; i++) {
        json_array_append_new(list, report_toolchain_json(toolchains->pdata[i]));
        if (!options->json) {
            fputs(i ? "\n" : "", stdout);
            report_print(json_array_get(list, i), true);
        }
    }
    if (options->json)
        report_print_json(list);
    return EXIT_DONE;
}

static void print_flags(Toolchain *toolchain, const Strings *names, const FindOptions *options) {
    g_autoptr(Strings) cflags = strings_new();
    g_autoptr(Strings) libs = strings_new();
    for (const CatalogEntry *entry = catalog; entry->name; entry++) {
        if (names->len && strings_find(names, entry->name) < 0)
            continue;
        if (options->cflags)
            component_add_cflags(toolchain, component_find(toolchain, entry->name), cflags);
        if (options->libs)
            component_add_libs(toolchain, component_find(toolchain, entry->name), libs);
    }
    strings_add_all(cflags, strings_vector(libs));
    g_autofree char *line = shell_join(strings_vector(cflags));
    puts(line);
}

static int check_and_print(Toolchain *toolchain, char **requirements, const Strings *names,
                           const FindOptions *options) {
    int status = EXIT_DONE;
    for (; toolchain && *requirements; requirements++) {
        g_autoptr(GError) unmet = NULL;
        if (!requirement_check(toolchain, *requirements, &unmet))
            status = cli_failure(unmet);
    }
    if (!options->cflags && !options->libs) {
        g_autoptr(Gpus) gpus = gpus_find(false);
        json_auto_t *report = report_json(toolchain, names, gpus);
        options->json ? report_print_json(report) : report_print(report, false);
    } else if (toolchain && status == EXIT_DONE) {
        print_flags(toolchain, names, options);
    }
    return status;
}

static int find(char **requirements, const char *root, FindOptions *options) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Strings) names = strings_new();
    for (char **text = requirements; *text; text++) {
        const CatalogEntry *entry = requirement_parse(*text, &error);
        if (!entry)
            return cli_usage_error("find", "%s", error->message);
        strings_add(names, entry->name);
        options->platform = options->platform ? options->platform : entry->platform;
    }
    g_autoptr(Toolchain) toolchain = toolchain_resolve(options->platform, root, &error);
    if (!toolchain &&
        (names->len || options->cflags || options->libs || !toolchain_is_absent(error)))
        return cli_failure(error);
    int status = check_and_print(toolchain, requirements, names, options);
    if (toolchain)
        toolchain_print_warnings(toolchain);
    if (!toolchain || (!names->len && !toolchain_require_compiler(toolchain, &error)))
        complain("warning: %s", error->message);
    return status;
}

int cmd_find(int argc, char **argv) {
    FindOptions options = {0};
    g_autofree char *platform = NULL, *root = NULL, *driver_mode = NULL;
    const GOptionEntry entries[] = {
        CLI_TOOLCHAIN_OPTIONS(platform, root),
        {"json", 0, 0, G_OPTION_ARG_NONE, &options.json, "Print JSON"},
        {"cflags", 0, 0, G_OPTION_ARG_NONE, &options.cflags, "Print the flags to compile with"},
        {"libs", 0, 0, G_OPTION_ARG_NONE, &options.libs, "Print the flags to link with"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &options.all, "List every install that was found"},
        {"ask-driver", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_STRING, &driver_mode},
        {NULL},
    };
    if (!cli_parse(&argc, &argv, "[NAME[>=VERSION]...]",
                   "Shows the toolchain, its components and the GPUs. The status is 1 if a\n"
                   "requirement such as 'cudnn>=8' is not met.",
                   entries))
        return EXIT_USAGE;
    if (driver_mode)
        return gpu_ask_driver(driver_mode);
    if (!cli_platform("find", platform, &options.platform))
        return EXIT_USAGE;
    bool flags = options.cflags || options.libs;
    if (options.json && flags)
        return cli_usage_error("find", "--json does not go with --cflags or --libs");
    if (options.all && (flags || root || argc > 1))
        return cli_usage_error("find", "--all goes only with --platform and --json");
    return options.all ? list_all(&options) : find(argv + 1, root, &options);
}
