// The copy of its source that clang reads: padded to a fixed size, with a line to stop at after
// each of the first #include lines. Where sources share checkpoints, it starts under a stand-in
// name and without its opening comment, and takes its own name and numbers after those lines.
#include <fcntl.h>

#include "warm/method.h"
#include "warm/source_start.h"

const char CLANG_MISCOUNTED[] = "gpumake miscounted the lines";
enum { SOURCE_LIMIT = 8 << 20, LEAST_CAPACITY = 128 << 10, ADDED_ROOM = 12 << 10 };
enum { LINE_CHECKS = 8 };

static bool numbers_own_lines(const char *text) {
    return g_regex_match_simple("^[ \\t]*#[ \\t]*(line|[0-9])", text,
                                G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static bool write_dated(const char *path, Span text, struct timespec date) {
    return g_file_set_contents_full(path, text.data, (gssize)text.size, 0, 0600, NULL) &&
           utimensat(AT_FDCWD, path, (struct timespec[]){date, date}, 0) == 0;
}

// clang warns of a file that is newer than the source.
static bool add_stop(Warm *warm, Hasher hasher, GString *padded, guint line, bool top) {
    hasher_bytes(&hasher, padded->str, padded->len);
    Boundary boundary = {padded->len, line, top, hasher_digest(&hasher)};
    g_array_append_val(warm->boundaries, boundary);
    g_autofree char *name = g_strdup_printf(CLANG_STOP "%zu", padded->len);
    g_autofree char *path = job_path(warm->job, name);
    g_string_append_printf(padded, "#pragma GCC dependency \"%s\"\n", name);
    return write_dated(path, (Span){"", 0}, (struct timespec){0});
}

// Adds the source up to its last cut.
static bool add_stops(Warm *warm, Hasher hasher, GString *padded, const char *text,
                      const Cuts *cuts) {
    bool hidden = warm->trust == TRUST_SHARED;
    size_t from = hidden && cuts->nameless ? opening_comment_end(text) : cuts->at[0];
    warm->dropped_mark = cuts->at[0] > 0;
    warm->dropped_lines = line_at(cuts, text, from) - 1;
    for (guint i = 0; i < cuts->count; i++) {
        if (i) {
            g_string_append_len(padded, text + from, (gssize)(cuts->at[i] - from));
            from = cuts->at[i];
        }
        guint line = line_at(cuts, text, from);
        bool top = (hidden && i == 0) || i == cuts->system || i + 1 == cuts->count;
        if (!add_stop(warm, hasher, padded, line, top))
            return false;
        if (hidden && i == cuts->nameless)
            g_string_append_printf(padded, "#line %u \"%s\"\n", line, warm->step->source);
        else
            g_string_append_printf(padded, "#line %u\n",
                                   line - (i < cuts->nameless ? warm->dropped_lines : 0));
    }
    return true;
}

// It also fails in a source that includes itself.
static void add_line_check(GString *text, guint line) {
    g_string_append_printf(text, "\n#if __LINE__ != %9u || __INCLUDE_LEVEL__\n#error %s\n#endif\n",
                           line, CLANG_MISCOUNTED);
}

// Fails if clang has numbered the lines of another text, before a checkpoint. It is at the same
// offset after every text, and spells part of this one's digest in runs of newlines.
static GString *make_trailer(const Digest *digest) {
    GString *trailer = g_string_new("");
    for (int i = 0; i < LINE_CHECKS; i++) {
        g_string_append(trailer, "\n#line 1\n");
        for (int j = 0; j < G_MAXUINT8; j++)
            g_string_append_c(trailer, j < digest->bytes[i] ? '\n' : ' ');
        add_line_check(trailer, digest->bytes[i] + 2);
    }
    return trailer;
}

bool clang_write_source(Warm *warm, const char *text, const Digest *digest) {
    size_t size = strlen(text), capacity = LEAST_CAPACITY;
    while (capacity < size + ADDED_ROOM)
        capacity *= 4;
    if (capacity > SOURCE_LIMIT)
        return false;
    Hasher hasher = checkpoint_hasher(warm);
    Digest cwd = fact_value(warm->context, FACT_CWD, "");
    hasher_value(&hasher, cwd);
    hasher_value(&hasher, capacity);
    Cuts cuts = find_cuts(text, warm->argv);
    g_autoptr(GString) padded = g_string_sized_new(capacity), trailer = make_trailer(digest);
    if (numbers_own_lines(text + cuts.renumbered) || !add_stops(warm, hasher, padded, text, &cuts))
        return false;
    g_string_append(padded, text + cuts.at[cuts.count - 1]);
    add_line_check(padded, line_at(&cuts, text, size) + 1);
    g_string_append_printf(padded, "%*s", (int)(capacity - padded->len), trailer->str);
    g_autofree char *path = g_build_filename(warm->job->folder, STEP_SOURCE, NULL);
    struct stat source;
    return stat(warm->step->source, &source) == 0 &&
           write_dated(path, (Span){padded->str, padded->len}, source.st_mtim);
}
