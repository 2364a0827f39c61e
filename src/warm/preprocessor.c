// Sets GCC's preprocessor up to use checkpoints. It reads a padded copy of the source under a
// stand-in name in the same folder, and the real name is put into its output afterwards.
#include <unistd.h>

#include "base/paths.h"
#include "base/scan.h"
#include "warm/method.h"
#include "warm/source_start.h"

static const char STAND_IN_NAME[] = STAND_IN ".cu";
enum { SOURCE_LIMIT = 8 << 20, LEAST_CAPACITY = 128 << 10, TRAILER_ROOM = 256 };

// Flags under which the source's name or bytes are used in ways that a stand-in would change.
static const char *const unsuitable_flags[] = {"-M",
                                               "-Wp,",
                                               "-Xpreprocessor",
                                               "-finput-charset",
                                               "-fdirectives-only",
                                               "-traditional",
                                               "-d",
                                               "-P",
                                               "-C",
                                               "-H",
                                               "-fpch",
                                               "@",
                                               NULL};

static bool is_suitable(const Warm *warm, const char *name) {
    for (guint i = 1; i < warm->argv->len; i++) {
        const char *word = strings_at(warm->argv, i);
        for (const char *const *flag = unsuitable_flags; *flag; flag++)
            if (g_str_has_prefix(word, *flag))
                return false;
        const char *map = strstr(word, "-prefix-map=");
        // A map may rewrite the source's folder, but must not reach into its name.
        g_autofree char *old = map ? g_strndup(map + 12, strcspn(map + 12, "=")) : NULL;
        if (old && g_str_has_prefix(warm->step->source, old) &&
            warm->step->source + strlen(old) > name)
            return false;
    }
    for (const char *at = name; *at; at++)
        if (!g_ascii_isalnum(*at) && !strchr("._+- ", *at))
            return false;
    const char *command = strings_at(warm->argv, 0);
    g_autofree char *path =
        program_on_path(command, g_environ_getenv(warm->context->env, "PATH"), NULL);
    g_autofree char *real = path_real(path);
    return real && program_is_native(real) && !strstr(strrchr(real, '/'), "clang") &&
           !g_str_has_suffix(command, "clang++") && strlen(warm->step->source) < PATH_MAX / 2;
}

static void find_boundaries(Warm *warm, Hasher hasher, Span text) {
    Boundary boundary = {0, 1, true, hasher_digest(&hasher)};
    g_array_append_val(warm->boundaries, boundary);
    const char *end = text.data + text.size;
    for (const char *line = text.data, *next; (next = memchr(line, '\n', end - line));
         line = next + 1) {
        const char *directive = directive_of(line);
        if (directive && (g_ascii_isdigit(*directive) || g_str_has_prefix(directive, "line")))
            break;
        hasher_bytes(&hasher, line, next + 1 - line);
        boundary.line++;
        if (directive && g_str_has_prefix(directive, "include")) {
            boundary.offset = next + 1 - text.data;
            boundary.key = hasher_digest(&hasher);
            g_array_append_val(warm->boundaries, boundary);
        }
    }
}

// The trailer makes no output. It shows that the text that was read to its end was this one.
static bool write_padded(const Warm *warm, Span text, size_t capacity) {
    Resume *resume = &warm->job->channel->resume;
    g_snprintf(resume->proof, sizeof resume->proof, "/gpumake-%d-%" G_GINT64_FORMAT, getpid(),
               g_get_monotonic_time());
    g_autofree char *path = g_build_filename(warm->job->folder, STEP_SOURCE, NULL);
    g_autofree char *trailer =
        g_strdup_printf("\n#if __has_include(\"%s\")\n#endif\n", resume->proof);
    g_autofree char *padding = g_strnfill(capacity - text.size - strlen(trailer) - 1, ' ');
    FILE *out = writer_open(path, NULL);
    if (!out)
        return false;
    writer_span(out, text);
    fprintf(out, "%s%s\n", trailer, padding);
    return writer_close(out, NULL);
}

// Sources with the same includes mostly differ in their opening comment. Its lines must stay, as
// cicc's output can show how many there are.
static GString *without_opening_comment(Span source) {
    size_t start = opening_comment_end(source.data);
    g_autofree char *lines = g_strnfill(span_count((Span){source.data, start}, '\n'), '\n');
    return g_string_append_len(g_string_new(lines), source.data + start,
                               (gssize)(source.size - start));
}

static bool prepare(Warm *warm) {
    const char *source = warm->step->source, *name = path_name(source);
    g_autofree char *contents = NULL;
    size_t size, capacity = LEAST_CAPACITY;
    if (!is_suitable(warm, name) || !g_file_get_contents(source, &contents, &size, NULL))
        return false;
    g_autoptr(GString) copy = without_opening_comment((Span){contents, size});
    Span text = {copy->str, copy->len};
    while (capacity < size + TRAILER_ROOM)
        capacity *= 4;
    if (capacity > SOURCE_LIMIT || !has_plain_lines((Span){contents, size}) ||
        !write_padded(warm, text, capacity))
        return false;
    Digest digest = digest_bytes(contents, size);
    facts_add(warm->facts, FACT_FILE, source, &digest);

    Resume *resume = &warm->job->channel->resume;
    resume->kind = RESUME_PREPROCESSOR;
    g_snprintf(resume->input, PATH_MAX, "%.*s%s", (int)(name - source), source, STAND_IN_NAME);
    g_strlcpy(resume->output, port_at(warm->step->outputs, 0)->path, PATH_MAX);
    strings_set(warm->argv, warm->argv->len - 3, resume->input);

    Hasher hasher = checkpoint_hasher(warm);
    Digest cwd = fact_value(warm->context, FACT_CWD, "");
    hasher_value(&hasher, cwd);
    hasher_value(&hasher, capacity);
    find_boundaries(warm, hasher, text);
    return true;
}

// Fails if a header included the source, which `#pragma once` might have prevented.
static bool restore_name(Scan *scan, FILE *out, const char *name) {
    g_autofree char *entered = g_strconcat(name, "\" 1", NULL);
    for (Span block; scan_block(scan, &block);) {
        if (span_starts_with(block, "# 1 \"") && span_holds(block, entered))
            return false;
        writer_replacing(out, block, STAND_IN, VECTOR(STAND_IN_NAME, name));
    }
    return true;
}

// Messages would name the stand-in, and may be about the trailer.
static bool complete(Warm *warm, Observation *observation) {
    const Resume *resume = &warm->job->channel->resume;
    boundaries_thin_out(warm);
    if (warm->job->status != 0 || !resume->proved || !observation->facts ||
        g_bytes_get_size(observation->out) || g_bytes_get_size(observation->err))
        return false;
    g_autofree char *path = job_path(warm->job, resume->output);
    g_auto(Scan) scan = {0};
    // A checkpoint may hold the old file, so the new one is another.
    FILE *out = scan_open(&scan, path, NULL) && unlink(path) == 0 ? writer_open(path, NULL) : NULL;
    if (!out)
        return false;
    bool restored = restore_name(&scan, out, path_name(warm->step->source));
    return writer_close(out, NULL) && restored;
}

const Method preprocessor_method = {prepare, complete, TRUST_SHARED};
