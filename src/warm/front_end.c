// Sets cudafe++ or cicc up to use checkpoints. So that sources can share them, the source goes by
// stand-in names until its own text begins, and a file that so far only includes others loses its
// name: in both cases the headers look as if they came from the command line.
#include <unistd.h>

#include "cache/memo.h"
#include "plan/line_marker.h"
#include "warm/method.h"

const char *const source_name_flags[] = {"--orig_src_file_name", "--orig_src_path_name", NULL};

static const char AT_THE_TOP[] = "# 0 \"<command-line>\"\n";
static const char INTO_A_FILE[] = "# 1 \"<command-line>\" 1\n";
static const char BACK_AT_THE_TOP[] = "# 0 \"<command-line>\" 2\n";
enum { MARKER_NAME = 2, TOP_GAP = 8 << 10, NESTED_GAP = 48 << 10, FIRST_TOP = 64 << 10 };

typedef struct {
    Warm *warm;
    Resume *resume;
    FILE *out;
    Hasher hasher;
    guint64 offset, last_top, last_boundary;
    Span source;          // as line markers name it
    bool sharing;         // nothing so far is particular to this source
    bool in_source;       // at the end of the gap
    const char *gap_tail; // its last marker that enters or returns to a file
    Span gap;             // markers and blank lines that no text has followed yet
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
    rewriter->sharing = false;
    resume->rename_at = rewriter->offset;
    if (!resume->search_at)
        resume->search_at = rewriter->offset;
    hasher_value(&rewriter->hasher, resume->names);
    hash_other_inputs(rewriter);
}

// Which places count depends only on the text before them, so all sources agree on them.
static void offer_boundary(Rewriter *rewriter, bool top) {
    guint64 at = rewriter->offset;
    GArray *boundaries = rewriter->warm->boundaries;
    if (top ? at < MAX(FIRST_TOP, rewriter->last_top + TOP_GAP)
            : at < rewriter->last_boundary + MAX(NESTED_GAP, at / 48))
        return;
    if (at == rewriter->last_boundary) // several files end here
        g_array_set_size(boundaries, boundaries->len - 1);
    Boundary boundary = {at, 0, top, hasher_digest(&rewriter->hasher)};
    g_array_append_val(boundaries, boundary);
    rewriter->last_boundary = at;
    rewriter->last_top = top ? at : rewriter->last_top;
    if (rewriter->sharing && memo_number(&boundary.key) == BOUNDARY_LAST_SHARED) {
        end_sharing(rewriter);
        put(rewriter, rewriter->gap);
        rewriter->gap.size = 0;
    }
}

// Writes the gap up to `end` without names. Only its nesting shows, and perhaps its length.
static void blur_gap(Rewriter *rewriter, const char *end) {
    Span gap = rewriter->gap, line;
    Scan scan = {NULL, gap.data, gap.data, end, gap.data};
    while (scan_line(&scan, &line)) {
        LineMarker marker;
        bool is_marker = line_marker_parse(line, &marker);
        if (is_marker && (marker.enters || marker.returns))
            put_text(rewriter, marker.enters ? INTO_A_FILE : BACK_AT_THE_TOP);
        else if (rewriter->warm->keeps_lines)
            put_text(rewriter, is_marker ? AT_THE_TOP : "\n");
    }
    rewriter->gap = (Span){end, gap.data + gap.size - end};
}

// Text follows the gap, so the file that it is in must have its own name and line.
static void close_gap(Rewriter *rewriter) {
    if (!rewriter->gap.size)
        return;
    blur_gap(rewriter, rewriter->gap_tail);
    if (rewriter->in_source)
        end_sharing(rewriter);
    put(rewriter, rewriter->gap);
    rewriter->gap.size = 0;
}

static void widen_gap(Rewriter *rewriter, Span block, bool changes_file) {
    if (!rewriter->gap.size)
        rewriter->gap.data = rewriter->gap_tail = block.data;
    if (changes_file)
        rewriter->gap_tail = block.data;
    rewriter->gap.size += block.size;
}

static void take_block(Rewriter *rewriter, Span block) {
    LineMarker marker;
    bool is_marker = line_marker_parse(block, &marker) && marker.file.data;
    bool is_source = is_marker && marker.file.size == rewriter->source.size &&
                     memcmp(marker.file.data, rewriter->source.data, marker.file.size) == 0;
    bool is_special = is_marker && span_starts_with(marker.file, "<");
    if (is_marker && marker.returns)
        offer_boundary(rewriter, is_source || is_special);
    if (rewriter->sharing && is_marker && !marker.system && !is_special) {
        widen_gap(rewriter, block, marker.enters || marker.returns);
        rewriter->in_source = is_source;
        return;
    }
    if (rewriter->gap.size && !is_marker && span_is_blank(block)) {
        widen_gap(rewriter, block, false);
        return;
    }
    if (rewriter->gap.size && is_marker && marker.enters)
        blur_gap(rewriter, block.data);
    close_gap(rewriter);
    if (rewriter->sharing && is_source)
        end_sharing(rewriter);
    put(rewriter, block);
    if (rewriter->sharing && !rewriter->resume->search_at && (!is_marker || marker.enters))
        rewriter->resume->search_at = rewriter->offset;
}

static bool is_plain_name(Span name) {
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] == '\\' || !g_ascii_isprint(name.data[i]))
            return false;
    return name.size > 0 && name.size < STAND_IN_LENGTH;
}

// Puts stand-ins in the command and the real names in the channel, if all of them allow it.
static bool use_stand_ins(Warm *warm, Span marker_name) {
    Channel *channel = warm->job->channel;
    g_autofree char *marked = g_strndup(marker_name.data, marker_name.size);
    g_autofree char *cwd = getcwd(NULL, 0);
    const char *names[STAND_IN_COUNT] = {step_option(warm->step, source_name_flags[0]),
                                         step_option(warm->step, source_name_flags[1]),
                                         [MARKER_NAME] = marked, [STAND_IN_CWD] = cwd};
    for (int i = 0; i < STAND_IN_COUNT; i++)
        if (!names[i] || !is_plain_name((Span){names[i], strlen(names[i])}))
            return false;
    if (!warm->proving && !sharing_is_proved(warm))
        return false;
    for (int i = 0; i < STAND_IN_COUNT; i++)
        g_strlcpy(channel->resume.names[i], names[i], STAND_IN_LENGTH);
    for (int i = 0; source_name_flags[i]; i++) {
        char stand_in[STAND_IN_LENGTH + 1];
        stand_in_name(i, stand_in);
        strings_set_after(warm->argv, source_name_flags[i], stand_in);
    }
    return true;
}

static bool rewrite(Warm *warm, Scan *scan, const LineMarker *first, const char *path) {
    Rewriter rewriter = {warm,
                         &warm->job->channel->resume,
                         writer_open(path, NULL),
                         checkpoint_hasher(warm),
                         .source = first->file,
                         .sharing = warm->trust == TRUST_SHARED};
    if (!rewriter.out)
        return false;
    if (rewriter.sharing) {
        char stand_in[STAND_IN_LENGTH + 1];
        stand_in_name(MARKER_NAME, stand_in);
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
    close_gap(&rewriter);
    if (rewriter.sharing)
        end_sharing(&rewriter);
    return writer_close(rewriter.out, NULL);
}

static bool prepare(Warm *warm) {
    const GArray *inputs = warm->step->inputs;
    const char *input = inputs->len ? port_at(inputs, inputs->len - 1)->path : "";
    g_autofree char *path = job_path(warm->job, input);
    g_autofree char *rewritten = g_strconcat(path, ".new", NULL);
    g_auto(Scan) scan = {0};
    Span line;
    LineMarker first;
    if (!scan_open(&scan, path, NULL) || !scan_line(&scan, &line) ||
        !line_marker_parse(line, &first) || !first.file.data)
        return false;
    if (warm->trust == TRUST_SHARED && !use_stand_ins(warm, first.file))
        warm->trust = TRUST_OWN;
    if (!rewrite(warm, &scan, &first, rewritten) || rename(rewritten, path) != 0)
        return false;
    Resume *resume = &warm->job->channel->resume;
    resume->kind = RESUME_FRONT_END;
    g_strlcpy(resume->input, input, sizeof resume->input);
    return true;
}

static bool file_holds_stand_in(const char *path) {
    g_auto(Scan) scan = {0};
    if (!scan_open(&scan, path, NULL))
        return false;
    for (Span block; scan_block(&scan, &block);)
        if (span_holds(block, STAND_IN))
            return true;
    return false;
}

static bool bytes_hold_stand_in(GBytes *bytes) {
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    return size && span_holds((Span){data, size}, STAND_IN);
}

// Later runs take up the names at the boundary before the header that needed them, and so can
// leave checkpoints on both sides of it.
static void remember_early_naming(const Warm *warm) {
    guint64 offset = warm->job->channel->resume.renamed_early_at;
    for (guint i = warm->boundaries->len; offset && i-- > 0;) {
        const Boundary *boundary = &g_array_index(warm->boundaries, Boundary, i);
        if (boundary->offset <= offset) {
            memo_put_number(&boundary->key, BOUNDARY_LAST_SHARED);
            return;
        }
    }
}

// A tool that used a name before it was replaced gives itself away in its output.
static bool complete(Warm *warm, Observation *observation) {
    if (warm->trust != TRUST_SHARED)
        return true;
    remember_early_naming(warm);
    for (guint i = 0; i < warm->step->outputs->len; i++) {
        g_autofree char *path = job_path(warm->job, port_at(warm->step->outputs, i)->path);
        if (file_holds_stand_in(path))
            return false;
    }
    return !bytes_hold_stand_in(observation->out) && !bytes_hold_stand_in(observation->err);
}

const Method front_end_method = {prepare, complete, TRUST_OWN};
