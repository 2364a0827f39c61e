#include "cache/facts.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/strings.h"
#include "cache/at_a_glance.h"
#include "cache/copies.h"
#include "cache/memo.h"

// Stored form: for each fact, its kind in a byte, its terminated name, and its value if it has one.
struct Facts {
    GByteArray *stored;
    GHashTable *values; // kind and name, to the offset of the value
    bool conflict;
};

// Variables that tell of the shell or the build tool, and cannot matter to a compiler.
static const char *const incidental_variables[] = {"_",
                                                   "OLDPWD",
                                                   "PWD",
                                                   "SHLVL",
                                                   "TMPDIR",
                                                   "GPUMAKE_*",
                                                   "MAKE*",
                                                   "MFLAGS",
                                                   "SSH_*",
                                                   "TMUX*",
                                                   "STY",
                                                   "WINDOW*",
                                                   "XDG_SESS*",
                                                   "DBUS_*",
                                                   "VSCODE_*",
                                                   "LINES",
                                                   "*_SESSION_ID",
                                                   "GNOME_TERMINAL_*",
                                                   "KITTY_*",
                                                   "KONSOLE_*",
                                                   "HYPERFINE_*",
                                                   "DISTCC_*",
                                                   NULL};

static Digest texts_value(const FactContext *context, const char *const *texts) {
    Hasher hasher = hasher_new("text");
    places_hash(context->places, &hasher, texts);
    return hasher_digest(&hasher);
}

static Digest file_value(G_GNUC_UNUSED const FactContext *context, const char *path) {
    Digest digest;
    return memo_file_digest(path, &digest, NULL) ? digest : (Digest){0};
}

static Digest missing_value(G_GNUC_UNUSED const FactContext *context, const char *path) {
    return (Digest){{access(path, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR)}};
}

static Digest type_value(G_GNUC_UNUSED const FactContext *context, const char *path) {
    struct stat info;
    return stat(path, &info) == 0 ? type_of(&info) : (Digest){{0, (guint8)errno}};
}

static Digest date_value(G_GNUC_UNUSED const FactContext *context, const char *path) {
    struct stat info;
    if (stat(path, &info) != 0)
        return (Digest){0};
    gint64 shown[] = {info.st_mtime, info.st_size};
    return digest_bytes(shown, sizeof shown);
}

static Digest list_value(G_GNUC_UNUSED const FactContext *context, const char *path) {
    return memo_folder_digest(path);
}

static Digest link_value(const FactContext *context, const char *path) {
    g_autofree char *target = g_file_read_link(path, NULL);
    return texts_value(context, VECTOR(target));
}

static Digest same_value(G_GNUC_UNUSED const FactContext *context, const char *paths) {
    g_autofree char *first = g_strndup(paths, strcspn(paths, "\n"));
    const char *second = paths + strlen(first);
    struct stat a, b;
    return (Digest){{!(*second && stat(first, &a) == 0 && stat(second + 1, &b) == 0 &&
                       a.st_dev == b.st_dev && a.st_ino == b.st_ino)}};
}

static Digest copies_value(G_GNUC_UNUSED const FactContext *context, const char *paths) {
    return copies_now(FACT_COPIES, paths);
}

static Digest copy_dates_value(G_GNUC_UNUSED const FactContext *context, const char *paths) {
    return copies_now(FACT_COPY_DATES, paths);
}

static Digest variable_value(const FactContext *context, const char *name) {
    return texts_value(context, VECTOR(g_environ_getenv(context->env, name)));
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static Digest environment_value(const FactContext *context, G_GNUC_UNUSED const char *name) {
    g_autoptr(Strings) kept = strings_new();
    for (char **entry = context->env; *entry; entry++) {
        g_autofree char *variable = g_strndup(*entry, strcspn(*entry, "="));
        if (!fits_any(incidental_variables, variable))
            strings_add(kept, *entry);
    }
    g_ptr_array_sort(kept, compare_strings);
    return texts_value(context, strings_vector(kept));
}

static Digest program_value(const FactContext *context, const char *name) {
    g_autofree char *path = program_on_path(name, g_environ_getenv(context->env, "PATH"), NULL);
    return texts_value(context, VECTOR(path));
}

static Digest cwd_value(const FactContext *context, G_GNUC_UNUSED const char *name) {
    g_autofree char *spelled = g_get_current_dir();
    g_autofree char *real = path_real(".");
    return texts_value(context, VECTOR(spelled, real));
}

static Digest cpu_value(G_GNUC_UNUSED const FactContext *context, G_GNUC_UNUSED const char *name) {
    char text[8192] = "";
    int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && read(fd, text, sizeof text - 1) < 0)
        *text = '\0';
    close(fd);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    Hasher hasher = hasher_new("cpu");
    for (char **line = lines; *line && **line; line++) // the first processor, but for its speed
        if (!strstr(*line, "MHz") && !strcasestr(*line, "bogomips"))
            hasher_string(&hasher, *line);
    return hasher_digest(&hasher);
}

static Digest terminal_value(G_GNUC_UNUSED const FactContext *context,
                             G_GNUC_UNUSED const char *name) {
    return (Digest){{isatty(STDERR_FILENO)}};
}

static Digest seed_value(const FactContext *context, G_GNUC_UNUSED const char *name) {
    return context->seed;
}

static Digest exact_value(const FactContext *context, G_GNUC_UNUSED const char *name) {
    return context->exact;
}

static Digest place_value(const FactContext *context, const char *name) {
    guint place = *name - '0';
    if (!context->places || place >= PLACE_COUNT)
        return (Digest){0};
    char *const *paths = context->places->paths + 2 * place;
    return digest_strings("place", VECTOR(paths[0], paths[1]));
}

static const struct {
    Digest (*value)(const FactContext *context, const char *name);
    const char *changed; // follows the name
    bool always_zero;    // so its value is not stored
    bool moves;          // its value depends on the context's places
} kinds[FACT_KINDS] = {
    [FACT_FILE] = {file_value, " changed"},
    [FACT_MISSING] = {missing_value, " appeared", true},
    [FACT_TYPE] = {type_value, " was removed or replaced"},
    [FACT_LIST] = {list_value, " holds other files"},
    [FACT_LINK] = {link_value, " links elsewhere", .moves = true},
    [FACT_SAME] = {same_value, " links elsewhere", true},
    [FACT_VARIABLE] = {variable_value, " changed in the environment", .moves = true},
    [FACT_ENVIRONMENT] = {environment_value, "the environment of a wrapper script changed",
                          .moves = true},
    [FACT_PROGRAM] = {program_value, " is another program on PATH", .moves = true},
    [FACT_CWD] = {cwd_value, "the working folder changed", .moves = true},
    [FACT_CPU] = {cpu_value, "the processor changed"},
    [FACT_TERMINAL] = {terminal_value, "messages now go to another kind of stream"},
    [FACT_SEED] = {seed_value, "the module id must differ for each output", .moves = true},
    [FACT_EXACT] = {exact_value, "its messages name lines that moved"},
    [FACT_PLACE] = {place_value, "it names the folders that it was compiled in"},
    [FACT_DATE] = {date_value, " has another date, which line information holds"},
    [FACT_COPIES] = {copies_value, " and a copy of it became one file, or two"},
    [FACT_COPY_DATES] = {copy_dates_value, " and a copy of it changed as #pragma once sees them"},
};

Digest fact_value(const FactContext *context, FactKind kind, const char *name) {
    if (!context->places)
        return kinds[kind].value(context, name);
    g_autofree char *filled = places_fill(context->places, name);
    return filled ? kinds[kind].value(context, filled) : (Digest){{0xff}};
}

Facts *facts_new(void) {
    Facts *facts = g_new0(Facts, 1);
    facts->stored = g_byte_array_new();
    facts->values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return facts;
}

void facts_free(Facts *facts) {
    g_byte_array_unref(facts->stored);
    g_hash_table_unref(facts->values);
    g_free(facts);
}

static char *label_of(FactKind kind, const char *name) {
    return g_strconcat((char[]){(char)kind, '\0'}, name, NULL);
}

bool facts_have(const Facts *facts, FactKind kind, const char *name) {
    g_autofree char *label = label_of(kind, name);
    return g_hash_table_contains(facts->values, label);
}

void facts_add(Facts *facts, FactKind kind, const char *name, const Digest *value) {
    g_autofree char *label = label_of(kind, name);
    size_t size = kinds[kind].always_zero ? 0 : sizeof *value;
    size_t offset = GPOINTER_TO_SIZE(g_hash_table_lookup(facts->values, label));
    if (offset) {
        facts->conflict |= memcmp(facts->stored->data + offset, value, size) != 0;
        return;
    }
    g_byte_array_append(facts->stored, (guint8 *)label, strlen(label) + 1);
    g_hash_table_insert(facts->values, g_steal_pointer(&label),
                        GSIZE_TO_POINTER(facts->stored->len));
    g_byte_array_append(facts->stored, value->bytes, size);
}

void facts_observe(Facts *facts, const FactContext *context, FactKind kind, const char *name) {
    if (facts_have(facts, kind, name))
        return;
    Digest value = fact_value(context, kind, name);
    facts_add(facts, kind, name, &value);
}

// One look at a path serves for both of these.
static int rank_of(FactKind kind) {
    return kind == FACT_TYPE ? FACT_FILE : (int)kind;
}

static int by_kind_and_folder(const void *a, const void *b) {
    const FactCursor *first = a, *second = b;
    if (rank_of(first->kind) != rank_of(second->kind))
        return rank_of(first->kind) - rank_of(second->kind);
    size_t lengths[] = {path_name(first->name) - first->name,
                        path_name(second->name) - second->name};
    return lengths[0] != lengths[1] ? (int)lengths[0] - (int)lengths[1]
                                    : strcmp(first->name, second->name);
}

GBytes *facts_store(const Facts *facts) {
    if (facts->conflict)
        return NULL;
    g_autoptr(GBytes) stored = g_bytes_new_static(facts->stored->data, facts->stored->len);
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(FactCursor));
    for (FactCursor fact = facts_cursor(stored); facts_next(&fact);)
        g_array_append_val(all, fact);
    g_array_sort(all, by_kind_and_folder);
    GByteArray *sorted = g_byte_array_sized_new(facts->stored->len);
    for (guint i = 0; i < all->len; i++) {
        const FactCursor *fact = &g_array_index(all, FactCursor, i);
        g_byte_array_append(sorted, (const guint8 *)fact->name - 1, fact->at - fact->name + 1);
    }
    return g_byte_array_free_to_bytes(sorted);
}

FactCursor facts_cursor(GBytes *stored) {
    size_t size;
    const char *data = g_bytes_get_data(stored, &size);
    return size ? (FactCursor){data, data + size} : (FactCursor){0};
}

bool facts_next(FactCursor *cursor) {
    if (cursor->at == cursor->end || *cursor->at <= 0 || *cursor->at >= FACT_KINDS)
        return false;
    cursor->kind = (unsigned char)*cursor->at;
    cursor->name = cursor->at + 1;
    const char *name_end = memchr(cursor->name, '\0', cursor->end - cursor->name);
    size_t size = kinds[cursor->kind].always_zero ? 0 : sizeof(Digest);
    if (!name_end || (size_t)(cursor->end - name_end) <= size)
        return false;
    cursor->value = (Digest){0};
    memcpy(&cursor->value, name_end + 1, size);
    cursor->at = name_end + 1 + size;
    return true;
}

void facts_merge(Facts *facts, GBytes *stored) {
    // What one step's key leaves out of its inputs, the whole compile has in its sources.
    for (FactCursor fact = facts_cursor(stored); facts_next(&fact);)
        if (fact.kind != FACT_EXACT)
            facts_add(facts, fact.kind, fact.name, &fact.value);
}

static char *describe_change(const FactCursor *fact, const FactContext *context) {
    g_autofree char *filled = places_fill(context->places, fact->name);
    const char *name = fact->kind == FACT_PLACE ? "" : filled ? filled : "a file";
    return g_strdup_printf("%.*s%s", (int)strcspn(name, "\n"), name, kinds[fact->kind].changed);
}

bool facts_hold(GBytes *stored, const FactContext *context, char **why) {
    bool absent = !context->places && absences_hold(stored);
    bool unchanged = !context->places && files_hold(stored);
    FactCursor fact = facts_cursor(stored);
    while (facts_next(&fact)) {
        if ((absent && fact.kind == FACT_MISSING) || (unchanged && is_about_files(fact.kind)))
            continue;
        Digest now = fact_value(context, fact.kind, fact.name);
        if (digest_equal(&now, &fact.value))
            continue;
        if (why)
            *why = describe_change(&fact, context);
        return false;
    }
    return fact.at == fact.end;
}

GBytes *facts_renew(GBytes *stored, const FactContext *context) {
    g_autoptr(Facts) facts = facts_new();
    FactCursor fact = facts_cursor(stored);
    while (facts_next(&fact)) {
        Digest now = fact_value(context, fact.kind, fact.name);
        if (kinds[fact.kind].always_zero && !digest_equal(&now, &fact.value))
            return NULL;
        facts_add(facts, fact.kind, fact.name, &now);
    }
    return fact.at == fact.end ? facts_store(facts) : NULL;
}

GBytes *facts_move(GBytes *stored, const FactContext *from, const FactContext *to) {
    g_autoptr(Facts) facts = facts_new();
    FactCursor fact = facts_cursor(stored);
    while (facts_next(&fact)) {
        g_autofree char *filled = places_fill(from->places, fact.name);
        g_autofree char *name = places_hide(to->places, filled);
        if (!name)
            return NULL;
        if (kinds[fact.kind].moves) {
            Digest now = fact_value(from, fact.kind, fact.name);
            if (!digest_equal(&now, &fact.value))
                return NULL;
            fact.value = fact_value(to, fact.kind, name);
        }
        if (fact.kind != FACT_PLACE)
            facts_add(facts, fact.kind, name, &fact.value);
    }
    return fact.at == fact.end ? facts_store(facts) : NULL;
}
