#include "remote/survey.h"

static const char *const actions[] = {"-S", "-emit-obj", "-emit-llvm", "-emit-llvm-bc", NULL};

bool can_survey(const Step *step) {
    return step->reads_source && strings_find(step->argv, "-cc1") == 1;
}

Strings *survey_command(const Step *step, const char *action, const char *output) {
    Strings *argv = strings_new();
    const char *before = "";
    for (const char *const *word = strings_vector(step->argv); *word; before = *word++) {
        if (strcmp(before, "-o") == 0)
            strings_add(argv, output);
        else if (strcmp(before, "-dependency-file") == 0)
            strings_add(argv, "/dev/null");
        else
            strings_add(argv, g_strv_contains(actions, *word) ? action : *word);
    }
    return argv;
}
