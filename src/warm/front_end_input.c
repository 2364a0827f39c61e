// The input of cudafe++ or cicc, rewritten so that sources whose headers expand to the same text
// start with the same bytes. The tools need only the file and line of each piece of text. So until
// the source's own text begins, the markers and blank lines between two pieces become the least
// that says so, whichever files were entered and left on the way.
#include "cache/memo.h"
#include "plan/line_marker.h"
#include "warm/method.h"

enum { TOP_GAP = 8 << 10, NESTED_GAP = 48 << 10, FIRST_TOP = 64 << 10 };
enum { MOST_BLANK_LINES = 7, DELIMITER_LIMIT = 16 }; // as in GCC's output; as in the standard

// Where the next line is taken to be.
typedef struct {
    Span file; // from the opening quote's end; empty if it is not known
    guint64 line;
    bool system, in_c;
} Position;

typedef struct {
    Warm *warm;
    Resume *resume;
    FILE *out;
    const char *end; // of the input
    Hasher hasher;
    guint64 offset, last_top, last_nested;
    Span source;         // as line markers name it
    bool sharing;        // nothing so far is particular to this source
    Position read, told; // by the input, and by what has been written
    gint64 depth;        // of inclusion, counted from that of the last text
    Span gap;            // markers and blank lines that no text has followed yet
    bool gap_has_marker;
    const char *raw_until; // a raw string may reach this far
} Rewriter;

static void put(Rewriter *rewriter, Span text) {
    writer_span(rewriter->out, text);
    hasher_bytes(&rewriter->hasher, text.data, text.size);
    rewriter->offset += text.size;
}

static void put_text(Rewriter *rewriter, const char *text) {
    put(rewriter, (Span){text, strlen(text)});
}

// The tool may read its other inputs, such as the module id, at any time once it has its names.
static void hash_other_inputs(Rewriter *rewriter) {
    const GArray *inputs = rewriter->warm->step->inputs;
    for (guint i = 0; i + 1 < inputs->len; i++) {
        g_autofree char *path = job_path(rewriter->warm->job, port_at(inputs, i)->path);
        Digest digest = {0};
        digest_file(path, &digest);
        hasher_value(&rewriter->hasher, digest);
    }
}

static void end_sharing(Rewriter *rewriter) {
    Resume *resume = rewriter->resume;
    if (!rewriter->sharing)
        return;
    rewriter->sharing = false;
    resume->rename_at = rewriter->offset;
    if (!resume->search_at)
        resume->search_at = rewriter->offset;
    hasher_value(&rewriter->hasher, resume->names);
    hash_other_inputs(rewriter);
}

// Which nested places count depends only on the text before them, so all sources agree on them.
static void offer_boundary(Rewriter *rewriter, bool top) {
    guint64 at = rewriter->offset;
    guint64 *last = top ? &rewriter->last_top : &rewriter->last_nested;
    if (at < (top ? MAX(FIRST_TOP, *last + TOP_GAP) : *last + MAX(NESTED_GAP, at / 48)))
        return;
    GArray *boundaries = rewriter->warm->boundaries;
    bool again = at == MAX(rewriter->last_top, rewriter->last_nested);
    *last = at;
    g_array_set_size(boundaries, boundaries->len - again);
    Boundary boundary = {at, 0, at == rewriter->last_top, hasher_digest(&rewriter->hasher)};
    g_array_append_val(boundaries, boundary);
    if (rewriter->sharing && memo_number(&boundary.key) == BOUNDARY_LAST_SHARED)
        end_sharing(rewriter);
}

static void put_blank_lines(Rewriter *rewriter, guint64 count) {
    while (count--)
        put_text(rewriter, "\n");
}

static void put_position(Rewriter *rewriter) {
    const Position *read = &rewriter->read, *told = &rewriter->told;
    if (rewriter->warm->keeps_lines) {
        put_blank_lines(rewriter, MAX(span_count(rewriter->gap, '\n'), 1) - 1);
    } else if (spans_equal(read->file, told->file) && read->system == told->system &&
               read->in_c == told->in_c && read->line - told->line <= MOST_BLANK_LINES) {
        put_blank_lines(rewriter, read->line - told->line);
        return;
    }
    char start[32];
    g_snprintf(start, sizeof start, "# %" G_GUINT64_FORMAT " \"", read->line);
    put_text(rewriter, start);
    put(rewriter, read->file);
    put_text(rewriter, !read->system ? "\"\n" : read->in_c ? "\" 3 4\n" : "\" 3\n");
}

static void close_gap(Rewriter *rewriter) {
    if (spans_equal(rewriter->read.file, rewriter->source))
        end_sharing(rewriter);
    if (rewriter->gap_has_marker)
        put_position(rewriter);
    else if (rewriter->gap.size)
        put(rewriter, rewriter->gap);
    if (rewriter->sharing && !rewriter->resume->search_at)
        rewriter->resume->search_at = rewriter->offset;
    rewriter->gap.size = 0;
    rewriter->gap_has_marker = false;
}

static void widen_gap(Rewriter *rewriter, Span lines) {
    if (!rewriter->gap.size)
        rewriter->gap.data = lines.data;
    rewriter->gap.size += lines.size;
}

// Whatever looks like the start of a raw string counts, also within another literal.
static void watch_raw_strings(Rewriter *rewriter, Span text) {
    const char *end = text.data + text.size;
    for (const char *at = text.data; (at = memmem(at, end - at, "R\"", 2));) {
        bool in_word = at > text.data && g_ascii_isalnum(at[-1]) && !strchr("LuU8", at[-1]);
        at += 2;
        const char *open = memchr(at, '(', MIN(end - at, DELIMITER_LIMIT + 1));
        if (in_word || !open || open < rewriter->raw_until || memchr(at, ' ', open - at))
            continue;
        g_autofree char *ending = g_strdup_printf(")%.*s\"", (int)(open - at), at);
        const char *close = memmem(open, rewriter->end - open, ending, strlen(ending));
        rewriter->raw_until = close ? close : rewriter->end;
    }
}

// Returns the lines without the blank ones at either end.
static Span trimmed(Span lines) {
    const char *start = lines.data, *end = lines.data + lines.size;
    for (const char *at = start; at < end && (*at == '\n' || *at == ' '); at++)
        start = *at == '\n' ? at + 1 : start;
    for (const char *at = end; at > start && (at[-1] == '\n' || at[-1] == ' '); at--)
        end = at[-1] == '\n' ? at : end;
    return (Span){start, end - start};
}

static void take_blank_lines(Rewriter *rewriter, const char *start, const char *end) {
    widen_gap(rewriter, (Span){start, end - start});
    rewriter->read.line += span_count((Span){start, end - start}, '\n');
}

static void take_text(Rewriter *rewriter, Span block) {
    Span text = trimmed(block);
    take_blank_lines(rewriter, block.data, text.data);
    if (!text.size)
        return;
    close_gap(rewriter);
    put(rewriter, text);
    watch_raw_strings(rewriter, text);
    rewriter->depth = 0;
    rewriter->read.line += span_count(text, '\n');
    // The tools may take a carriage return for the end of a line.
    rewriter->told = memchr(text.data, '\r', text.size) ? (Position){0} : rewriter->read;
    take_blank_lines(rewriter, text.data + text.size, block.data + block.size);
}

static void follow_nesting(Rewriter *rewriter, const LineMarker *marker) {
    rewriter->depth += marker->enters - marker->returns;
    if (marker->returns && rewriter->depth < 0)
        offer_boundary(rewriter, false);
    if (marker->returns &&
        (spans_equal(marker->file, rewriter->source) || span_starts_with(marker->file, "<")))
        offer_boundary(rewriter, true);
}

static void take_block(Rewriter *rewriter, Span block) {
    LineMarker marker;
    bool is_marker = line_marker_parse(block, &marker);
    if (is_marker && (!marker.file.size || block.data < rewriter->raw_until))
        end_sharing(rewriter);
    else if (is_marker)
        follow_nesting(rewriter, &marker);
    if (!rewriter->sharing) {
        close_gap(rewriter);
        put(rewriter, block);
        rewriter->depth = is_marker ? rewriter->depth : 0;
    } else if (is_marker) {
        widen_gap(rewriter, block);
        rewriter->gap_has_marker = true;
        rewriter->read = (Position){marker.file, marker.line, marker.system, marker.in_c};
    } else {
        take_text(rewriter, block);
    }
}

bool front_end_write_input(Warm *warm, Scan *scan, const LineMarker *first, const char *path) {
    Rewriter rewriter = {warm,
                         &warm->job->channel->resume,
                         writer_open(path, NULL),
                         scan->end,
                         checkpoint_hasher(warm),
                         .source = first->file,
                         .sharing = warm->trust == TRUST_SHARED,
                         .read = {first->file, first->line},
                         .raw_until = scan->start};
    if (!rewriter.out)
        return false;
    if (rewriter.sharing) {
        char stand_in[STAND_IN_LENGTH + 1];
        stand_in_name(STAND_IN_MARKED, stand_in);
        g_autofree char *marker = g_strdup_printf("# %d \"%s\"\n", (int)first->line, stand_in);
        put_text(&rewriter, marker);
    } else {
        Digest cwd = fact_value(warm->context, FACT_CWD, "");
        hasher_value(&rewriter.hasher, cwd);
        hash_other_inputs(&rewriter);
        put(&rewriter, (Span){scan->start, scan->at - scan->start});
    }
    for (Span block; scan_block(scan, &block);)
        take_block(&rewriter, block);
    end_sharing(&rewriter);
    close_gap(&rewriter);
    return writer_close(rewriter.out, NULL);
}
