// Sets clang up to use checkpoints. Under its source's name it reads a copy that is padded to a
// fixed size, with a line to stop at after the system's headers and another after the project's.
#include <fcntl.h>

#include "warm/method.h"

static const char MISCOUNTED[] = "gpumake miscounted the lines";
enum { SOURCE_LIMIT = 8 << 20, LEAST_CAPACITY = 128 << 10, ADDED_ROOM = 8 << 10, LINE_CHECKS = 8 };

// The starts of the lines at which clang is stopped. They may be the same.
typedef struct {
    size_t system, all;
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

// Reads the directives and comments before the first code. A mistake fails a line check.
static Cuts find_cuts(const char *text, const Strings *argv) {
    size_t start = g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0;
    Cuts cuts = {start, start};
    int depth = 0;
    bool in_comment = false, included = false, own = false;
    for (const char *line = text + start, *end; (end = line_end(line)); line = end + 1) {
        const char *directive = in_comment ? NULL : directive_of(line);
        if (has_code(line, end, &in_comment) && !directive)
            break;
        if (directive && g_str_has_prefix(directive, "include")) {
            included = true;
            own = own || includes_own_header(directive, argv);
        } else if (directive) {
            depth += g_str_has_prefix(directive, "if") - g_str_has_prefix(directive, "endif");
        }
        if (included && !depth && !in_comment) {
            cuts.all = end + 1 - text;
            cuts.system = own ? cuts.system : cuts.all;
            included = false;
        }
    }
    return cuts;
}

static guint count_lines(const char *text, size_t size) {
    guint count = 0;
    for (size_t i = 0; i < size; i++)
        count += text[i] == '\n';
    return count;
}

static bool write_dated(const char *path, Span text, struct timespec date) {
    return g_file_set_contents_full(path, text.data, (gssize)text.size, 0, 0600, NULL) &&
           utimensat(AT_FDCWD, path, (struct timespec[]){date, date}, 0) == 0;
}

// Adds the source from `from` to `cut`, and a stop. clang warns of a file newer than the source.
static bool add_stop(Warm *warm, Hasher hasher, GString *padded, const char *text, size_t from,
                     size_t cut) {
    g_string_append_len(padded, text + from, (gssize)(cut - from));
    hasher_bytes(&hasher, padded->str, padded->len);
    Boundary boundary = {padded->len, count_lines(text, cut) + 1, true, hasher_digest(&hasher)};
    g_array_append_val(warm->boundaries, boundary);
    g_autofree char *name = g_strdup_printf(CLANG_STOP "%zu", padded->len);
    g_autofree char *path = job_path(warm->job, name);
    g_string_append_printf(padded, "#pragma GCC dependency \"%s\"\n#line %u\n", name,
                           boundary.line);
    return write_dated(path, (Span){"", 0}, (struct timespec){0});
}

// It also fails in a source that includes itself.
static void add_line_check(GString *text, guint line) {
    g_string_append_printf(text, "\n#if __LINE__ != %9u || __INCLUDE_LEVEL__\n#error %s\n#endif\n",
                           line, MISCOUNTED);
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

static bool write_padded(Warm *warm, const char *text, const Digest *digest, size_t capacity) {
    Hasher hasher = checkpoint_hasher(warm);
    Digest cwd = fact_value(warm->context, FACT_CWD, "");
    hasher_value(&hasher, cwd);
    hasher_value(&hasher, capacity);
    Cuts cuts = find_cuts(text, warm->argv);
    g_autoptr(GString) padded = g_string_sized_new(capacity), trailer = make_trailer(digest);
    if (!add_stop(warm, hasher, padded, text, 0, cuts.system) ||
        (cuts.all > cuts.system && !add_stop(warm, hasher, padded, text, cuts.system, cuts.all)))
        return false;
    g_string_append(padded, text + cuts.all);
    add_line_check(padded, count_lines(text, strlen(text)) + 2);
    g_string_append_printf(padded, "%*s", (int)(capacity - padded->len), trailer->str);
    g_autofree char *path = g_build_filename(warm->job->folder, STEP_SOURCE, NULL);
    struct stat source;
    return stat(warm->step->source, &source) == 0 &&
           write_dated(path, (Span){padded->str, padded->len}, source.st_mtim);
}

// The trailer would hide a warning that the last line has no newline.
static bool may_warn_of_ending(const Strings *argv) {
    for (guint i = 0; i < argv->len; i++) {
        const char *word = strings_at(argv, i);
        if (strstr(word, "newline-eof") || strstr(word, "pedantic") || strstr(word, "everything"))
            return true;
    }
    return false;
}

static bool numbers_own_lines(const char *text) {
    return g_regex_match_simple("^[ \\t]*#[ \\t]*(line|[0-9])", text,
                                G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static bool prepare(Warm *warm) {
    const char *source = warm->step->source;
    size_t size, capacity = LEAST_CAPACITY;
    g_autofree char *text = NULL;
    if (!g_file_get_contents(source, &text, &size, NULL) || strlen(text) != size)
        return false;
    while (capacity < size + ADDED_ROOM)
        capacity *= 4;
    Digest digest = digest_bytes(text, size);
    strings_add(warm->argv, "-fno-temp-file");
    if (capacity > SOURCE_LIMIT || !has_plain_lines((Span){text, size}) ||
        numbers_own_lines(text) ||
        (!g_str_has_suffix(text, "\n") && may_warn_of_ending(warm->argv)) ||
        !write_padded(warm, text, &digest, capacity))
        return false;
    facts_add(warm->facts, FACT_FILE, source, &digest);
    Resume *resume = &warm->job->channel->resume;
    resume->kind = RESUME_CLANG;
    g_strlcpy(resume->input, source, PATH_MAX);
    g_strlcpy(resume->output, step_option(warm->step, "-o"), PATH_MAX);
    return true;
}

// A message may show the lines of a stop. An error stands, because the plain compiler reports it.
// Without facts, a checkpoint's files and the source's date are unchecked.
static bool complete(Warm *warm, const Observation *observation) {
    Span messages = span_of(observation->err);
    if (messages.size && (span_holds(messages, MISCOUNTED) || span_holds(messages, "GCC depend")))
        return false;
    return warm->job->status != 0 || observation->facts || !warm->job->channel->resume.resumed;
}

const Method clang_method = {prepare, complete, TRUST_SHARED};
