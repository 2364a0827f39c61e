// What the last compile of an output tells this one. None of it can change a result.
#include "cache/memo.h"
#include "cache/store.h"
#include "run/report.h"
#include "run/task.h"

enum { SHORT_DIGEST = 12, GUESS_LIMIT = 16 << 20, ASSUMPTION_MEMORY_SECONDS = 3600 };

static char *name_of(const char *label, const char *source) {
    return g_strconcat(label ? label : "", "\n", source ? source : "", NULL);
}

// Whether a step reads the artifact, and could start sooner on a guess.
static bool is_worth_guessing(const Run *run, const Artifact *artifact) {
    for (guint i = 0; artifact->guessable && i < run->plan->steps->len; i++) {
        const GArray *inputs = run->tasks[i].planned->inputs;
        for (guint j = 0; j < inputs->len; j++)
            if (port_at(inputs, j)->artifact == artifact)
                return true;
    }
    return false;
}

static Digest guess_key(const Run *run, const Artifact *artifact) {
    Hasher hasher = hasher_new("guess");
    hasher_value(&hasher, run->context.seed);
    hasher_strings(&hasher, VECTOR(artifact->producer->source, artifact->producer->label));
    return hasher_digest(&hasher);
}

static void load_guess(Run *run, const Artifact *artifact) {
    Digest key = guess_key(run, artifact);
    g_autoptr(GBytes) note = store_read_note(&key);
    g_autofree char *folder = note ? workspace_folder(run->workspace, NULL) : NULL;
    if (!folder)
        return;
    size_t size;
    const char *data = g_bytes_get_data(note, &size);
    g_autofree char *path = g_build_filename(folder, "guess", NULL);
    Digest digest = digest_bytes(data, size);
    if (g_file_set_contents_full(path, data, (gssize)size, 0, 0600, NULL))
        run->guesses[artifact->index] = (File){g_steal_pointer(&path), digest, digest};
}

void history_load(Run *run) {
    json_auto_t *report = report_load(run->plan->output, true);
    run->history = json_object();
    size_t index;
    json_t *step;
    json_array_foreach(json_object_get(report, "steps"), index, step) {
        g_autofree char *name =
            name_of(json_string_at(step, "label"), json_string_at(step, "source"));
        json_object_set(run->history, name, step);
    }
    for (guint i = 0; report && i < run->plan->artifacts->len; i++)
        if (is_worth_guessing(run, run->plan->artifacts->pdata[i]))
            load_guess(run, run->plan->artifacts->pdata[i]);
}

void history_save_guesses(const Run *run) {
    for (guint i = 0; i < run->plan->artifacts->len; i++) {
        const Artifact *artifact = run->plan->artifacts->pdata[i];
        const File *file = &run->files[i];
        g_autofree char *text = NULL;
        size_t size;
        if (!is_worth_guessing(run, artifact) || !file->path ||
            digest_equal(&file->digest, &run->guesses[i].digest) ||
            !g_file_get_contents(file->path, &text, &size, NULL) || size > GUESS_LIMIT)
            continue;
        Digest key = guess_key(run, artifact);
        store_write_note(&key, text, size);
    }
}

const json_t *history_of(const Run *run, const Step *step) {
    g_autofree char *name = name_of(step->label, step->source);
    return json_object_get(run->history, name);
}

// The cause is mostly in a header that a folder's sources have in common.
static Digest assumption_key(const Step *step) {
    g_autofree char *source = g_canonicalize_filename(step->source, NULL);
    g_autofree char *folder = g_path_get_dirname(source);
    return digest_strings("wrong assumption", VECTOR(folder));
}

bool history_says_wait(const Run *run, const Step *step) {
    const json_t *last = history_of(run, step);
    if (last && json_object_get(last, "fingerprint"))
        return json_object_get(last, "waits") != NULL;
    Digest key = assumption_key(step);
    return memo_number(&key) + ASSUMPTION_MEMORY_SECONDS > (guint64)time(NULL);
}

void history_note_wrong_assumption(const Step *step) {
    Digest key = assumption_key(step);
    memo_put_number(&key, time(NULL));
}

static json_t *short_digest(const Digest *digest) {
    return json_stringn(digest_text(digest).text, SHORT_DIGEST);
}

// The digests of the step's command, and then of its inputs.
static json_t *fingerprint(const Run *run, const Task *task) {
    Digest command = digest_strings("command", strings_vector(task->step->argv));
    json_t *parts = json_pack("[o]", short_digest(&command));
    for (guint i = 0; i < task->step->inputs->len; i++) {
        const File *file = run_file(run, port_at(task->step->inputs, i)->artifact);
        json_array_append_new(parts, file ? short_digest(&file->digest) : json_null());
    }
    return parts;
}

char *history_what_changed(const Run *run, const Task *task) {
    if (task->step->tool->uncached)
        return g_strdup("it runs on every miss");
    const json_t *before = json_object_get(history_of(run, task->step), "fingerprint");
    if (!before)
        return g_strdup("it is new for this output");
    json_auto_t *now = fingerprint(run, task);
    for (guint i = 0; i < json_array_size(now); i++) {
        if (json_equal(json_array_get(now, i), json_array_get(before, i)))
            continue;
        return i == 0
                   ? g_strdup("its command changed")
                   : g_strdup_printf("the output of '%s' changed",
                                     port_at(task->step->inputs, i - 1)->artifact->producer->label);
    }
    return g_strdup(task->step->reads_source ? "the source changed" : "its result was not stored");
}

static json_t *describe(const Run *run, const Task *task) {
    json_t *step =
        json_pack("{s:o,s:o,s:s}", "label", json_text(task->step->label), "source",
                  json_text(task->step->source), "how", task->how ? task->how : "skipped");
    if (!task->how)
        return step;
    g_autoptr(GString) why = g_string_new(task->why);
    if (task->warm && warm_gain(task->warm))
        g_string_append_printf(why, "; %s", warm_gain(task->warm));
    if (task->seen.doubt)
        g_string_append_printf(why, "; not stored: %s", task->seen.doubt);
    if (task->status)
        g_string_append_printf(why, "; failed with status %d", task->status);
    json_object_update_new(step, json_pack("{s:o,s:I,s:f,s:o}", "why", json_text(why->str),
                                           "started", (json_int_t)task->started, "seconds",
                                           (double)MAX(0, task->ended - task->started) / 1e6,
                                           "fingerprint", fingerprint(run, task)));
    if (task->planned->eager && task->step == task->planned)
        json_object_set_new(step, "waits", json_true());
    return step;
}

json_t *history_describe(const Run *run) {
    json_t *steps = json_array();
    for (guint i = 0; i < run->plan->steps->len; i++)
        json_array_append_new(steps, describe(run, &run->tasks[i]));
    return steps;
}
