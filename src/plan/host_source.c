// Gives the generated host source nvcc's own file names, and works out what of it can reach the
// object. A kernel's body is there only inside `#if 0`, and line numbers mostly do not matter.
#include "plan/line_marker.h"
#include "plan/nvcc_builder.h"

enum { RANKED_LINE_LIMIT = 1 << 22 };

// Constructs that put a line's number in the code.
static const char *const line_readers[] = {"__builtin_LINE", "__builtin_source_location", NULL};

typedef struct {
    Hasher text, numbers; // `numbers` has the lines' real numbers; `text` has their ranks
    bool needs_numbers;
    GHashTable *files; // a file's name, to the rank of each of its lines
    GArray *ranks;     // of the current file
    bool system;
    guint32 rank_count;
    guint64 line;
    int skipping; // depth inside `#if 0`
} Essence;

// Unoptimised code depends on which statements share a line. A line's rank, the order in which it
// first occurs, keeps that and is the same after lines have been added to a kernel.
static guint64 rank_of_line(Essence *essence) {
    if (!essence->ranks || essence->line >= RANKED_LINE_LIMIT)
        return essence->line << 32;
    if (essence->line >= essence->ranks->len)
        g_array_set_size(essence->ranks, essence->line + 1);
    guint32 *rank = &g_array_index(essence->ranks, guint32, essence->line);
    return *rank ? *rank : (*rank = ++essence->rank_count);
}

static void follow_marker(Essence *essence, const LineMarker *marker) {
    essence->line = marker->line;
    if (!marker->file.data)
        return;
    g_autofree char *name = g_strndup(marker->file.data, marker->file.size);
    GArray *ranks = g_hash_table_lookup(essence->files, name);
    if (ranks && ranks == essence->ranks && marker->system == essence->system)
        return; // a long gap has a marker where a short one has blank lines
    hasher_string(&essence->text, name);
    hasher_value(&essence->text, marker->system);
    essence->system = marker->system;
    essence->ranks = ranks;
    if (!essence->ranks) {
        essence->ranks = g_array_new(FALSE, TRUE, sizeof(guint32));
        g_hash_table_insert(essence->files, g_steal_pointer(&name), essence->ranks);
    }
}

static void add_line(Essence *essence, Span line) {
    LineMarker marker;
    if (essence->skipping) {
        essence->skipping += span_starts_with(line, "#if") - span_starts_with(line, "#endif");
        if (essence->skipping == 1 && span_starts_with(line, "#el")) {
            essence->skipping = 0; // the rest is compiled
            hasher_bytes(&essence->text, line.data, line.size);
        }
    } else if (line_marker_parse(line, &marker)) {
        follow_marker(essence, &marker);
        return;
    } else if (span_is(line, "#if 0\n")) {
        essence->skipping = 1;
    } else if (!span_is_blank(line)) {
        guint64 rank = *line.data == '#' ? 0 : rank_of_line(essence);
        hasher_value(&essence->text, rank);
        hasher_bytes(&essence->text, line.data, line.size);
        hasher_value(&essence->numbers, essence->line);
        if (span_holds(line, "__builtin_"))
            for (const char *const *reader = line_readers; *reader; reader++)
                essence->needs_numbers |= span_holds(line, *reader);
    }
    essence->line++;
}

static bool prepare_file(const char *from, const char *to, Strings *renames, Essence *essence,
                         GError **error) {
    g_auto(Scan) scan = {0};
    FILE *out = scan_open(&scan, from, error) ? writer_open(to, error) : NULL;
    if (!out)
        return false;
    const char *const *pairs = strings_vector(renames);
    for (Span line; scan_line(&scan, &line);) {
        add_line(essence, line);
        if (*line.data == '#')
            writer_replacing(out, line, VIRTUAL_NAME, pairs);
        else
            writer_span(out, line);
    }
    return writer_close(out, error);
}

bool host_source_prepare(const Step *step, BuiltinFiles *files, GError **error) {
    g_autoptr(GHashTable) ranks =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    Essence essence = {hasher_new("host source"), hasher_new("lines"),
                       strings_find(step->argv, HOST_SOURCE_WITH_LINES) >= 0, ranks};
    for (guint i = 0; i < step->inputs->len; i++) {
        Strings *renames = port_at(step->inputs, i)->artifact->producer->renames;
        essence.ranks = NULL;
        essence.line = 1;
        hasher_strings(&essence.text, strings_vector(renames));
        if (!prepare_file(files->inputs[i], files->outputs[i], renames, &essence, error))
            return false;
    }
    Digest numbers = essence.needs_numbers ? hasher_digest(&essence.numbers) : (Digest){0};
    hasher_value(&essence.text, numbers);
    files->essence = hasher_digest(&essence.text);
    files->has_essence = true;
    return true;
}
