#include "project/testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "base/quoting.h"
#include "project/resolve.h"

// The list has a name, a limit in seconds and a command for each test. 77 is automake's status.
enum { FIELDS = 3, STATUS_SKIPPED = 77 };
#define DEFAULT_SECONDS "600"

typedef enum { PASSED, FAILED, SKIPPED, OUTCOME_COUNT } Outcome;

bool testing_plan(Project *project, const Target *target, GError **error) {
    Strings *words = project_strings(project);
    strings_addf(words, "%s/%s", project->folder->path, target->file);
    if (!words_of_key(project, target->keys, "args", words, error))
        return false;
    const Node *timeout = node_get(target->keys, "timeout");
    g_autofree char *command = shell_join(strings_vector(words));
    strings_add_all(project->tests,
                    VECTOR(target->name, timeout ? timeout->text : DEFAULT_SECONDS, command));
    return true;
}

Strings *testing_names(const BuildFolder *folder) {
    g_autoptr(Strings) list = build_folder_load(folder, "tests");
    Strings *names = strings_new();
    for (guint i = 0; i + FIELDS <= list->len; i += FIELDS)
        strings_add(names, strings_at(list, i));
    return names;
}

static Outcome run_test(const char *name, int seconds, const char *command) {
    static const char *const words[] = {"PASS", "FAIL", "SKIP"};
    g_auto(GStrv) argv = NULL;
    g_auto(ProcessResult) result = {0};
    g_autoptr(GError) error = NULL;
    gint64 start = g_get_monotonic_time();
    if (!g_shell_parse_argv(command, NULL, &argv, &error) ||
        !process_capture((const char *const *)argv, NULL, seconds * 1000, &result, &error)) {
        printf("FAIL  %s: %s\n", name, error->message);
        return FAILED;
    }
    Outcome outcome = result.status == 0                ? PASSED
                      : result.status == STATUS_SKIPPED ? SKIPPED
                                                        : FAILED;
    printf("%s  %s (%.2f s)", words[outcome], name,
           (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC);
    if (outcome == FAILED)
        printf(result.timed_out ? ": stopped after %d s" : ": status %d",
               result.timed_out ? seconds : result.status);
    putchar('\n');
    GString *output = g_string_append_len(result.out, result.err->str, (gssize)result.err->len);
    if (outcome != PASSED && output->len > 0) {
        g_string_append(output, output->str[output->len - 1] == '\n' ? "" : "\n");
        fwrite(output->str, 1, output->len, stdout);
    }
    fflush(stdout);
    return outcome;
}

bool testing_run(const BuildFolder *folder, const Strings *names) {
    g_autoptr(Strings) list = build_folder_load(folder, "tests");
    if (chdir(folder->root) != 0) {
        complain("cannot enter %s", folder->root);
        return false;
    }
    int counts[OUTCOME_COUNT] = {0};
    for (guint i = 0; i + FIELDS <= list->len; i += FIELDS)
        if (strings_find(names, strings_at(list, i)) >= 0)
            counts[run_test(strings_at(list, i), (int)strtol(strings_at(list, i + 1), NULL, 10),
                            strings_at(list, i + 2))]++;
    printf("%d passed, %d failed, %d skipped\n", counts[PASSED], counts[FAILED], counts[SKIPPED]);
    return counts[FAILED] == 0;
}
