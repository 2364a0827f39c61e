#include "remote/distcc.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/scan.h"
#include "base/settings.h"
#include "base/staged.h"
#include "cache/memo.h"
#include "remote/bundle.h"
#include "remote/loan.h"
#include "remote/rest.h"
#include "remote/stall.h"
#include "remote/survey.h"

// distcc sends a file with this ending as it is, and fetches the one after -o.
static const char REQUEST[] = VIRTUAL_PATH ".job.ii", ANSWER[] = VIRTUAL_PATH ".answer.o";

// In seconds. The usual patience is distcc's own.
enum { LEAST_PATIENCE = 30, USUAL_PATIENCE = 300, SLOWDOWN = 10 };

static char *program_of(const Step *step, const FactContext *context) {
    return program_on_path(strings_at(step->argv, 0), g_environ_getenv(context->env, "PATH"), NULL);
}

static GStrv paths_of(const GArray *ports, bool unread) {
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (guint i = 0; i < ports->len; i++)
        if (port_at(ports, i)->artifact->unread == unread)
            g_strv_builder_add(paths, port_at(ports, i)->path);
    return g_strv_builder_end(paths);
}

static Bundle bundle_of(const Step *step, const FactContext *context) {
    g_autoptr(GStrvBuilder) env = g_strv_builder_new();
    for (char **variable = context->env; *variable; variable++)
        if (bundle_carries(*variable))
            g_strv_builder_add(env, *variable);
    Bundle bundle = {g_strdupv((char **)strings_vector(step->argv)),
                     g_strv_builder_end(env),
                     paths_of(step->inputs, false),
                     paths_of(step->outputs, false),
                     paths_of(step->outputs, true),
                     .ignores_clock = step->tool->ignores_clock};
    g_free(bundle.argv[0]);
    bundle.argv[0] = g_path_get_basename(strings_at(step->argv, 0));
    return bundle;
}

static Digest rest_key(const Step *step) {
    return digest_strings("workers", VECTOR(setting("DISTCC_HOSTS"), strings_at(step->argv, 0)));
}

static Route first_route(const Step *step, const FactContext *context) {
    if (!setting("DISTCC_HOSTS") || step->literal || step->tool->silent)
        return ROUTE_HERE;
    g_auto(Bundle) bundle = bundle_of(step, context);
    if (!bundle_check(&bundle, NULL) || is_resting(rest_key(step)))
        return ROUTE_HERE;
    if (!step->reads_source)
        return ROUTE_WORKER;
    return can_survey(step) ? ROUTE_SURVEY : ROUTE_HERE;
}

Errand errand_new(const Step *step, const FactContext *context) {
    return (Errand){first_route(step, context), step, context};
}

void errand_clear(Errand *errand) {
    g_clear_pointer(&errand->lent, g_bytes_unref);
    errand->route = ROUTE_HERE;
}

// What the survey found, the files that the command names for later phases, and the working
// folder, which LLVM takes from PWD if that is the same as ".".
static GBytes *facts_to_lend(const Errand *errand, GBytes *survey) {
    g_autoptr(Facts) facts = facts_new();
    g_autofree char *cwd = g_get_current_dir();
    if (survey)
        facts_merge(facts, survey);
    facts_observe(facts, errand->context, FACT_TYPE, cwd);
    facts_observe(facts, errand->context, FACT_TYPE, ".");
    const Strings *argv = errand->step->argv;
    for (guint i = 1; i < argv->len; i++)
        if (strcmp(strings_at(argv, i - 1), "-mlink-builtin-bitcode") == 0)
            facts_observe(facts, errand->context, FACT_FILE, strings_at(argv, i));
    return facts_store(facts);
}

bool distcc_survey(Errand *errand, const Job *job, GError **error) {
    g_auto(Observation) seen = observe_job(job, errand->step, errand->context, NULL);
    if (job->status != 0 || !seen.facts)
        return fail(error, "%s", seen.doubt ? seen.doubt : "it does not preprocess");
    errand->lent = facts_to_lend(errand, seen.facts);
    errand->route = ROUTE_WORKER;
    return true;
}

static bool write_request(const char *path, const Job *job, const Bundle *bundle) {
    g_autoptr(GBytes) packed = bundle_pack(bundle);
    g_autoptr(Staged) file = staged_new(path, 0600);
    return file &&
           bundle_write(file->fd, bundle_key(), &(EntryHead){.out = packed}, job, bundle->inputs) &&
           staged_commit(file);
}

// For the seconds, rounded up, that the step took when it was last sent; 0 after a timeout.
static Digest duration_key(const Step *step) {
    g_autofree char *cwd = g_get_current_dir();
    Hasher hasher = hasher_new("duration on a worker");
    hasher_string(&hasher, cwd);
    hasher_string(&hasher, step->source);
    hasher_strings(&hasher, strings_vector(step->argv));
    return hasher_digest(&hasher);
}

// A worker is silent until it is done, so only the step's past tells a stall from long work.
static guint64 patience_for(const Step *step) {
    Digest key = duration_key(step);
    guint64 last = memo_number(&key);
    return last ? CLAMP(SLOWDOWN * last, LEAST_PATIENCE, USUAL_PATIENCE + last) : USUAL_PATIENCE;
}

static char **distcc_environment(const Errand *errand) {
    const FactContext *context = errand->context;
    g_autofree char *patience = g_strdup_printf("%" G_GUINT64_FORMAT, patience_for(errand->step));
    // For the host "localhost", distcc runs the worker itself.
    g_autofree char *own = g_path_get_dirname(own_program_path());
    g_autofree char *path = g_strjoin(":", own, g_environ_getenv(context->env, "PATH"), NULL);
    char **env = g_environ_setenv(g_strdupv(context->env), "PATH", path, TRUE);
    env = g_environ_setenv(env, "DISTCC_HOSTS", setting("DISTCC_HOSTS"), TRUE);
    env = g_environ_setenv(env, "DISTCC_FALLBACK", "0", TRUE);
    env = g_environ_setenv(env, "DISTCC_IO_TIMEOUT", patience, FALSE);
    return g_environ_setenv(env, "DISTCC_PAUSE_TIME_MSEC", "20", FALSE);
}

static bool start_distcc(const Errand *errand, Job *job, GError **error) {
    g_auto(Bundle) bundle = bundle_of(errand->step, errand->context);
    if (!(bundle.loan = loan_of(errand->lent, error)))
        return false;
    g_autofree char *program = program_of(errand->step, errand->context);
    bundle.identity = program ? tool_identity(program) : NULL;
    bundle.cwd = g_get_current_dir();
    bundle.real_cwd = path_real(".");
    bundle.pid = job->channel->pid;
    bundle.terminal = job->channel->terminal;
    job->channel->pid = 0; // distcc needs its own
    g_autofree char *request = job_path(job, REQUEST), *answer = job_path(job, ANSWER);
    if (!bundle.identity || !bundle.real_cwd || !write_request(request, job, &bundle))
        return fail_errno(error, "cannot pack the step");
    g_auto(GStrv) env = distcc_environment(errand);
    return job_start(job, VECTOR("distcc", WORKER_NAME, "-c", request, "-o", answer), env, error);
}

bool distcc_start(Errand *errand, Job *job, GError **error) {
    if (errand->route == ROUTE_SURVEY) {
        g_autoptr(Strings) argv = survey_command(errand->step, "-Eonly", "/dev/null");
        return job_start(job, strings_vector(argv), errand->context->env, error);
    }
    if (!errand->lent)
        errand->lent = facts_to_lend(errand, NULL);
    errand->sent = g_get_real_time();
    if (!start_distcc(errand, job, error))
        return false;
    stall_watch(job->pid, errand->sent);
    return true;
}

// The worker was given this machine's values for these, or it has its own for good reason.
static bool is_clients(const FactCursor *fact) {
    return fact->kind == FACT_CWD || fact->kind == FACT_SEED || fact->kind == FACT_EXACT ||
           fact->kind == FACT_TERMINAL ||
           (fact->kind == FACT_VARIABLE && strcmp(fact->name, "LD_LIBRARY_PATH") == 0);
}

// An answer counts like a cached result: if all that the tool looked at is the same here.
static GBytes *verify(GBytes *told, const FactContext *hidden, const FactContext *context,
                      GError **error) {
    g_autoptr(Facts) facts = facts_new();
    FactCursor fact = facts_cursor(told);
    while (facts_next(&fact)) {
        Digest here = fact_value(hidden, fact.kind, fact.name);
        if (!is_clients(&fact) && !digest_equal(&here, &fact.value)) {
            g_autofree char *name = places_fill(hidden->places, fact.name);
            fail(error, "the worker differs in %s", name ? name : "a file");
            return NULL;
        }
        facts_add(facts, fact.kind, fact.name, &here);
    }
    g_autoptr(GBytes) stored = facts_store(facts);
    GBytes *moved = stored && fact.at == fact.end ? facts_move(stored, hidden, context) : NULL;
    if (!moved)
        fail(error, "the worker's answer is damaged");
    return moved;
}

static GBytes *adopt_facts(const Errand *errand, GBytes *told, GError **error) {
    const FactContext *context = errand->context;
    g_autofree char *program = program_of(errand->step, context), *cwd = g_get_current_dir();
    g_auto(Places) places = tool_places(program ? program : "", cwd);
    FactContext hidden = *context;
    hidden.places = &places;
    g_autoptr(GBytes) verified = verify(told, &hidden, context, error);
    if (!verified)
        return NULL;
    g_autoptr(Facts) facts = facts_new();
    facts_merge(facts, errand->lent);
    for (FactCursor fact = facts_cursor(verified); facts_next(&fact);)
        facts_add(facts, fact.kind, fact.name, &fact.value);
    // The way to the tool is this machine's own.
    facts_observe(facts, context, FACT_PROGRAM, strings_at(errand->step->argv, 0));
    facts_observe(facts, context, FACT_FILE, program ? program : "");
    GBytes *stored = facts_store(facts);
    if (!stored)
        fail(error, "a file changed during the compile");
    return stored;
}

static void explain_failure(const Errand *errand, const Job *job, GError **error) {
    g_autoptr(GBytes) messages = job_messages(job, STEP_STDERR);
    g_autofree char *text = span_find(span_of(messages), "", 200);
    if (!job->status)
        fail(error, "it failed on the worker");
    else if (job->status == JOB_KILLED && stall_since(errand->sent))
        fail(error, "a worker stalled while it waited for one");
    else
        fail(error, "no worker served: %.*s", text ? (int)strcspn(text, "\n") : 0,
             text ? text : "");
}

static void note_duration(const Errand *errand, const Job *job) {
    Digest key = duration_key(errand->step);
    g_autoptr(GBytes) messages = job_messages(job, STEP_STDERR);
    if (!job->status) {
        memo_put_number(&key, MAX(g_get_real_time() - errand->sent, 0) / G_USEC_PER_SEC + 1);
    } else if (span_holds(span_of(messages), "timeout")) {
        memo_put_number(&key, 0); // the step may have grown
        stall_announce();
    }
}

Entry *distcc_answer(const Errand *errand, const Job *job, GBytes **facts, GError **error) {
    note_duration(errand, job);
    g_autofree char *path = job_path(job, ANSWER);
    int fd = job->status ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    Digest key = answer_key();
    g_autoptr(Entry) entry = fd < 0 ? NULL : entry_open(fd, &key);
    if (!entry) {
        explain_failure(errand, job, error);
        return NULL;
    }
    if ((*facts = adopt_facts(errand, entry_head(entry)->facts, error)))
        return g_steal_pointer(&entry);
    begin_rest(rest_key(errand->step)); // or each step would run twice
    return NULL;
}
