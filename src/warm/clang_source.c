// The copy of its source that clang reads: padded to a fixed size, with a line to stop at after
// each of the first #include lines. Where sources share checkpoints, it starts under a stand-in
// name and without its opening comment, and takes its own name and numbers after those lines.
#include <fcntl.h>

#include "warm/method.h"

const char CLANG_MISCOUNTED[] = "gpumake miscounted the lines";
enum { SOURCE_LIMIT = 8 << 20, LEAST_CAPACITY = 128 << 10, ADDED_ROOM = 12 << 10 };
enum { LINE_CHECKS = 8, CUT_LIMIT = 32 };

// Directives that cannot tell the name of their file or the number of their line.
static const char NAMELESS[] = "^(include\\s*[<\"]|(define|undef|ifn?def|else|endif)\\b|"
                               "pragma\\s+(GCC|clang)\\s+diagnostic|"
                               "(el)?if(?:[^A-Za-z_]|defined\\W+\\w+)*+$)";
// What makes clang warn of a comment, or may.
static const char ODD_COMMENT[] = "/\\*(?:(?!\\*/).)*?/\\*|\\\\\\s|\\?\\?";

// Each cut is the start of a line at which clang can be stopped. The first is before all text.
typedef struct {
    size_t at[CUT_LIMIT];
    guint count;
    guint system;   // the last with only the system's headers before it
    guint nameless; // the last with only such directives before it
    size_t first_directive;
} Cuts;

// Follows the comments in one line. Returns whether it has anything else.
static bool has_code(const char *at, const char *end, bool *in_comment) {
    bool code = false;
    for (; at < end && (*in_comment || strncmp(at, "//", 2) != 0); at++) {
        if (strncmp(at, *in_comment ? "*/" : "/*", 2) == 0) {
            *in_comment = !*in_comment;
            at++;
        } else {
            code |= !*in_comment && !g_ascii_isspace(*at);
        }
    }
    return code;
}

// The newline that ends a line and its continuations, or NULL.
static const char *line_end(const char *line) {
    const char *end = strchr(line, '\n');
    while (end && end > line && end[end - line > 1 && end[-1] == '\r' ? -2 : -1] == '\\')
        end = strchr(end + 1, '\n');
    return end;
}

// The project's headers are the ones that get edited, or have warnings.
static bool includes_own_header(const char *directive, const Strings *argv) {
    const char *start = directive + strcspn(directive, "<\"\n");
    if (*start != '<')
        return true;
    g_autofree char *name = g_strndup(start + 1, strcspn(start + 1, ">\n"));
    for (guint i = 1; i < argv->len; i++) {
        g_autofree char *path = g_build_filename(strings_at(argv, i), name, NULL);
        if (strcmp(strings_at(argv, i - 1), "-I") == 0 && g_file_test(path, G_FILE_TEST_EXISTS))
            return true;
    }
    return false;
}

static void add_cut(Cuts *cuts, size_t at, bool system, bool nameless) {
    if (cuts->count == CUT_LIMIT) { // the last one moves on
        cuts->count--;
        cuts->system = MIN(cuts->system, cuts->count - 1);
        cuts->nameless = MIN(cuts->nameless, cuts->count - 1);
    }
    cuts->system = system ? cuts->count : cuts->system;
    cuts->nameless = nameless ? cuts->count : cuts->nameless;
    cuts->at[cuts->count++] = at;
}

static bool matches(const char *pattern, const char *start, const char *end) {
    g_autofree char *text = g_strndup(start, end - start);
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_DOTALL, 0);
}

// Reads the directives and comments before the first code. A mistake fails a line check.
static Cuts find_cuts(const char *text, const Strings *argv) {
    size_t start = g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0;
    Cuts cuts = {{start}, 1, .first_directive = SIZE_MAX};
    int depth = 0;
    bool in_comment = false, included = false, own = false, nameless = true;
    for (const char *line = text + start, *end; (end = line_end(line)); line = end + 1) {
        const char *directive = in_comment ? NULL : directive_of(line);
        if (has_code(line, end, &in_comment) && !directive)
            break;
        if (directive) {
            cuts.first_directive = MIN(cuts.first_directive, (size_t)(line - text));
            nameless = nameless && matches(NAMELESS, directive, end);
            depth += g_str_has_prefix(directive, "if") - g_str_has_prefix(directive, "endif");
        }
        if (directive && g_str_has_prefix(directive, "include")) {
            included = true;
            own = own || includes_own_header(directive, argv);
        }
        if (included && !depth && !in_comment) {
            add_cut(&cuts, end + 1 - text, !own, nameless);
            included = false;
        }
    }
    return cuts;
}

static guint count_lines(const char *text, size_t size) {
    return span_count((Span){text, size}, '\n');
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
    size_t from = cuts->at[0];
    if (hidden && cuts->nameless && !matches(ODD_COMMENT, text, text + cuts->first_directive) &&
        g_utf8_validate_len(text, cuts->first_directive, NULL))
        from = cuts->first_directive;
    warm->dropped_lines = count_lines(text, from);
    for (guint i = 0; i < cuts->count; i++) {
        if (i) {
            g_string_append_len(padded, text + from, (gssize)(cuts->at[i] - from));
            from = cuts->at[i];
        }
        guint line = count_lines(text, from) + 1;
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
    if (!add_stops(warm, hasher, padded, text, &cuts))
        return false;
    g_string_append(padded, text + cuts.at[cuts.count - 1]);
    add_line_check(padded, count_lines(text, size) + 2);
    g_string_append_printf(padded, "%*s", (int)(capacity - padded->len), trailer->str);
    g_autofree char *path = g_build_filename(warm->job->folder, STEP_SOURCE, NULL);
    struct stat source;
    return stat(warm->step->source, &source) == 0 &&
           write_dated(path, (Span){padded->str, padded->len}, source.st_mtim);
}
