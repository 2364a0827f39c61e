#include "warm/source_start.h"

#include "preload/channel.h"

// Directives that cannot tell the name of their file or the number of their line.
static const char NAMELESS[] =
    "^(include\\s*[<\"]|(define|undef|ifn?def|else|endif)\\b|"
    "(el)?if(?://[^\\n]*|/\\*(?:(?!\\*/).)*+\\*/|[^A-Za-z_/]|defined\\W+\\w+)*+$)";
static const char PLAIN_LINE[] = "^line [1-9][0-9]{0,5}( \"[^\\n]*\")?\\s*$";
// What a compiler may warn of in comments.
static const char *const odd_comments[] = {
    "//[^\\n]*(*SKIP)(*F)|/\\*(?:(?!\\*/).)*?/\\*",           // one within another
    "\\\\\\s|\\?\\?",                                         // continued lines and trigraphs
    "/[/*]<",                                                 // nearly Doxygen's
    "\\xE2(\\x80[\\x8E\\x8F\\xAA-\\xAE]|\\x81[\\xA6-\\xA9])", // changes of direction
};

bool has_plain_lines(Span text) {
    for (const char *at = text.data; (at = memchr(at, '\r', text.data + text.size - at));)
        if (*++at != '\n')
            return false;
    while (text.size && g_ascii_isspace(text.data[text.size - 1]))
        text.size--;
    return !span_holds(text, STAND_IN) && !span_holds(text, "?\?/") &&
           (!text.size || text.data[text.size - 1] != '\\');
}

const char *directive_of(const char *line) {
    line += strspn(line, " \t");
    return *line == '#' ? line + 1 + strspn(line + 1, " \t") : NULL;
}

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

static bool are_plain_comments(const char *start, const char *end) {
    for (size_t i = 0; i < G_N_ELEMENTS(odd_comments); i++)
        if (matches(odd_comments[i], start, end))
            return false;
    return g_utf8_validate_len(start, end - start, NULL);
}

static size_t mark_size(const char *text) {
    return g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0;
}

size_t opening_comment_end(const char *text) {
    bool in_comment = false;
    for (const char *line = text + mark_size(text), *end; (end = line_end(line)); line = end + 1) {
        if (!in_comment && directive_of(line))
            return are_plain_comments(text, line) ? (size_t)(line - text) : mark_size(text);
        if (has_code(line, end, &in_comment))
            break;
    }
    return mark_size(text);
}

Cuts find_cuts(const char *text, const Strings *argv) {
    size_t start = mark_size(text);
    Cuts cuts = {{start}, 1};
    int depth = 0;
    bool in_comment = false, included = false, own = false, nameless = true, numbered = false;
    for (const char *line = text + start, *end; (end = line_end(line)); line = end + 1) {
        const char *directive = in_comment ? NULL : directive_of(line);
        if (has_code(line, end, &in_comment) && !directive)
            break;
        if (directive) {
            nameless = nameless && matches(NAMELESS, directive, end);
            depth += g_str_has_prefix(directive, "if") - g_str_has_prefix(directive, "endif");
        }
        if (directive && !numbered && (*directive == 'l' || g_ascii_isdigit(*directive))) {
            numbered = true;
            if (!depth && !in_comment && matches(PLAIN_LINE, directive, end)) {
                cuts.renumbered = end + 1 - text;
                cuts.new_number = g_ascii_strtoull(directive + strlen("line"), NULL, 10);
            }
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

guint line_at(const Cuts *cuts, const char *text, size_t offset) {
    size_t from = offset >= cuts->renumbered ? cuts->renumbered : 0;
    return (from ? cuts->new_number : 1) + span_count((Span){text + from, offset - from}, '\n');
}
