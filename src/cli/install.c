#include "project/install.h"
#include "base/paths.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/project_options.h"
#include "project/steps.h"

int cmd_install(int argc, char **argv) {
    g_autofree char *prefix = NULL;
    const GOptionEntry option = {
        "prefix", 0, 0, G_OPTION_ARG_FILENAME, &prefix, "Where to install (/usr/local)", "DIR"};
    g_auto(Building) building = {0};
    int status = building_start(&building, &argc, &argv, NULL,
                                "Builds the project and installs it, below DESTDIR if that is set.",
                                &option);
    if (status)
        return status;
    if (prefix && !*prefix)
        return cli_usage_error("install", "--prefix needs a folder");
    // A shell leaves the ~ in --prefix=~/DIR as it is.
    g_autofree char *place = prefix && path_is_within(prefix, "~")
                                 ? g_strconcat(g_get_home_dir(), prefix + 1, NULL)
                                 : g_strdup(prefix ? prefix : "/usr/local");
    strings_add(building.ninja, INSTALL_GOAL);
    status = building_run(&building, VECTOR(NULL), false);
    g_autoptr(GError) error = NULL;
    return status || install_run(&building.folder, place, &error) ? status : cli_failure(error);
}
