#include "launch/accelerate.h"

#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "cache/stats.h"
#include "exec/foreground.h"
#include "run/report.h"
#include "run/results.h"
#include "run/scheduler.h"

// Two objects in one program need different module ids, even from one source. They have different
// paths, or were at least made with different macros; the architectures' own do not count.
static Digest seed_of(const Plan *plan) {
    g_autofree char *output = g_canonicalize_filename(plan->output, NULL);
    Hasher hasher = hasher_new("seed");
    hasher_string(&hasher, output);
    const Strings *argv = ((Step *)plan->steps->pdata[0])->argv;
    for (guint i = 1; i < argv->len; i++)
        if (strcmp(strings_at(argv, i - 1), "-D") == 0)
            hasher_string(&hasher, strings_at(argv, i));
    return hasher_digest(&hasher);
}

// Each tool has its own way with a link or a pipe in place of its output.
static bool check_destinations(const Plan *plan, GError **error) {
    for (guint i = 0; i < plan->artifacts->len; i++) {
        const char *path = ((Artifact *)plan->artifacts->pdata[i])->destination;
        struct stat info;
        if (path && strcmp(path, "/dev/null") != 0 &&
            (strcmp(path, "-") == 0 || (lstat(path, &info) == 0 && !S_ISREG(info.st_mode))))
            return fail(error, "an output is not a regular file");
        const Step *producer = ((Artifact *)plan->artifacts->pdata[i])->producer;
        if (path && producer->source && path_is_same_file(path, producer->source))
            return fail(error, "an output would replace its source");
    }
    return true;
}

static void print_bytes(int fd, GBytes *bytes) {
    fd_write_all(fd, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static void count_steps(const Run *run) {
    for (const Task *task = run->tasks; task < run->tasks + run->plan->steps->len; task++) {
        if (!task->how || task->step->tool->builtin || task->step->auxiliary)
            continue;
        stats_add(strcmp(task->how, "reused") == 0 ? STAT_STEPS_REUSED : STAT_STEPS_RUN, 1);
        stats_add(STAT_STEPS_DISTRIBUTED, strcmp(task->how, "worker") == 0);
        stats_add(STAT_STEPS_RESUMED, strcmp(task->how, "resumed") == 0);
    }
}

typedef struct {
    const Plan *plan;
    FactContext context;
    Digest key;
    const char *link_folder;
    EntryHead *messages;
} Compile;

static bool compile_steps(Launch *launch, const Compile *compile, int *status, GError **error) {
    g_autoptr(Run) run = run_new(compile->plan, &compile->context, error);
    guint reached;
    if (!run || !run_steps(run, launch->slots, launch->signals, &reached, error))
        return false;
    *status = run->tasks[reached - 1].status;
    if (*status && compile->plan->fails_plainly)
        return fail(error, "an error, which is left to the compiler to report");
    if (!results_deliver(run, reached, compile->link_folder, error))
        return false;
    *compile->messages = results_messages(run, reached);
    if (*status == 0)
        results_save(run, &compile->key, compile->messages);
    history_save_guesses(run);
    json_object_set_new(launch->report, "steps", history_describe(run));
    count_steps(run);
    return true;
}

static int run_commands(Launch *launch, const Plan *plan, const char *link_folder) {
    if (!slots_wait(launch->slots, launch->signals))
        return 1;
    g_autofree char *real = g_strconcat(link_folder, "/" VIRTUAL_NAME, NULL);
    g_auto(GStrv) env = g_environ_setenv(g_strdupv(plan->env), "GPUMAKE_DISABLE", "1", TRUE);
    int status = 0;
    for (guint i = 0; i < plan->commands->len && status == 0; i++) {
        g_autoptr(GString) command = g_string_new(strings_at(plan->commands, i));
        g_string_replace(command, VIRTUAL_PATH, real, 0);
        status = foreground_run(VECTOR("/bin/sh", "-c", command->str), env, launch->signals);
        if (signals_interrupted(launch->signals))
            return 1;
    }
    return status;
}

static char *make_link_folder(Workspace **workspace, GError **error) {
    *workspace = workspace_new(error);
    g_autofree char *folder = *workspace ? workspace_folder(*workspace, error) : NULL;
    if (folder && strpbrk(folder, "\"$`\\,\n")) {
        fail(error, "the temporary folder's name cannot go into a shell command");
        return NULL;
    }
    return g_steal_pointer(&folder);
}

bool accelerate(Launch *launch, const Plan *plan, int *status, GError **error) {
    json_object_set_new(launch->report, "output", json_text(plan->output));
    g_autoptr(Workspace) workspace = NULL;
    g_autofree char *link_folder = NULL, *why = NULL;
    if (!check_destinations(plan, error) ||
        (plan->commands->len && !(link_folder = make_link_folder(&workspace, error))))
        return false;
    g_auto(EntryHead) messages = {0};
    Compile compile = {
        plan, {plan->env, seed_of(plan)}, results_key(plan, NULL), link_folder, &messages};
    *status = 0;
    bool hit = results_reuse(plan, &compile.key, &compile.context, link_folder, &messages, &why);
    if (!hit && !compile_steps(launch, &compile, status, error))
        return false;
    stats_add(hit ? STAT_HITS : STAT_MISSES, 1);
    const char *reason = why   ? why
                         : hit ? "nothing that it depends on has changed"
                               : "this source has not been compiled with this command";
    json_object_set_new(launch->report, "outcome", json_string(hit ? "hit" : "miss"));
    json_object_set_new(launch->report, "reason", json_text(reason));

    fd_write_all(STDERR_FILENO, plan->warnings->str, plan->warnings->len);
    print_bytes(STDOUT_FILENO, messages.out);
    print_bytes(STDERR_FILENO, messages.err);
    if (*status == 0 && plan->commands->len)
        *status = run_commands(launch, plan, link_folder);
    return true;
}
