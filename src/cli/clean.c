#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/project_options.h"

int cmd_clean(int argc, char **argv) {
    g_autofree char *start = NULL, *path = NULL;
    const GOptionEntry options[] = {CLI_FOLDER_OPTIONS(start, path), {NULL}};
    if (!cli_parse(&argc, &argv, NULL,
                   "Removes what gpumake made in the build folder, and nothing else.", options))
        return EXIT_USAGE;
    if (argc > 1)
        return cli_usage_error("clean", "it takes no operand");
    g_auto(BuildFolder) folder = {0};
    g_autoptr(GError) error = NULL;
    bool ok =
        build_folder_find(&folder, start, path, &error) && build_folder_clean(&folder, &error);
    return ok ? EXIT_DONE : cli_failure(error);
}
