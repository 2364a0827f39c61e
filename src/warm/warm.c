#include "cache/memo.h"
#include "warm/method.h"

enum { ATTEMPT_LIMIT = 4, DISTRUST_SECONDS = 3600 };

static const Method *method_for(const Step *step) {
    if (step->literal || !checkpoints_folder())
        return NULL;
    if (step->precompilable)
        return &pch_method;
    if (step->tool->resume == RESUME_FRONT_END)
        return &front_end_method;
    if (step->tool->resume == RESUME_CLANG)
        return &clang_method;
    return step->tool->resume == RESUME_PREPROCESSOR ? &preprocessor_method : NULL;
}

// Distrust fades, because its cause is often a passing state of the source.
static Digest trust_key(const Step *step) {
    g_autofree char *source = g_canonicalize_filename(step->source, NULL);
    Hasher hasher = hasher_new("trust");
    gint64 period = g_get_real_time() / G_USEC_PER_SEC / DISTRUST_SECONDS;
    hasher_strings(&hasher, VECTOR(step->tool->name, source));
    hasher_value(&hasher, period);
    return hasher_digest(&hasher);
}

Warm *warm_new(const Method *method, Job *job, const Step *step, const FactContext *context,
               Workspace *workspace) {
    Warm *warm = g_new(Warm, 1);
    *warm = (Warm){method,
                   job,
                   step,
                   context,
                   workspace,
                   .argv = strings_from(strings_vector(step->argv)),
                   .facts = facts_new(),
                   .boundaries = g_array_new(FALSE, FALSE, sizeof(Boundary)),
                   .involved = strings_new(),
                   .resumed_at = -1};
    return warm;
}

void warm_free(Warm *warm) {
    g_ptr_array_unref(warm->argv);
    g_clear_pointer(&warm->facts, facts_free);
    g_array_unref(warm->boundaries);
    g_ptr_array_unref(warm->involved);
    g_free(warm->gain);
    g_free(warm);
}

bool warm_launch(Warm *warm, GError **error) {
    if (warm->job->channel->resume.kind) {
        int connection = boundaries_connect(warm);
        boundaries_choose_stops(warm);
        if (connection >= 0 && job_resume(warm->job, connection))
            return true;
        g_clear_pointer(&warm->gain, g_free);
    }
    return job_start(warm->job, strings_vector(warm->argv), warm->context->env, error);
}

bool warm_start(Job *job, const Step *step, const FactContext *context, Workspace *workspace,
                guint attempt, Warm **warm, GError **error) {
    const Method *method = attempt < ATTEMPT_LIMIT ? method_for(step) : NULL;
    if (method) {
        Digest key = trust_key(step);
        *warm = warm_new(method, job, step, context, workspace);
        (*warm)->trust = MIN(memo_number(&key), TRUST_NONE);
        if ((*warm)->trust <= method->weakest && method->prepare(*warm))
            return warm_launch(*warm, error);
        g_clear_pointer(warm, warm_free);
    }
    return job_start(job, strings_vector(step->argv), context->env, error);
}

static void end_involved(const Warm *warm) {
    for (guint i = 0; i < warm->involved->len; i++)
        checkpoint_end(strings_at(warm->involved, i));
}

// A resumed run has the records of its checkpoint too, so this covers the headers read back then.
static bool checkpoint_was_current(const Warm *warm, const Observation *observation) {
    if (warm->resumed_at < 0)
        return true;
    return observation->facts ? facts_hold(observation->facts, warm->context, NULL)
                              : !observation->outdated;
}

bool warm_finish(Warm *warm, Observation *observation, guint *attempt) {
    *observation = observe_job(warm->job, warm->step, warm->context, g_steal_pointer(&warm->facts));
    bool current = observation->saw_stand_in || checkpoint_was_current(warm, observation);
    bool killed = warm->job->status == JOB_KILLED;
    bool sound = current && !killed && !observation->saw_stand_in && !observation->stray &&
                 warm->method->complete(warm, observation);
    if (!current || killed) {
        end_involved(warm);
    } else if (!sound && warm->job->status == 0 &&
               (observation->saw_stand_in || !observation->outdated)) {
        Digest key = trust_key(warm->step);
        memo_put_number(&key, warm->trust + 1);
    }
    // An earlier checkpoint may still be current.
    *attempt = current ? ATTEMPT_LIMIT : *attempt + 1;
    if (warm->job->channel->resume.stop_count)
        checkpoints_make_room(0);
    return sound;
}

const char *warm_gain(const Warm *warm) {
    return warm->gain;
}
