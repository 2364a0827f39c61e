#include "remote/distcc.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/settings.h"
#include "base/staged.h"
#include "remote/bundle.h"
#include "remote/rest.h"

// distcc sends a file with this ending as it is, and fetches the one after -o.
static const char REQUEST[] = VIRTUAL_PATH ".job.ii", ANSWER[] = VIRTUAL_PATH ".answer.o";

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

bool distcc_takes(const Step *step, const FactContext *context) {
    if (!setting("DISTCC_HOSTS") || step->literal || step->reads_source)
        return false;
    g_auto(Bundle) bundle = bundle_of(step, context);
    return bundle_check(&bundle, NULL) && !is_resting(rest_key(step));
}

static bool write_request(const char *path, const Job *job, const Bundle *bundle) {
    guint count = g_strv_length(bundle->inputs);
    g_autoptr(Strings) paths = strings_new();
    g_autofree EntryFile *files = g_new0(EntryFile, count);
    for (guint i = 0; i < count; i++) {
        g_ptr_array_add(paths, job_path(job, bundle->inputs[i]));
        files[i].path = strings_at(paths, i);
    }
    g_autoptr(GBytes) packed = bundle_pack(bundle);
    g_autoptr(Staged) file = staged_new(path, 0600);
    Digest key = bundle_key();
    return file && entry_write(file->fd, &key, &(EntryHead){.out = packed}, files, count) &&
           staged_commit(file);
}

static char **distcc_environment(const FactContext *context) {
    // For the host "localhost", distcc runs the worker itself.
    g_autofree char *own = g_path_get_dirname(own_program_path());
    g_autofree char *path = g_strjoin(":", own, g_environ_getenv(context->env, "PATH"), NULL);
    char **env = g_environ_setenv(g_strdupv(context->env), "PATH", path, TRUE);
    env = g_environ_setenv(env, "DISTCC_HOSTS", setting("DISTCC_HOSTS"), TRUE);
    env = g_environ_setenv(env, "DISTCC_FALLBACK", "0", TRUE);
    return g_environ_setenv(env, "DISTCC_PAUSE_TIME_MSEC", "20", FALSE);
}

bool distcc_start(Job *job, const Step *step, const FactContext *context, GError **error) {
    g_auto(Bundle) bundle = bundle_of(step, context);
    g_autofree char *program = program_of(step, context);
    bundle.identity = program ? tool_identity(program) : NULL;
    bundle.cwd = path_real(".");
    bundle.pid = job->channel->pid;
    bundle.terminal = job->channel->terminal;
    job->channel->pid = 0; // distcc needs its own
    g_autofree char *request = job_path(job, REQUEST), *answer = job_path(job, ANSWER);
    if (!bundle.identity || !bundle.cwd || !write_request(request, job, &bundle))
        return fail_errno(error, "cannot pack the step");
    g_auto(GStrv) env = distcc_environment(context);
    return job_start(job, VECTOR("distcc", WORKER_NAME, "-c", request, "-o", answer), env, error);
}

// The worker was given this machine's values for these, or it has its own for good reason.
static bool is_clients(const FactCursor *fact) {
    return fact->kind == FACT_CWD || fact->kind == FACT_SEED || fact->kind == FACT_EXACT ||
           fact->kind == FACT_TERMINAL ||
           (fact->kind == FACT_VARIABLE && strcmp(fact->name, "LD_LIBRARY_PATH") == 0);
}

// An answer counts like a cached result: if all that the tool looked at is the same here.
static GBytes *adopt_facts(GBytes *told, const Step *step, const FactContext *context,
                           GError **error) {
    g_autofree char *program = program_of(step, context), *cwd = g_get_current_dir();
    g_auto(Places) places = tool_places(program ? program : "", cwd);
    FactContext hidden = *context;
    hidden.places = &places;
    g_autoptr(Facts) facts = facts_new();
    FactCursor fact = facts_cursor(told);
    while (facts_next(&fact)) {
        Digest here = fact_value(&hidden, fact.kind, fact.name);
        fact.value = is_clients(&fact) ? here : fact.value;
        if (!digest_equal(&here, &fact.value)) {
            g_autofree char *name = places_fill(&places, fact.name);
            fail(error, "the worker differs in %s", name ? name : "a file");
            return NULL;
        }
        facts_add(facts, fact.kind, fact.name, &here);
    }
    // The way to the tool is this machine's own.
    g_autofree char *name = places_hide(&places, strings_at(step->argv, 0));
    facts_observe(facts, &hidden, strchr(name, '/') ? FACT_FILE : FACT_PROGRAM, name);
    g_autofree char *found = places_hide(&places, program ? program : "");
    facts_observe(facts, &hidden, FACT_FILE, found);
    g_autoptr(GBytes) stored = fact.at == fact.end ? facts_store(facts) : NULL;
    GBytes *moved = stored ? facts_move(stored, &hidden, context) : NULL;
    if (!moved)
        fail(error, "the worker's answer is damaged");
    return moved;
}

static void explain_failure(const Job *job, GError **error) {
    g_autoptr(GBytes) messages = job_messages(job, STEP_STDERR);
    g_autofree char *text = span_find(span_of(messages), "", 200);
    if (!job->status)
        fail(error, "it failed on the worker");
    else
        fail(error, "no worker served: %.*s", text ? (int)strcspn(text, "\n") : 0,
             text ? text : "");
}

Entry *distcc_answer(const Job *job, const Step *step, const FactContext *context, GBytes **facts,
                     GError **error) {
    g_autofree char *path = job_path(job, ANSWER);
    int fd = job->status ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    Digest key = answer_key();
    g_autoptr(Entry) entry = fd < 0 ? NULL : entry_open(fd, &key);
    if (!entry) {
        explain_failure(job, error);
        return NULL;
    }
    if ((*facts = adopt_facts(entry_head(entry)->facts, step, context, error)))
        return g_steal_pointer(&entry);
    begin_rest(rest_key(step)); // or each step would run twice
    return NULL;
}
