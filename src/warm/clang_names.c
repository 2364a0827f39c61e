// So that the sources of one folder can share clang's checkpoints, all of them go by one name in
// its command. The plan puts the real name into the object.
#include <unistd.h>

#include "base/paths.h"
#include "cache/memo.h"
#include "warm/method.h"

// The one way for a header to learn the source's name.
static const char BASE_FILE[] = "__BASE_FILE__";
enum { UNREAD, WITHOUT_IT, WITH_IT };

// Such a path needs no escapes in a #line directive, and its name none in a dependency file.
static bool is_plain_path(const char *path) {
    const char *name = path_name(path);
    for (const char *at = path; *at; at++)
        if (at < name ? !g_ascii_isprint(*at) || strchr("\\\"?", *at)
                      : !g_ascii_isalnum(*at) && !strchr("._+-", *at))
            return false;
    return strlen(path) < STAND_IN_LENGTH;
}

static char *stand_in_path(const char *source) {
    return g_strdup_printf("%.*s" CLANG_STAND_IN, (int)(path_name(source) - source), source);
}

bool clang_hide_names(Warm *warm) {
    Strings *argv = warm->argv;
    guint targets = 0;
    for (guint i = 0; i < argv->len; i++) {
        if (strstr(strings_at(argv, i), BASE_FILE))
            return false;
        targets += strcmp(strings_at(argv, i), "-MT") == 0;
    }
    if (!warm->step->named_later || targets > 1 || !is_plain_path(warm->step->source) ||
        !clang_naming_is_proved(warm))
        return false;
    g_autofree char *path = stand_in_path(warm->step->source);
    strings_set(argv, argv->len - 1, path);
    strings_set_after(argv, "-main-file-name", CLANG_STAND_IN);
    strings_set_after(argv, "-MT", STAND_IN);
    return true;
}

static bool may_ask_for_name(const char *path, const Digest *contents) {
    Hasher hasher = hasher_new(BASE_FILE);
    hasher_value(&hasher, *contents);
    Digest key = hasher_digest(&hasher);
    guint64 verdict = memo_number(&key);
    if (verdict != UNREAD)
        return verdict == WITH_IT;
    g_autofree char *text = NULL;
    size_t size = 0;
    if (!program_is_native(path)) {
        if (!g_file_get_contents(path, &text, &size, NULL))
            return true;
        Digest now = digest_bytes(text, size);
        if (!digest_equal(&now, contents))
            return true;
    }
    verdict = size && span_holds((Span){text, size}, BASE_FILE) ? WITH_IT : WITHOUT_IT;
    memo_put_number(&key, verdict);
    return verdict == WITH_IT;
}

// A message about one of the lines under the stand-in would also quote it with its number.
static bool restore_messages(const Warm *warm, GBytes **messages) {
    Span old = span_of(*messages);
    if (!old.size)
        return true;
    g_autofree char *path = stand_in_path(warm->step->source);
    g_autofree char *start = g_strconcat("In file included from ", path, ":", NULL);
    g_autoptr(GString) text = g_string_sized_new(old.size);
    Scan scan = {NULL, old.data, old.data, old.data + old.size, old.data};
    for (Span line; scan_line(&scan, &line);) {
        if (!span_holds(line, STAND_IN)) {
            g_string_append_len(text, line.data, (gssize)line.size);
            continue;
        }
        g_autofree char *copy = g_strndup(line.data, line.size);
        char *at = strstr(copy, start), *rest; // the end of a colour may come before it
        if (!at)
            return false;
        guint64 number = g_ascii_strtoull(at + strlen(start), &rest, 10) + warm->dropped_lines;
        g_string_append_printf(text, "%.*sIn file included from %s:%" G_GUINT64_FORMAT "%s",
                               (int)(at - copy), copy, warm->step->source, number, rest);
    }
    g_bytes_unref(*messages);
    *messages = g_string_free_to_bytes(g_steal_pointer(&text));
    return true;
}

static bool restore_dependencies(const Warm *warm) {
    const char *file = step_option(warm->step, "-dependency-file");
    const char *target = step_option(warm->step, "-MT");
    if (!file)
        return true;
    g_autofree char *path = job_path(warm->job, file), *old = NULL;
    g_autofree char *text =
        target && g_file_get_contents(path, &old, NULL, NULL)
            ? clang_rename_dependencies(old, target, path_name(warm->step->source))
            : NULL;
    return text && unlink(path) == 0 && g_file_set_contents_full(path, text, -1, 0, 0600, NULL);
}

bool clang_restore_names(const Warm *warm, Observation *observation) {
    for (FactCursor fact = facts_cursor(observation->facts); facts_next(&fact);)
        if (fact.kind == FACT_FILE && may_ask_for_name(fact.name, &fact.value))
            return false;
    return !g_bytes_get_size(observation->out) && restore_messages(warm, &observation->err) &&
           restore_dependencies(warm);
}
