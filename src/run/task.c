#include "run/task.h"

#include <unistd.h>

#include "base/error.h"
#include "base/staged.h"
#include "cache/memo.h"
#include "cache/stats.h"
#include "cache/store.h"
#include "run/sharing.h"

// nvcc reads a status in this range as a shell's report of a failure to run, and adds a message.
enum { FIRST_SHELL_STATUS = 126, LAST_SHELL_STATUS = 254 };

const File *run_file(const Run *run, const Artifact *artifact) {
    const File *real = &run->files[artifact->index], *guess = &run->guesses[artifact->index];
    return real->path ? real : guess->path ? guess : NULL;
}

static File *output_file(const Run *run, const Task *task, guint index) {
    return &run->files[port_at(task->step->outputs, index)->artifact->index];
}

static const File *input_file(const Run *run, const Task *task, guint index) {
    return run_file(run, port_at(task->step->inputs, index)->artifact);
}

static char *output_path(const Task *task, guint index) {
    return job_path(task->job, port_at(task->step->outputs, index)->path);
}

static bool is_stored(const Task *task, guint index) {
    return !port_at(task->step->outputs, index)->artifact->unread;
}

// An output that is missing stays without a path.
static bool take_outputs(Run *run, Task *task, const Digest *essence) {
    bool all = true;
    for (guint i = 0; i < task->step->outputs->len; i++) {
        File file = {.path = output_path(task, i), .exact = task->context.exact};
        file.digest = essence ? *essence : (Digest){0};
        if (!essence && is_stored(task, i) && !digest_file(file.path, &file.digest)) {
            all = false;
            g_free(file.path);
            continue;
        }
        file.exact = essence ? file.exact : file.digest;
        *output_file(run, task, i) = file;
    }
    return all;
}

static bool run_builtin(Run *run, Task *task, GError **error) {
    g_autoptr(Strings) inputs = strings_new(), outputs = strings_new();
    for (guint i = 0; i < task->step->inputs->len; i++)
        strings_add(inputs, input_file(run, task, i)->path);
    for (guint i = 0; i < task->step->outputs->len; i++)
        g_ptr_array_add(outputs, output_path(task, i));
    BuiltinFiles files = {strings_vector(inputs), strings_vector(outputs)};
    task->how = "gpumake";
    return task->step->tool->builtin(task->step, &files, error) &&
           (take_outputs(run, task, files.has_essence ? &files.essence : NULL) ||
            fail(error, "%s wrote nothing", task->step->label));
}

static void make_key(const Run *run, Task *task) {
    Hasher key = hasher_new("step"), exact = hasher_new("inputs");
    hasher_strings(&key, strings_vector(task->step->argv));
    for (guint i = 0; i < task->step->inputs->len; i++) {
        const File *file = input_file(run, task, i);
        hasher_string(&key, port_at(task->step->inputs, i)->path);
        hasher_value(&key, file->digest);
        hasher_value(&exact, file->exact);
        g_array_append_val(task->inputs, file->exact);
    }
    Digest source = {0};
    if (task->step->reads_source && !task->step->tool->uncached)
        memo_file_digest(task->step->source, &source, NULL);
    hasher_value(&key, source);
    if (task->step->tool->uses_pid)
        hasher_value(&key, task->step->source_number);
    task->key = hasher_digest(&key);
    task->context = run->context;
    task->context.exact = hasher_digest(&exact);
}

typedef struct {
    Run *run;
    Task *task;
} Reuse;

static bool reuse(Entry *entry, void *data) {
    Task *task = ((Reuse *)data)->task;
    guint count = task->step->outputs->len;
    g_autoptr(GPtrArray) staged = g_ptr_array_new_with_free_func((GDestroyNotify)staged_free);
    g_autofree int *fds = g_new(int, count);
    g_autofree Digest *digests = g_new(Digest, count);
    for (guint i = 0; i < count; i++) {
        g_autofree char *path = output_path(task, i);
        Staged *file = is_stored(task, i) ? staged_new(path, 0666) : NULL;
        if (file) {
            fds[staged->len] = file->fd;
            g_ptr_array_add(staged, file);
        }
    }
    if (!entry_extract(entry, fds, digests, staged->len))
        return false;
    for (guint i = 0; i < staged->len; i++)
        if (!staged_commit(staged->pdata[i]))
            return false;
    for (guint i = 0, stored = 0; i < count; i++) {
        Digest digest = is_stored(task, i) ? digests[stored++] : (Digest){0};
        *output_file(((Reuse *)data)->run, task, i) = (File){output_path(task, i), digest, digest};
    }
    const EntryHead *head = entry_head(entry);
    task->seen =
        (Observation){g_bytes_ref(head->out), g_bytes_ref(head->err), g_bytes_ref(head->facts)};
    return true;
}

static bool find_stored(Run *run, Task *task) {
    Reuse target = {run, task};
    bool local = store_find(&task->key, &task->context, reuse, &target, &task->why);
    if (!local &&
        !(sharing_fetch_step(task) && store_find(&task->key, &task->context, reuse, &target, NULL)))
        return false;
    stats_add(STAT_STEPS_FETCHED, !local);
    g_free(task->why);
    task->why =
        g_strdup(local ? "its command and inputs were seen before" : "the shared cache had it");
    return true;
}

bool task_prepare(Run *run, Task *task, GError **error) {
    const Tool *tool = task->step->tool;
    task->started = g_get_real_time();
    if (!(task->job = job_new(run->workspace, error)))
        return false;
    make_key(run, task);
    if (tool->builtin) {
        if (!run_builtin(run, task, error))
            return false;
    } else if (!tool->uncached && find_stored(run, task)) {
        task->how = "reused";
    } else {
        if (!task->why)
            task->why = history_what_changed(run, task);
        task->errand = errand_new(task->step, &task->context);
        task->state = TASK_READY;
        return true;
    }
    task->ended = g_get_real_time();
    task->state = TASK_DONE;
    return true;
}

// The same for every step of one source, and unlike that of any other object.
static int32_t stand_in_pid(const Task *task) {
    guint32 number;
    memcpy(&number, &task->context.seed, sizeof number);
    return (int32_t)((number + task->step->source_number) % 900000000 + 100000000);
}

static bool start_job(Run *run, Task *task, GError **error) {
    for (guint i = 0; i < task->step->inputs->len; i++)
        if (!job_provide(task->job, port_at(task->step->inputs, i)->path,
                         input_file(run, task, i)->path, error))
            return false;
    if (!job_open_channel(task->job, error))
        return false;
    task->job->channel->pid = task->step->tool->uses_pid ? stand_in_pid(task) : 0;
    if (task->errand.route != ROUTE_HERE)
        return distcc_start(&task->errand, task->job, error);
    return warm_start(task->job, task->step, &task->context, run->workspace, task->attempt,
                      &task->warm, error);
}

static bool make_ready_again(Run *run, Task *task, GError **error) {
    task->state = TASK_READY;
    job_free(task->job);
    return (task->job = job_new(run->workspace, error)) != NULL;
}

static bool keep_here(Run *run, Task *task, const GError *reason, GError **error) {
    g_autofree char *why = task->why;
    task->why = g_strdup_printf("%s; it ran here, as %s", why, reason->message);
    errand_clear(&task->errand);
    return make_ready_again(run, task, error);
}

bool task_start(Run *run, Task *task, GError **error) {
    task->started = g_get_real_time();
    task->state = TASK_RUNNING;
    g_autoptr(GError) reason = NULL;
    if (task->errand.route != ROUTE_HERE)
        return start_job(run, task, &reason) || keep_here(run, task, reason, error);
    return start_job(run, task, error);
}

// A tool that could not find a file of its step may have reached it in a way that is not hooked.
static bool missed_own_file(GBytes *messages) {
    size_t size;
    const char *data = g_bytes_get_data(messages, &size);
    g_autofree char *text = g_ascii_strdown(size ? data : "", (gssize)size);
    return strstr(text, VIRTUAL_NAME) &&
           (strstr(text, "no such file") || strstr(text, "not open") || strstr(text, "no space"));
}

static bool is_believable(const Task *task, GError **error) {
    const char *name = task->step->tool->name;
    if (task->status == JOB_KILLED ||
        (task->status >= FIRST_SHELL_STATUS && task->status <= LAST_SHELL_STATUS))
        return fail(error, "%s was killed or could not start", name);
    if (task->seen.cut_short)
        return fail(error, "%s could not write all of its output", name);
    if (task->seen.unseen || (task->status && missed_own_file(task->seen.err)))
        return fail(error, "%s cannot be watched", name);
    if (task->seen.stray && !task->step->literal)
        return fail(error, "%s writes files besides its known outputs", name);
    if (task->step->tool->silent && g_bytes_get_size(task->seen.err))
        return fail(error, "%s has messages, which only the compiler can place", name);
    if (task->status && task->step->auxiliary)
        return fail(error, "%s failed", task->step->label);
    return true;
}

static bool start_again(Run *run, Task *task, GError **error) {
    observation_clear(&task->seen);
    g_clear_pointer(&task->warm, warm_free);
    job_free(task->job);
    task->job = job_new(run->workspace, error);
    return task->job && start_job(run, task, error);
}

static bool finish_errand(Run *run, Task *task, GError **error) {
    g_autoptr(GError) reason = NULL;
    if (task->errand.route == ROUTE_SURVEY)
        return distcc_survey(&task->errand, task->job, &reason)
                   ? make_ready_again(run, task, error)
                   : keep_here(run, task, reason, error);
    g_autoptr(GBytes) facts = NULL;
    g_autoptr(Entry) answer = distcc_answer(&task->errand, task->job, &facts, &reason);
    if (!answer || !(reuse(answer, &(Reuse){run, task}) || fail(&reason, "the answer is damaged")))
        return keep_here(run, task, reason, error);
    job_close_channel(task->job);
    g_bytes_unref(task->seen.facts);
    task->seen.facts = g_steal_pointer(&facts);
    task->how = "worker";
    task->unsaved = true;
    task->ended = g_get_real_time();
    task->state = TASK_DONE;
    return true;
}

bool task_finish(Run *run, Task *task, GError **error) {
    if (task->errand.route != ROUTE_HERE)
        return finish_errand(run, task, error);
    if (!task->warm)
        task->seen = observe_job(task->job, task->step, &task->context, NULL);
    else if (!warm_finish(task->warm, &task->seen, &task->attempt))
        return start_again(run, task, error);
    job_close_channel(task->job);
    task->status = task->job->status;
    task->state = task->status ? TASK_FAILED : TASK_DONE;
    task->how = task->warm && warm_gain(task->warm) ? "resumed" : "ran";
    if (!is_believable(task, error))
        return false;
    bool complete = take_outputs(run, task, NULL);
    task->unsaved = !task->status && task->seen.facts && !task->step->tool->uncached;
    task->ended = g_get_real_time();
    return complete || task->status || fail(error, "%s left an output out", task->step->tool->name);
}

void task_save(const Run *run, Task *task) {
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(EntryFile));
    for (guint i = 0; i < task->step->outputs->len; i++) {
        const File *file = output_file(run, task, i);
        if (is_stored(task, i))
            g_array_append_vals(files, &(EntryFile){file->path, file->digest}, 1);
    }
    EntryHead head = {task->seen.facts, task->seen.out, task->seen.err};
    store_save(&task->key, &head, (EntryFile *)(void *)files->data, files->len);
    sharing_publish_step(task, &head, (EntryFile *)(void *)files->data);
    task->unsaved = false;
}

void task_reset(Run *run, Task *task) {
    for (guint i = 0; i < task->step->outputs->len; i++)
        g_clear_pointer(&output_file(run, task, i)->path, g_free);
    g_clear_pointer(&task->warm, warm_free);
    g_clear_pointer(&task->job, job_free);
    observation_clear(&task->seen);
    errand_clear(&task->errand);
    g_free(task->why);
    *task = (Task){task->planned, task->step, TASK_WAITING, task->rank,
                   .inputs = g_array_set_size(task->inputs, 0)};
}
