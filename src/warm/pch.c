// Runs the host compile on a precompiled header, and has one made where it will pay.
#include <unistd.h>

#include "cache/folder.h"
#include "cache/memo.h"
#include "warm/method.h"

// A header costs two to three plain compiles, and takes about this many times its text on disk.
enum { SIZE_PER_BYTE = 25, WORTHWHILE_BYTES = 200 << 10, SHARE_OF_CACHE = 4 };

// What is remembered of a cut: how many compiles reached it, and the last one's source.
typedef struct {
    guint32 count, source;
} Sightings;

static Sightings sightings_of(const Boundary *cut) {
    guint64 number = memo_number(&cut->key);
    return (Sightings){number >> 32, (guint32)number};
}

static const Boundary *cut_at(const Warm *warm, int index) {
    return &g_array_index(warm->boundaries, Boundary, index);
}

static void have_built(const Warm *warm, Span source, const Boundary *cut, bool urgent) {
    g_autofree char *path = g_build_filename(warm->job->folder, ".header", NULL);
    FILE *out = cut->offset * SIZE_PER_BYTE < cache_size_limit() / SHARE_OF_CACHE
                    ? writer_open(path, NULL)
                    : NULL;
    if (!out)
        return;
    pch_write_header(source, cut->offset, out);
    if (writer_close(out, NULL))
        pch_start_build(warm, &cut->key, path, urgent);
}

// Returns the deepest header that there is. A deeper one is made for a source that is being
// edited, or once a third source has the same start.
static char *choose(Warm *warm, Span source) {
    g_autofree char *path = g_canonicalize_filename(warm->step->source, NULL);
    guint32 self = g_str_hash(path);
    const Boundary *wanted = NULL;
    bool urgent = false;
    char *found = NULL;
    for (int i = (int)warm->boundaries->len - 1; i >= 0 && !found; i--) {
        const Boundary *cut = cut_at(warm, i);
        Sightings seen = sightings_of(cut);
        memo_put_number(&cut->key, (guint64)MIN(seen.count + 1, 100) << 32 | self);
        if (seen.count && (found = pch_find(&cut->key, warm->context, warm->facts))) {
            warm->resumed_at = i;
        } else if (!wanted && (seen.count >= 2 || (seen.count && seen.source == self))) {
            wanted = cut;
            urgent = seen.source != self;
        }
    }
    guint64 covered = found ? cut_at(warm, warm->resumed_at)->offset : 0;
    if (wanted && wanted->offset > covered + covered / 4 + WORTHWHILE_BYTES)
        have_built(warm, source, wanted, urgent);
    return found;
}

static bool use(const Warm *warm, Span source, const char *pch, const char *input) {
    g_autofree char *header = job_path(warm->job, PCH_HEADER);
    g_autofree char *compiled = g_strconcat(header, ".gch", NULL);
    g_autofree char *rest = g_strconcat(input, ".new", NULL);
    // GCC reads the header itself if it will not have the precompiled one.
    FILE *out = symlink(pch, compiled) == 0 ? writer_open(header, NULL) : NULL;
    if (!out)
        return false;
    fputs("#include \"/the precompiled header was refused\"\n", out);
    if (!writer_close(out, NULL) || !(out = writer_open(rest, NULL)))
        return false;
    pch_write_rest(source, cut_at(warm, warm->resumed_at)->offset, PCH_HEADER, out);
    return writer_close(out, NULL) && rename(rest, input) == 0;
}

static bool prepare(Warm *warm) {
    g_autofree char *input = job_path(warm->job, port_at(warm->step->inputs, 0)->path);
    g_auto(Scan) scan = {0};
    if (!scan_open(&scan, input, NULL))
        return false;
    Span source = {scan.start, scan.end - scan.start};
    Hasher flags = hasher_new("precompiled header"), folders = hasher_new("include folders");
    for (guint i = 0; i + 3 < warm->argv->len; i++) { // all but INPUT -o OUTPUT
        const char *word = strings_at(warm->argv, i);
        bool is_folder = g_str_has_prefix(word, "-I") || strcmp(word, "-isystem") == 0 ||
                         (i && strcmp(strings_at(warm->argv, i - 1), "-isystem") == 0);
        hasher_string(is_folder ? &folders : &flags, word);
    }
    Digest search = hasher_digest(&folders);
    pch_find_cuts(source, flags, &search, warm->boundaries);
    g_autofree char *pch = choose(warm, source);
    if (!pch || !use(warm, source, pch, input))
        return false;
    g_autofree char *size = g_format_size(cut_at(warm, warm->resumed_at)->offset);
    warm->gain = g_strdup_printf("resumed on a precompiled header for %s of source", size);
    return true;
}

// Warnings that a pragma in the header turned off would show, so any message needs a plain run.
static bool complete(Warm *warm, Observation *observation) {
    return warm->job->status == 0 && !g_bytes_get_size(observation->out) &&
           !g_bytes_get_size(observation->err);
}

const Method pch_method = {prepare, complete, TRUST_SHARED};
