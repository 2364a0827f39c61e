#include "project/init.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "project/manifest.h"
#include "toolchain/report.h"

int cmd_init(int argc, char **argv) {
    gboolean schema = FALSE;
    const GOptionEntry options[] = {
        {"schema", 0, 0, G_OPTION_ARG_NONE, &schema, "Only print the manifest's JSON Schema"},
        {NULL}};
    if (!cli_parse(&argc, &argv, "[FOLDER]",
                   "Writes gpumake.yaml for the sources in the folder or, if it has none, a "
                   "small\nworking project.",
                   options))
        return EXIT_USAGE;
    if (argc > (schema ? 1 : 2))
        return cli_usage_error("init", "it takes one folder, or --schema");
    if (schema) {
        json_auto_t *document = manifest_schema();
        report_print_json(document);
        return EXIT_DONE;
    }
    g_autoptr(GError) error = NULL;
    return project_init(argc > 1 ? argv[1] : ".", &error) ? EXIT_DONE : cli_failure(error);
}
