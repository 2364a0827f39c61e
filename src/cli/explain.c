#include <stdio.h>

#include "base/error.h"
#include "base/quoting.h"
#include "base/strings.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "run/report.h"

static const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_at(object, key);
    return text ? text : "";
}

static void print_steps(const json_t *steps) {
    const char *source = NULL;
    size_t index;
    const json_t *step;
    json_array_foreach(steps, index, step) {
        if (g_strcmp0(source, text_at(step, "source")) != 0)
            printf("\n%s\n", source = text_at(step, "source"));
        const char *why = text_at(step, "why");
        printf("  %-24s %-8s %7.3f s%s%s\n", text_at(step, "label"), text_at(step, "how"),
               json_number_value(json_object_get(step, "seconds")), *why ? "  " : "", why);
    }
}

static void print_report(const json_t *report) {
    g_autoptr(Strings) words = strings_new();
    size_t index;
    const json_t *word;
    json_array_foreach(json_object_get(report, "command"), index, word) {
        strings_add(words, json_is_string(word) ? json_string_value(word) : "");
    }
    g_autofree char *command = shell_join(strings_vector(words));
    printf("Command: %s\nFolder:  %s\nResult:  %s in %.3f s: %s\n", command,
           text_at(report, "folder"), text_at(report, "outcome"),
           json_number_value(json_object_get(report, "seconds")), text_at(report, "reason"));
    print_steps(json_object_get(report, "steps"));
}

int cmd_explain(int argc, char **argv) {
    gboolean as_json = FALSE;
    const GOptionEntry options[] = {{"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON"},
                                    {NULL}};
    if (!cli_parse(&argc, &argv, "[OBJECT]",
                   "Show the last compile, or the last of OBJECT: each step's time, and why it ran "
                   "or was reused.",
                   options))
        return EXIT_USAGE;
    if (argc > 2)
        return cli_usage_error("explain", "expected at most one object");
    json_auto_t *report = argc == 2 ? report_load(argv[1], false) : report_load_latest();
    if (!report) {
        complain("no compile%s%s is on record in this cache", argc == 2 ? " of " : "",
                 argc == 2 ? argv[1] : "");
        return EXIT_FAILED;
    }
    if (as_json) {
        json_dumpf(report, stdout, JSON_INDENT(2));
        putchar('\n');
    } else {
        print_report(report);
    }
    return EXIT_DONE;
}
