#include "run/scheduler.h"

#include <unistd.h>

#include "base/error.h"
#include "base/machine.h"
#include "run/report.h"

// A further step starts only with this much memory free; a checkpoint gets this long to answer.
static const guint64 SPARE_MEMORY = 1ULL << 30;
enum { ANSWER_SECONDS = 10 };

static guint task_count(const Run *run) {
    return run->plan->steps->len;
}

static bool reads(const Step *step, const Artifact *artifact) {
    for (guint i = 0; i < step->inputs->len; i++)
        if (port_at(step->inputs, i)->artifact == artifact)
            return true;
    return false;
}

// Longest path first. The last compile's times tell which kind of edit is being made.
static void rank_tasks(Run *run) {
    for (guint i = task_count(run); i-- > 0;) {
        Task *task = &run->tasks[i];
        double after = 0;
        for (guint j = 0; j < task->step->outputs->len; j++) {
            const Artifact *output = port_at(task->step->outputs, j)->artifact;
            for (guint k = i + 1; k < task_count(run) && !run->guesses[output->index].path; k++)
                if (reads(run->tasks[k].step, output))
                    after = MAX(after, run->tasks[k].rank);
        }
        const json_t *seconds = json_object_get(history_of(run, task->step), "seconds");
        task->rank = after + (seconds ? json_number_value(seconds) : task->step->tool->seconds);
    }
}

Run *run_new(const Plan *plan, const FactContext *context, GError **error) {
    Workspace *workspace = workspace_new(error);
    if (!workspace)
        return NULL;
    Run *run = g_new(Run, 1);
    *run = (Run){plan,
                 *context,
                 workspace,
                 g_new0(File, plan->artifacts->len),
                 g_new0(File, plan->artifacts->len),
                 g_new0(Task, plan->steps->len)};
    for (guint i = 0; i < task_count(run); i++)
        run->tasks[i] = (Task){plan->steps->pdata[i], plan->steps->pdata[i],
                               .inputs = g_array_new(FALSE, FALSE, sizeof(Digest))};
    history_load(run);
    for (Task *task = run->tasks; task < run->tasks + task_count(run); task++)
        if (task->step->eager && !history_says_wait(run, task->step))
            task->step = task->step->eager;
    rank_tasks(run);
    return run;
}

void run_free(Run *run) {
    for (guint i = 0; i < task_count(run); i++) {
        task_reset(run, &run->tasks[i]);
        g_array_unref(run->tasks[i].inputs);
    }
    for (guint i = 0; i < run->plan->artifacts->len; i++)
        g_free(run->guesses[i].path);
    workspace_free(run->workspace);
    json_decref(run->history);
    g_free(run->files);
    g_free(run->guesses);
    g_free(run->tasks);
    g_free(run);
}

static bool assumption_failed(const Run *run, const Task *task) {
    if (task->step == task->planned)
        return false;
    const GArray *outputs = task->step->outputs;
    const File *own = &run->files[port_at(outputs, outputs->len - 1)->artifact->index];
    const File *real = &run->files[task->planned->assumed->index];
    return own->path && real->path && !digest_equal(&own->digest, &real->digest);
}

static bool inputs_changed(const Run *run, const Task *task) {
    for (guint i = 0; i < task->inputs->len; i++) {
        const File *file = run_file(run, port_at(task->step->inputs, i)->artifact);
        if (!file || !digest_equal(&file->exact, &g_array_index(task->inputs, Digest, i)))
            return true;
    }
    return false;
}

static bool rests_on_guess(const Run *run, const Task *task) {
    for (guint i = 0; i < task->step->inputs->len; i++) {
        const Artifact *input = port_at(task->step->inputs, i)->artifact;
        if (!run->files[input->index].path)
            return true;
        for (const Task *other = run->tasks; other < task; other++)
            if (other->planned == input->producer && other->guessing)
                return true;
    }
    return false;
}

static bool has_inputs(const Run *run, const Task *task) {
    for (guint i = 0; i < task->step->inputs->len; i++)
        if (!run_file(run, port_at(task->step->inputs, i)->artifact))
            return false;
    return true;
}

// Discards work that rested on a wrong guess, and readies what can be. Producers
// come before their consumers, so one pass does it. `*limit` is the first failed task, or the
// count.
static bool advance(Run *run, guint *limit, GError **error) {
    for (*limit = 0; *limit < task_count(run); ++*limit) {
        Task *task = &run->tasks[*limit];
        bool wrong = assumption_failed(run, task);
        if (wrong || inputs_changed(run, task))
            task_reset(run, task);
        if (wrong) {
            task->step = task->planned;
            history_note_wrong_assumption(task->step);
        }
        if (task->state == TASK_FAILED)
            break;
        if (task->state == TASK_WAITING && has_inputs(run, task)) {
            if (!task_prepare(run, task, error))
                return false;
            if (task->state == TASK_DONE && assumption_failed(run, task)) {
                --*limit; // once more
                continue;
            }
        }
        task->guessing = task->state != TASK_WAITING && rests_on_guess(run, task);
    }
    return true;
}

static Task *most_urgent(const Run *run, guint limit) {
    Task *best = NULL;
    for (Task *task = run->tasks; task < run->tasks + limit; task++)
        if (task->state == TASK_READY &&
            (!best ||
             (task->guessing == best->guessing ? task->rank > best->rank : best->guessing)))
            best = task;
    return best;
}

static guint count_running(const Run *run) {
    guint count = 0;
    for (guint i = 0; i < task_count(run); i++)
        count += run->tasks[i].state == TASK_RUNNING && run->tasks[i].errand.route != ROUTE_WORKER;
    return count;
}

static bool start_ready(Run *run, Slots *slots, guint limit, GError **error) {
    for (Task *task = run->tasks; task < run->tasks + limit; task++)
        if (task->state == TASK_READY && task->errand.route == ROUTE_WORKER &&
            !task_start(run, task, error))
            return false;
    guint running = count_running(run);
    // A process keeps one slot from step to step, and competes with the others for any more.
    slots_keep(slots, MAX(running, most_urgent(run, limit) != NULL));
    for (Task *task; (task = most_urgent(run, limit)); running++) {
        if (running && machine_available_memory() < SPARE_MEMORY)
            break;
        if (slots_held(slots) <= running && !slots_take(slots))
            return true;
        if (!task_start(run, task, error))
            return false;
    }
    slots_rest(slots);
    return true;
}

static void wait_for_event(const Run *run, const Slots *slots, const Signals *signals) {
    g_autofree int *connections = g_new(int, task_count(run));
    guint count = 0;
    for (guint i = 0; i < task_count(run); i++)
        if (run->tasks[i].state == TASK_RUNNING)
            connections[count++] = run->tasks[i].job->connection;
    slots_sleep(slots, signals, connections, count);
}

static bool collect_ended(Run *run, GError **error) {
    for (Task *task = run->tasks; task < run->tasks + task_count(run); task++) {
        if (task->state != TASK_RUNNING)
            continue;
        if (task->job->connection >= 0 && !task->job->channel->resume.resumed &&
            g_get_real_time() - task->job->asked > ANSWER_SECONDS * G_USEC_PER_SEC)
            job_kill(task->job);
        if (job_poll(task->job) && !task_finish(run, task, error))
            return false;
    }
    return true;
}

static void save_results(const Run *run) {
    for (Task *task = run->tasks; task < run->tasks + task_count(run); task++)
        if (task->unsaved)
            task_save(run, task);
}

static bool all_done(const Run *run, guint limit) {
    for (guint i = 0; i < limit; i++)
        if (run->tasks[i].state != TASK_DONE)
            return false;
    return true;
}

// The compiler would not have got to these, so what they put in the user's folders must go.
static void undo_from(Run *run, guint first, bool only_running) {
    for (Task *task = run->tasks + first; task < run->tasks + task_count(run); task++) {
        if (task->state < TASK_RUNNING || (only_running && task->state != TASK_RUNNING))
            continue;
        job_kill(task->job);
        for (guint i = 0; i < task->step->outputs->len; i++) {
            const Artifact *output = port_at(task->step->outputs, i)->artifact;
            if (output->in_place && g_file_test(output->destination, G_FILE_TEST_IS_REGULAR))
                unlink(output->destination);
        }
        task_reset(run, task);
    }
}

static bool run_loop(Run *run, Slots *slots, Signals *signals, guint *limit, GError **error) {
    while (advance(run, limit, error) && start_ready(run, slots, *limit, error)) {
        if (all_done(run, *limit))
            return true;
        save_results(run); // only now, so that the next steps need not wait for it
        wait_for_event(run, slots, signals);
        if (signals_interrupted(signals))
            return fail(error, "interrupted");
        if (!collect_ended(run, error))
            return false;
    }
    return false;
}

static int longest_first(const void *a, const void *b) {
    const Task *first = *(Task *const *)a, *second = *(Task *const *)b;
    gint64 gap = (second->ended - second->started) - (first->ended - first->started);
    return (gap > 0) - (gap < 0);
}

static void expect_edit(const Run *run) {
    g_autoptr(GPtrArray) ended = g_ptr_array_new(), warms = g_ptr_array_new();
    for (Task *task = run->tasks; task < run->tasks + task_count(run); task++)
        if (task->warm && task->state > TASK_RUNNING)
            g_ptr_array_add(ended, task);
    g_ptr_array_sort(ended, longest_first);
    for (guint i = 0; i < ended->len; i++)
        g_ptr_array_add(warms, ((Task *)ended->pdata[i])->warm);
    warm_expect_edit(warms);
}

bool run_steps(Run *run, Slots *slots, Signals *signals, guint *reached, GError **error) {
    guint limit;
    bool ok = run_loop(run, slots, signals, &limit, error);
    *reached = ok ? MIN(limit + 1, task_count(run)) : 0;
    save_results(run);
    if (ok && workspace_stayed_alone(run->workspace))
        expect_edit(run);
    undo_from(run, *reached, !ok);
    slots_keep(slots, ok && run->plan->commands->len ? 1 : 0);
    return ok;
}
