#include "run/question.h"

#include <unistd.h>

#include "base/error.h"
#include "cache/store.h"
#include "exec/observe.h"

static char *text_of(GBytes *bytes) {
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    return g_strndup(size ? data : "", size);
}

static bool take_answer(Entry *entry, void *answer) {
    if (!entry_extract(entry, NULL, NULL, 0))
        return false;
    *(char **)answer = text_of(entry_head(entry)->err);
    return true;
}

static char *run_question(const char *const *argv, const FactContext *context, const Digest *key,
                          GError **error) {
    static const Tool tool = {"list the steps", .ignores_clock = true};
    g_autoptr(Workspace) workspace = workspace_new(error);
    g_autoptr(Job) job = workspace ? job_new(workspace, error) : NULL;
    if (!job || !job_open_channel(job, error) || !job_start(job, argv, context->env, error))
        return NULL;
    job_wait(job);
    g_autoptr(Step) step = step_new(&tool, tool.name, argv);
    Facts *known = facts_new();
    facts_observe(known, context, FACT_VARIABLE, "PATH"); // the answer repeats it
    facts_observe(known, context, FACT_CWD, "");
    g_auto(Observation) seen = observe_job(job, step, context, known);
    if (job->status != 0 || seen.unseen || seen.cut_short || g_bytes_get_size(seen.out)) {
        fail(error, seen.unseen ? "the compiler cannot be watched: it does not load libraries"
                                : "the compiler did not list its steps");
        return NULL;
    }
    if (seen.stray) {
        fail(error, "the compiler writes %s as it lists its steps", seen.stray);
        return NULL;
    }
    g_autofree char *text = text_of(seen.err);
    GString *answer = g_string_new(text);
    g_string_replace(answer, job->folder, VIRTUAL_FOLDER, 0);
    g_autoptr(GBytes) bytes = g_bytes_new(answer->str, answer->len);
    if (key && seen.facts)
        store_save(key, &(EntryHead){seen.facts, .err = bytes}, NULL, 0);
    return g_string_free(answer, FALSE);
}

char *ask_compiler(const char *const *argv, bool repeatable, GError **error) {
    FactContext context = {environ};
    g_autofree char *cwd = g_get_current_dir();
    Hasher hasher = hasher_new("question");
    hasher_strings(&hasher, argv);
    hasher_string(&hasher, cwd);
    Digest key = hasher_digest(&hasher);
    char *answer = NULL;
    if (repeatable && store_find(&key, &context, take_answer, &answer, NULL))
        return answer;
    return run_question(argv, &context, repeatable ? &key : NULL, error);
}
