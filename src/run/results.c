#include "run/results.h"

#include "base/error.h"
#include "base/files.h"
#include "base/staged.h"
#include "cache/memo.h"
#include "cache/stats.h"
#include "cache/store.h"
#include "run/sharing.h"

static void hash_ports(Hasher *hasher, const GArray *ports) {
    for (guint i = 0; i < ports->len; i++) {
        const Artifact *artifact = port_at(ports, i)->artifact;
        guint role[] = {artifact->index, artifact_is_result(artifact)};
        hasher_value(hasher, role);
        hasher_string(hasher, port_at(ports, i)->path);
    }
}

Digest results_key(const Plan *plan, const Places *places) {
    Hasher hasher = hasher_new("result");
    guint sources = 0;
    for (guint i = 0; i < plan->steps->len; i++) {
        const Step *step = plan->steps->pdata[i];
        places_hash(places, &hasher,
                    places && step->tool->sets_id ? VECTOR(plan->output)
                                                  : strings_vector(step->argv));
        hasher_strings(&hasher, strings_vector(step->renames));
        hash_ports(&hasher, step->inputs);
        hash_ports(&hasher, step->outputs);
        // The facts cover the sources too. Here they keep a long run of edits from sharing a key.
        if (step->reads_source && step->source_number == sources) {
            Digest source = {0};
            memo_file_digest(step->source, &source, NULL);
            hasher_value(&hasher, source);
            sources++;
        }
    }
    return hasher_digest(&hasher);
}

static Staged *stage(const Artifact *artifact, const char *link_folder) {
    g_autofree char *path = artifact->destination
                                ? g_strdup(artifact->destination)
                                : g_strconcat(link_folder, strrchr(artifact->name, '/'), NULL);
    g_autoptr(Staged) staged = staged_new(path, 0666);
    bool ok = staged && (!artifact->heading ||
                         fd_write_all(staged->fd, artifact->heading, strlen(artifact->heading)));
    return ok ? g_steal_pointer(&staged) : NULL;
}

typedef struct {
    const Plan *plan;
    const char *link_folder;
    EntryHead *messages;
} Delivery;

static bool deliver_entry(Entry *entry, void *data) {
    const Delivery *delivery = data;
    const GPtrArray *artifacts = delivery->plan->artifacts;
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)staged_free);
    g_autofree int *fds = g_new(int, artifacts->len);
    for (guint i = 0; i < artifacts->len; i++) {
        if (!artifact_is_result(artifacts->pdata[i]))
            continue;
        Staged *staged = stage(artifacts->pdata[i], delivery->link_folder);
        if (!staged)
            return false;
        fds[files->len] = staged->fd;
        g_ptr_array_add(files, staged);
    }
    if (!entry_extract(entry, fds, NULL, files->len))
        return false;
    for (guint i = 0; i < files->len; i++)
        if (!staged_commit(files->pdata[i]))
            return false;
    delivery->messages->out = g_bytes_ref(entry_head(entry)->out);
    delivery->messages->err = g_bytes_ref(entry_head(entry)->err);
    return true;
}

bool results_reuse(const Plan *plan, const Digest *key, const FactContext *context,
                   const char *link_folder, EntryHead *messages, char **why) {
    Delivery delivery = {plan, link_folder, messages};
    if (store_find(key, context, deliver_entry, &delivery, why)) {
        g_clear_pointer(why, g_free);
        return true;
    }
    if (!sharing_fetch_result(plan, key, context, why) ||
        !store_find(key, context, deliver_entry, &delivery, NULL))
        return false;
    stats_add(STAT_REMOTE_HITS, 1);
    g_free(*why);
    *why = g_strdup("the shared cache had it");
    return true;
}

static void add_messages(GString *all, const Task *task, GBytes *messages) {
    size_t size = 0;
    const char *data = messages ? g_bytes_get_data(messages, &size) : NULL;
    if (!size || task->step->auxiliary)
        return;
    g_autoptr(GString) text = g_string_new_len(data, (gssize)size);
    const Strings *renames = task->step->renames;
    for (guint i = 0; i < renames->len; i += 2)
        g_string_replace(text, strings_at(renames, i), strings_at(renames, i + 1), 0);
    g_string_replace(text, task->job->folder, VIRTUAL_FOLDER, 0);
    g_string_append_len(all, text->str, (gssize)text->len);
}

EntryHead results_messages(const Run *run, guint count) {
    GString *out = g_string_new(""), *err = g_string_new("");
    for (const Task *task = run->tasks; task < run->tasks + count; task++) {
        add_messages(out, task, task->seen.out);
        add_messages(err, task, task->seen.err);
    }
    return (EntryHead){NULL, g_string_free_to_bytes(out), g_string_free_to_bytes(err)};
}

bool results_deliver(const Run *run, guint count, const char *link_folder, GError **error) {
    for (const Task *task = run->tasks; task < run->tasks + count && !task->status; task++) {
        for (guint i = 0; i < task->step->outputs->len; i++) {
            const Artifact *artifact = port_at(task->step->outputs, i)->artifact;
            if (!artifact_is_result(artifact) || artifact->in_place)
                continue;
            g_autoptr(Staged) staged = stage(artifact, link_folder);
            if (!staged || !fd_append_file(staged->fd, run->files[artifact->index].path) ||
                !staged_commit(staged))
                return fail_errno(error, "cannot write an output");
        }
    }
    return true;
}

void results_save(const Run *run, const Digest *key, const EntryHead *messages) {
    g_autoptr(Facts) facts = facts_new();
    for (const Task *task = run->tasks; task < run->tasks + run->plan->steps->len; task++) {
        if (task->seen.facts)
            facts_merge(facts, task->seen.facts);
        else if (!task->step->tool->builtin)
            return;
    }
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(EntryFile));
    for (guint i = 0; i < run->plan->artifacts->len; i++)
        if (artifact_is_result(run->plan->artifacts->pdata[i]))
            g_array_append_vals(files, &(EntryFile){run->files[i].path, run->files[i].digest}, 1);
    g_autoptr(GBytes) stored = facts_store(facts);
    if (!stored)
        return;
    EntryHead head = {stored, messages->out, messages->err};
    store_save(key, &head, (EntryFile *)(void *)files->data, files->len);
    sharing_publish_result(run, &head, (EntryFile *)(void *)files->data);
}
