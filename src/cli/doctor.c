#include <stdio.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/commands.h"
#include "toolchain/doctor.h"
#include "toolchain/report.h"

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void print_findings(const json_t *problems, const json_t *kernel) {
    if (json_is_true(json_object_get(kernel, "built"))) {
        const json_t *ran = json_object_get(kernel, "ran");
        printf("Test kernel compiled and linked for %s; %s\n", text_of(kernel, "arch"),
               json_is_true(ran)    ? "it ran"
               : json_is_false(ran) ? "it did not run"
                                    : "there is no GPU to run it on");
    }
    for (size_t i = 0; i < json_array_size(problems); i++) {
        const json_t *problem = json_array_get(problems, i);
        printf("\n%s: %s\n  fix: %s\n", text_of(problem, "severity"), text_of(problem, "message"),
               text_of(problem, "fix"));
    }
    if (!json_array_size(problems))
        puts("\nNo problems found.");
}

static int examine(Toolchain *toolchain, Platform platform, bool as_json) {
    g_autoptr(Gpus) gpus = gpus_find(true);
    g_autoptr(Strings) every_component = strings_new();
    json_auto_t *report = report_json(toolchain, every_component, gpus);
    Examination exam = {toolchain, gpus, json_array()};
    doctor_examine(&exam, platform);
    json_t *kernel = doctor_try_kernel(&exam);
    json_object_set_new(report, "problems", exam.problems);
    json_object_set_new(report, "test_kernel", kernel);
    if (as_json) {
        report_print_json(report);
    } else {
        report_print(report, true);
        print_findings(exam.problems, kernel);
    }
    for (size_t i = 0; i < json_array_size(exam.problems); i++)
        if (strcmp(text_of(json_array_get(exam.problems, i), "severity"), "error") == 0)
            return EXIT_FAILED;
    return EXIT_DONE;
}

int cmd_doctor(int argc, char **argv) {
    gboolean as_json = FALSE;
    g_autofree char *platform_text = NULL, *root = NULL;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON"},
        CLI_TOOLCHAIN_OPTIONS(platform_text, root),
        {NULL},
    };
    Platform platform;
    if (!cli_parse(
            &argc, &argv, "",
            "Says what is wrong with the toolchain and how to mend it, then builds and runs\n"
            "a kernel. The status is 1 if there is an error.",
            entries) ||
        !cli_platform("doctor", platform_text, &platform))
        return EXIT_USAGE;
    if (argc > 1)
        return cli_usage_error("doctor", "unexpected '%s'", argv[1]);
    g_autoptr(GError) error = NULL;
    g_autoptr(Toolchain) toolchain = toolchain_resolve(platform, root, &error);
    if (!toolchain && !toolchain_is_absent(error))
        return cli_failure(error);
    return examine(toolchain, platform, as_json);
}
