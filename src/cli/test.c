#include "base/error.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/project_options.h"
#include "project/testing.h"

int cmd_test(int argc, char **argv) {
    g_auto(Building) building = {0};
    int status = building_start(
        &building, &argc, &argv, "[TEST...]",
        "Builds the project and runs its tests. A test that exits with 77 is skipped.", NULL);
    if (status)
        return status;
    g_autoptr(Strings) all = testing_names(&building.folder);
    g_autoptr(Strings) asked = strings_from((const char *const *)argv + 1);
    for (guint i = 0; i < asked->len; i++) {
        if (strings_find(all, strings_at(asked, i)) < 0) {
            g_autofree char *hint = suggest_name(strings_at(asked, i), strings_vector(all));
            complain("this build has no test '%s'%s", strings_at(asked, i), hint);
            return EXIT_FAILED;
        }
    }
    status = building_run(&building, strings_vector(asked), false);
    return status || !testing_run(&building.folder, asked->len ? asked : all) ? EXIT_FAILED
                                                                              : EXIT_DONE;
}
