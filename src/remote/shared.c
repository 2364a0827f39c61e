// A server can only be asked for a name. So a key's file is an index: a few sets of facts that its
// results have depended on. A reader gives such a set its own values, and the result for just
// those values, if there is one, is under the digest of the key and the set.
#include "remote/shared.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/staged.h"
#include "base/strings.h"
#include "cache/folder.h"
#include "cache/stats.h"
#include "cache/store.h"
#include "exec/preload_image.h"
#include "remote/server.h"
#include "warm/clang_dependencies.h"

enum { INDEX_LIMIT = 8 };

// A file that is never committed, and so goes away by itself.
static Staged *scratch_new(void) {
    g_autofree char *path = cache_path("transfer");
    return path ? staged_new(path, 0600) : NULL;
}

static GPtrArray *scratches_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)staged_free);
}

// `facts` is NULL for the index. Releases that share a server do not replace each other's files.
static Digest name_of(const Digest *key, GBytes *facts) {
    Hasher hasher = hasher_new(facts ? "entry " GPUMAKE_VERSION : "index " GPUMAKE_VERSION);
    hasher_value(&hasher, *key);
    hasher_bytes(&hasher, span_of(facts).data, span_of(facts).size);
    return hasher_digest(&hasher);
}

static Entry *download(Digest name) {
    g_autoptr(Staged) file = scratch_new();
    return file && server_get(&name, file->fd)
               ? entry_open(fcntl(file->fd, F_DUPFD_CLOEXEC, 0), &name)
               : NULL;
}

static bool upload(Digest name, const EntryHead *head, const EntryFile *files, guint count) {
    g_autoptr(Staged) file = scratch_new();
    return file && entry_write(file->fd, &name, head, files, count) && server_put(&name, file->fd);
}

// The sets of facts, latest first.
static GPtrArray *index_read(const Digest *key) {
    GPtrArray *sets = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autoptr(Entry) entry = download(name_of(key, NULL));
    if (!entry || !entry_extract(entry, NULL, NULL, 0))
        return sets;
    g_autoptr(GVariant) list = g_variant_ref_sink(
        g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING_ARRAY, entry_head(entry)->out, FALSE));
    for (size_t i = 0; i < MIN(g_variant_n_children(list), INDEX_LIMIT); i++) {
        g_autoptr(GVariant) set = g_variant_get_child_value(list, i);
        g_ptr_array_add(sets, g_variant_get_data_as_bytes(set));
    }
    return sets;
}

static bool have_same_names(GBytes *a, GBytes *b) {
    FactCursor first = facts_cursor(a), second = facts_cursor(b);
    while (facts_next(&first))
        if (!facts_next(&second) || first.kind != second.kind ||
            strcmp(first.name, second.name) != 0)
            return false;
    return second.at == second.end;
}

// Of two writers at once, one may lose its set, which costs only a miss.
static void index_add(const Digest *key, GBytes *facts) {
    g_autoptr(GPtrArray) sets = index_read(key);
    for (guint i = 0; i < sets->len; i++)
        if (have_same_names(sets->pdata[i], facts))
            return;
    g_ptr_array_insert(sets, 0, g_bytes_ref(facts));
    GVariant *children[INDEX_LIMIT];
    guint count = MIN(sets->len, INDEX_LIMIT);
    for (guint i = 0; i < count; i++)
        children[i] = g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, sets->pdata[i], TRUE);
    g_autoptr(GVariant) list =
        g_variant_ref_sink(g_variant_new_array(G_VARIANT_TYPE_BYTESTRING, children, count));
    g_autoptr(GBytes) bytes = g_variant_get_data_as_bytes(list);
    upload(name_of(key, NULL), &(EntryHead){.out = bytes}, NULL, 0);
}

// An entry on its way in or out.
typedef struct {
    const Shared *shared;
    char *(*convert)(const Places *places, const char *text);
    PlaceSet left; // places that converted text still shows
    EntryHead head;
    EntryFile *files;
    GPtrArray *scratches;
    Strings *paths;
} Passage;

static Passage passage_new(const Shared *shared, char *(*convert)(const Places *, const char *)) {
    return (Passage){shared, convert, .files = g_new0(EntryFile, shared->file_count),
                     .scratches = scratches_new(), .paths = strings_new()};
}

static void passage_clear(Passage *passage) {
    entry_head_clear(&passage->head);
    g_free(passage->files);
    g_ptr_array_unref(passage->scratches);
    g_ptr_array_unref(passage->paths);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Passage, passage_clear)

// Makes file `index` a new empty one, and returns its descriptor or -1.
static int replace_file(Passage *passage, guint index) {
    Staged *scratch = scratch_new();
    if (!scratch)
        return -1;
    g_ptr_array_add(passage->scratches, scratch);
    char *path = shared_fd_path(scratch->fd);
    g_ptr_array_add(passage->paths, path);
    passage->files[index].path = path;
    return scratch->fd;
}

static GBytes *convert_text(Passage *passage, GBytes *bytes) {
    const Places *places = passage->shared->context->places;
    Span span = span_of(bytes);
    g_autofree char *text = g_strndup(span.size ? span.data : "", span.size);
    char *converted = strlen(text) == span.size ? passage->convert(places, text) : NULL;
    if (!converted)
        return NULL;
    passage->left |= places_in(places, (Span){converted, strlen(converted)});
    return g_bytes_new_take(converted, strlen(converted));
}

// Takes the text. This machine's paths may be of other lengths than the writer's.
static GBytes *refill(GBytes *bytes, const Step *lister) {
    if (!step_option(lister, "-dependency-file"))
        return bytes;
    g_autofree char *text = g_strndup(span_of(bytes).data, span_of(bytes).size);
    g_bytes_unref(bytes);
    char *filled = text ? clang_refill_dependencies(text, lister->argv) : NULL;
    return filled ? g_bytes_new_take(filled, strlen(filled)) : NULL;
}

static bool convert_file(Passage *passage, guint index) {
    g_autoptr(GBytes) before = file_map(passage->files[index].path);
    g_autoptr(GBytes) after = before ? convert_text(passage, before) : NULL;
    if (after && passage->convert == places_fill)
        after = refill(after, passage->shared->listers[index]);
    Span text = span_of(after);
    passage->files[index].digest = digest_bytes(text.data, text.size);
    int fd = after ? replace_file(passage, index) : -1;
    return fd >= 0 && fd_write_all(fd, text.data, text.size);
}

static bool convert_texts(Passage *passage, const EntryHead *head) {
    const Shared *shared = passage->shared;
    for (guint i = 0; shared->listers && i < shared->file_count; i++)
        if (shared->listers[i] && !convert_file(passage, i))
            return false;
    return (passage->head.out = convert_text(passage, head->out)) &&
           (passage->head.err = convert_text(passage, head->err));
}

static bool extract(Passage *passage, Entry *entry) {
    guint count = passage->shared->file_count;
    g_autofree int *fds = g_new(int, count);
    g_autofree Digest *digests = g_new(Digest, count);
    for (guint i = 0; i < count; i++)
        if ((fds[i] = replace_file(passage, i)) < 0)
            return false;
    if (!entry_extract(entry, fds, digests, count))
        return false;
    for (guint i = 0; i < count; i++)
        if (!digest_file(passage->files[i].path, &passage->files[i].digest) ||
            !digest_equal(&digests[i], &passage->files[i].digest))
            return false;
    return true;
}

static bool fetch_for(const Shared *shared, GBytes *facts) {
    g_autoptr(Entry) entry = download(name_of(&shared->key, facts));
    g_auto(Passage) passage = passage_new(shared, places_fill);
    if (!entry || !extract(&passage, entry) || !convert_texts(&passage, entry_head(entry)) ||
        !(passage.head.facts = facts_move(facts, shared->context, shared->local)))
        return false;
    store_save(&shared->local_key, &passage.head, passage.files, shared->file_count);
    return true;
}

bool shared_fetch(const Shared *shared, char **why) {
    g_autoptr(GPtrArray) sets = index_read(&shared->key);
    for (guint i = 0; i < sets->len; i++) {
        g_autoptr(GBytes) facts = facts_renew(sets->pdata[i], shared->context);
        if (facts && fetch_for(shared, facts))
            return true;
    }
    g_autofree char *change = NULL;
    if (sets->len && !*why && !facts_hold(sets->pdata[0], shared->context, &change) && change)
        *why = g_strconcat("the shared cache's result does not fit: ", change, NULL);
    return false;
}

static GBytes *with_places(GBytes *stored, const FactContext *context, PlaceSet fixed) {
    g_autoptr(Facts) facts = facts_new();
    for (Place place = 0; place < PLACE_COUNT; place++)
        if (fixed & 1U << place)
            facts_observe(facts, context, FACT_PLACE, (char[]){(char)('0' + place), '\0'});
    for (FactCursor fact = facts_cursor(stored); facts_next(&fact);)
        facts_add(facts, fact.kind, fact.name, &fact.value);
    return facts_store(facts);
}

void shared_publish(const Shared *shared, const EntryHead *head, const EntryFile *files,
                    PlaceSet fixed) {
    g_auto(Passage) passage = passage_new(shared, places_hide);
    for (guint i = 0; i < shared->file_count; i++)
        passage.files[i] = files[i];
    g_autoptr(GBytes) moved = facts_move(head->facts, shared->local, shared->context);
    if (!moved || !convert_texts(&passage, head))
        return;
    g_autoptr(GBytes) facts = with_places(moved, shared->context, fixed | passage.left);
    if (!upload(name_of(&shared->key, facts), &passage.head, passage.files, shared->file_count))
        return;
    index_add(&shared->key, facts);
    stats_add(STAT_REMOTE_WRITES, 1);
}
