#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/project_options.h"

int cmd_build(int argc, char **argv) {
    gboolean only_generate = FALSE;
    const GOptionEntry option = {"generate",
                                 0,
                                 0,
                                 G_OPTION_ARG_NONE,
                                 &only_generate,
                                 "Write build.ninja and compile_commands.json, and stop"};
    g_auto(Building) building = {0};
    int status = building_start(
        &building, &argc, &argv, "[TARGET...]",
        "Builds the project in gpumake.yaml. The build folder remembers the options\n"
        "that say what to build; an empty value forgets one.",
        &option);
    return status || only_generate ? status
                                   : building_run(&building, (const char *const *)argv + 1, true);
}
