#include "run/report.h"

#include "base/strings.h"
#include "cache/stats.h"
#include "cache/store.h"

static Digest report_key(const char *output, bool with_steps) {
    g_autofree char *path = g_canonicalize_filename(output, NULL);
    g_autofree char *valid = g_utf8_make_valid(path, -1);
    return digest_strings(with_steps ? "report with steps" : "report", VECTOR(valid));
}

json_t *report_load(const char *output, bool with_steps) {
    Digest key = report_key(output, with_steps);
    g_autoptr(GBytes) note = store_read_note(&key);
    return note ? json_loadb(g_bytes_get_data(note, NULL), g_bytes_get_size(note), 0, NULL) : NULL;
}

json_t *report_load_latest(void) {
    json_auto_t *stats = stats_read();
    const char *latest = json_string_at(stats, "latest");
    return latest ? report_load(latest, false) : NULL;
}

void report_save(json_t *report) {
    const char *output = json_string_at(report, "output");
    g_autofree char *text = json_dumps(report, JSON_COMPACT);
    g_autofree char *path = g_canonicalize_filename(output ? output : "/", NULL);
    g_autofree char *valid = g_utf8_make_valid(path, -1);
    bool has_steps = json_array_size(json_object_get(report, "steps")) > 0;
    for (int with_steps = 0; text && with_steps <= has_steps; with_steps++) {
        Digest key = report_key(path, with_steps);
        store_write_note(&key, text, strlen(text));
    }
    stats_set_latest(valid);
}
