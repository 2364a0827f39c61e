// Where the host source that cudafe++ writes can be cut in two: between declarations of the
// expanded headers, with no pragma in force that a precompiled header would forget.
#include "plan/line_marker.h"
#include "warm/method.h"

static const char DIAGNOSTIC[] = "#pragma GCC diagnostic ";
// In place of the first line, which names the source. Only diagnostics could tell.
static const char FIRST_LINE[] = "# 1 \"<generated>\"\n";
enum { CUT_GAP = 48 << 10, FOR_GOOD = 1 << 20 };

// The first row whose text starts a pragma decides. Pragmas in no row act on one statement.
static const struct {
    const char *start;
    int nesting;
} pragmas[] = {
    {"#pragma GCC visibility push", 1},
    {"#pragma GCC visibility pop", -1},
    {"#pragma GCC push_options", 1},
    {"#pragma GCC pop_options", -1},
    {"#pragma pack(push", 1},
    {"#pragma pack ( push", 1},
    {"#pragma pack(pop", -1},
    {"#pragma pack ( pop", -1},
    {"#pragma GCC diagnostic push", 0},
    {"#pragma GCC diagnostic pop", 0},
    {"#pragma GCC diagnostic ignored", 0},
    {"#pragma GCC diagnostic", FOR_GOOD}, // it may turn a warning on
    {"#pragma pack", FOR_GOOD},
    {"#pragma GCC optimize", FOR_GOOD},
    {"#pragma weak", FOR_GOOD},
    {"#pragma redefine_extname", FOR_GOOD},
    {"#pragma STDC", FOR_GOOD},
    {"#pragma implementation", FOR_GOOD},
    {"#pragma interface", FOR_GOOD},
    {"#pragma message", FOR_GOOD},
    {"#pragma omp begin", FOR_GOOD},
    {"#pragma omp declare", FOR_GOOD},
    {"#pragma omp requires", FOR_GOOD},
};

typedef struct {
    gint64 braces, pragmas;
    int skipping;  // depth inside `#if 0`
    bool complete; // the last line ended a declaration
} State;

static void follow_directive(State *state, Span line) {
    if (state->skipping || span_is(line, "#if 0\n")) {
        state->skipping += span_starts_with(line, "#if") - span_starts_with(line, "#endif");
        return;
    }
    if (span_starts_with(line, "#pragma GCC target") && !state->pragmas)
        state->pragmas += FOR_GOOD;
    for (size_t i = 0; span_starts_with(line, "#pragma") && i < G_N_ELEMENTS(pragmas); i++) {
        if (span_starts_with(line, pragmas[i].start)) {
            state->pragmas += pragmas[i].nesting;
            break;
        }
    }
}

// A miscount is harmless: a header that is cut inside a declaration does not compile.
static void follow_code(State *state, Span block) {
    const char *end = block.data + block.size;
    for (const char *at = block.data; at < end; at++) {
        if (*at == '"' || *at == '\'') {
            char quote = *at++;
            while (at < end && *at != quote && *at != '\n')
                at += *at == '\\' && at + 1 < end ? 2 : 1;
            if (at == end)
                break;
        }
        state->braces += (*at == '{') - (*at == '}');
    }
    while (end > block.data && g_ascii_isspace(end[-1]))
        end--;
    if (end > block.data)
        state->complete = end[-1] == ';' || end[-1] == '}';
}

// Starts after the first line, which it gives.
static Scan scan_of(Span source, size_t length, Span *first) {
    Scan scan = {NULL, source.data, source.data, source.data + length, source.data};
    scan_line(&scan, first);
    return scan;
}

void pch_find_cuts(Span source, Hasher hasher, const Digest *search, GArray *boundaries) {
    Span first;
    Scan scan = scan_of(source, source.size, &first);
    LineMarker own, marker;
    if (!line_marker_parse(first, &own) || !own.file.data)
        return;
    State state = {0};
    guint64 last = 0;
    for (Span block; scan_block(&scan, &block) && state.pragmas < FOR_GOOD / 2;) {
        if (!state.skipping && line_marker_parse(block, &marker) && marker.file.data) {
            guint64 offset = block.data - source.data;
            bool is_own =
                span_starts_with(marker.file, VIRTUAL_NAME) || spans_equal(marker.file, own.file);
            if (!state.braces && !state.pragmas && state.complete &&
                offset >= (is_own ? CUT_GAP : last + MAX(CUT_GAP, offset / 32))) {
                Boundary cut = {last = offset, .top = is_own, .key = hasher_digest(&hasher)};
                g_array_append_val(boundaries, cut);
            }
            if (is_own)
                return;
        } else if (*block.data == '#') {
            follow_directive(&state, block);
            if (span_starts_with(block, "#include"))
                hasher_value(&hasher, *search);
        } else if (!state.skipping) {
            follow_code(&state, block);
        }
        hasher_bytes(&hasher, block.data, block.size);
    }
}

void pch_write_header(Span source, guint64 cut, FILE *out) {
    Span first;
    Scan scan = scan_of(source, cut, &first);
    fputs(FIRST_LINE, out);
    for (Span block; scan_block(&scan, &block);)
        writer_span(out, block);
}

void pch_write_rest(Span source, guint64 cut, const char *header_path, FILE *out) {
    Span first;
    Scan scan = scan_of(source, cut, &first);
    fprintf(out, "#include \"%s\"\n%s", header_path, FIRST_LINE);
    // Before version 15, GCC does not keep these in a precompiled header.
    State state = {0};
    for (Span block; scan_block(&scan, &block);) {
        if (!state.skipping && span_starts_with(block, DIAGNOSTIC))
            writer_span(out, block);
        else if (*block.data == '#')
            follow_directive(&state, block);
    }
    scan.end = source.data + source.size;
    for (Span block; scan_block(&scan, &block);)
        writer_span(out, block);
}
