#include "run/sharing.h"

#include "remote/portability.h"
#include "remote/server.h"
#include "remote/shared.h"
#include "run/results.h"

// A shorter step costs less than the round trips for it.
static const double SHORTEST_STEP = 0.1;

typedef struct {
    Places places;
    FactContext context;
    const Step **listers;
    Shared shared;
} SharedResult;

static void shared_result_init(SharedResult *result, const Plan *plan, const FactContext *local) {
    *result = (SharedResult){plan_places(plan), *local, g_new(const Step *, plan->artifacts->len)};
    result->context.places = &result->places;
    if (!plan_links_device_code(plan)) {
        Hasher seed = hasher_new("shared seed");
        places_hash(&result->places, &seed, VECTOR(plan->output));
        result->context.seed = hasher_digest(&seed);
    }
    result->shared = (Shared){.key = results_key(plan, &result->places),
                              .local = local,
                              .context = &result->context,
                              .listers = result->listers};
    for (guint i = 0; i < plan->artifacts->len; i++) {
        const Artifact *artifact = plan->artifacts->pdata[i];
        if (artifact_is_result(artifact))
            result->listers[result->shared.file_count++] =
                artifact->heading ? artifact->producer : NULL;
    }
}

static void shared_result_clear(SharedResult *result) {
    places_clear(&result->places);
    g_free(result->listers);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SharedResult, shared_result_clear)

bool sharing_fetch_result(const Plan *plan, const Digest *key, const FactContext *context,
                          char **why) {
    if (!server_can_read())
        return false;
    g_auto(SharedResult) result;
    shared_result_init(&result, plan, context);
    result.shared.local_key = *key;
    return shared_fetch(&result.shared, why);
}

void sharing_publish_result(const Run *run, const EntryHead *head, const EntryFile *files) {
    if (!server_can_write())
        return;
    g_auto(SharedResult) result;
    shared_result_init(&result, run->plan, &run->context);
    g_autofree const char **paths = g_new(const char *, run->plan->artifacts->len);
    for (guint i = 0; i < run->plan->artifacts->len; i++)
        paths[i] = run->files[i].path;
    shared_publish(&result.shared, head, files,
                   places_shown(&result.places, run->plan, paths, head));
}

// Steps have no places: the outputs of one compile's steps must agree on its paths and module id.
static Shared shared_step(const Task *task) {
    Shared shared = {task->key, task->key, &task->context, &task->context};
    for (guint i = 0; i < task->step->outputs->len; i++)
        shared.file_count += !port_at(task->step->outputs, i)->artifact->unread;
    return shared;
}

bool sharing_fetch_step(Task *task) {
    Shared shared = shared_step(task);
    return task->step->tool->seconds >= SHORTEST_STEP && server_can_read() &&
           shared_fetch(&shared, &task->why);
}

void sharing_publish_step(const Task *task, const EntryHead *head, const EntryFile *files) {
    Shared shared = shared_step(task);
    if (task->step->tool->seconds >= SHORTEST_STEP && server_can_write())
        shared_publish(&shared, head, files, 0);
}
