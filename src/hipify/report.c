#include "hipify/report.h"

#include "base/json.h"

#include <jansson.h>
#include <string.h>

enum { FLUSH_BYTES = 1 << 16 };

static const char *name_of(const Job *job) {
    return job->input ? job->input : "<stdin>";
}

static guint warning_count(const Job *job) {
    return job->translation.warnings ? job->translation.warnings->len : 0;
}

static const Warning *warning_at(const Job *job, guint index) {
    return &g_array_index(job->translation.warnings, Warning, index);
}

// A large header has thousands of warnings, for which printf would take longer than translating.
static void append_number(GString *out, guint number) {
    if (number >= 10)
        append_number(out, number / 10);
    g_string_append_c(out, (char)('0' + number % 10));
}

static void append_release(GString *out, guint release) {
    append_number(out, release / 100);
    append_number(g_string_append_c(out, '.'), release % 100);
}

static void append_message(GString *out, const Warning *warning, int hip_release) {
    g_string_append(g_string_append(g_string_append_c(out, '\''), warning->subject), "' ");
    if (!warning->since) {
        g_string_append(out, warning->hint);
        return;
    }
    append_release(g_string_append(out, "needs HIP "), warning->since);
    append_release(g_string_append(out, " or later, and this translation is for "), hip_release);
}

void porting_print_warnings(const GPtrArray *jobs, int hip_release, FILE *to) {
    g_autoptr(GString) out = g_string_new("");
    for (guint i = 0; i < jobs->len; i++) {
        const Job *job = jobs->pdata[i];
        for (guint j = 0; j < warning_count(job); j++) {
            append_number(g_string_append_c(g_string_append(out, name_of(job)), ':'),
                          warning_at(job, j)->line);
            append_message(g_string_append(out, ": warning: "), warning_at(job, j), hip_release);
            if (g_string_append_c(out, '\n')->len > FLUSH_BYTES) {
                fputs(out->str, to);
                g_string_truncate(out, 0);
            }
        }
    }
    fputs(out->str, to);
}

typedef struct {
    const char *cuda;
    const char *hip;
    gsize count;
} Tally;

static int compare_tallies(const void *a, const void *b) {
    const Tally *first = *(Tally *const *)a, *second = *(Tally *const *)b;
    return first->count != second->count ? (first->count < second->count ? 1 : -1)
                                         : strcmp(first->cuda, second->cuda);
}

static void tally(GPtrArray *list, GHashTable *index, Tally item) {
    Tally *known = g_hash_table_lookup(index, item.cuda);
    if (known) {
        known->count += item.count;
        return;
    }
    g_ptr_array_add(list, g_memdup2(&item, sizeof item));
    g_hash_table_insert(index, (char *)item.cuda, list->pdata[list->len - 1]);
}

// The translated names, or those that got a warning, with the most frequent first.
static GPtrArray *tallies(const GPtrArray *jobs, bool of_warnings) {
    GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) index = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < jobs->len; i++) {
        const Job *job = jobs->pdata[i];
        for (guint j = 0; of_warnings && j < warning_count(job); j++)
            tally(list, index, (Tally){warning_at(job, j)->subject, NULL, 1});
        if (of_warnings || !job->translation.counts)
            continue;
        GHashTableIter iterator;
        void *key, *count;
        g_hash_table_iter_init(&iterator, job->translation.counts);
        while (g_hash_table_iter_next(&iterator, &key, &count)) {
            const Word *word = key;
            bool only_mended = word->forms && (!word->hip || strcmp(word->hip, word->cuda) == 0);
            tally(list, index,
                  (Tally){word->cuda, only_mended ? "(rewritten)" : word->hip,
                          GPOINTER_TO_SIZE(count)});
        }
    }
    g_ptr_array_sort(list, compare_tallies);
    return list;
}

static gsize translated_in(const Job *job) {
    g_autoptr(GList) counts = g_hash_table_get_values(job->translation.counts);
    gsize sum = 0;
    for (const GList *count = counts; count; count = count->next)
        sum += GPOINTER_TO_SIZE(count->data);
    return sum;
}

static void print_tallies(const GPtrArray *jobs, bool of_warnings, const char *heading, FILE *to) {
    g_autoptr(GPtrArray) list = tallies(jobs, of_warnings);
    if (list->len > 0)
        fprintf(to, "\n%10s  %s\n", "uses", heading);
    for (guint i = 0; i < list->len; i++) {
        const Tally *item = list->pdata[i];
        const char *hip = item->hip && !*item->hip ? "(removed)" : item->hip;
        fprintf(to, "%10zu  %s%s%s\n", item->count, item->cuda, hip ? " -> " : "", hip ? hip : "");
    }
}

void porting_print_table(const GPtrArray *jobs, int hip_release, FILE *to) {
    gsize translated = 0, warnings = 0, sources = 0, changed = 0;
    fprintf(to, "%10s  %8s  %s\n", "translated", "warnings", "file");
    for (guint i = 0; i < jobs->len; i++) {
        const Job *job = jobs->pdata[i];
        sources += job->translation.counts != NULL;
        if (!job->changed && warning_count(job) == 0)
            continue;
        fprintf(to, "%10zu  %8u  %s\n", translated_in(job), warning_count(job), name_of(job));
        translated += translated_in(job);
        warnings += warning_count(job);
        changed += job->changed;
    }
    fprintf(to, "%10zu  %8zu  in all; %zu of %zu files change, for HIP %d.%d\n", translated,
            warnings, changed, sources, hip_release / 100, hip_release % 100);
    print_tallies(jobs, false, "translated", to);
    print_tallies(jobs, true, "to port by hand", to);
}

static json_t *json_of_job(const Job *job, int hip_release) {
    json_t *warnings = json_array();
    for (guint i = 0; i < warning_count(job); i++) {
        const Warning *warning = warning_at(job, i);
        g_autoptr(GString) message = g_string_new("");
        append_message(message, warning, hip_release);
        json_array_append_new(warnings, json_pack("{sisoso}", "line", warning->line, "name",
                                                  json_text(warning->subject), "message",
                                                  json_text(message->str)));
    }
    return json_pack("{sosbsIso}", "path", json_text(name_of(job)), "changed", job->changed,
                     "translated", (json_int_t)translated_in(job), "warnings", warnings);
}

void porting_print_json(const GPtrArray *jobs, int hip_release, FILE *to) {
    json_t *files = json_array(), *names = json_array();
    for (guint i = 0; i < jobs->len; i++)
        if (((const Job *)jobs->pdata[i])->translation.counts)
            json_array_append_new(files, json_of_job(jobs->pdata[i], hip_release));
    g_autoptr(GPtrArray) list = tallies(jobs, false);
    for (guint i = 0; i < list->len; i++) {
        const Tally *item = list->pdata[i];
        json_array_append_new(names,
                              json_pack("{sososI}", "cuda", json_text(item->cuda), "hip",
                                        json_text(item->hip), "uses", (json_int_t)item->count));
    }
    g_autoptr(GString) release = g_string_new("");
    append_release(release, hip_release);
    json_t *report =
        json_pack("{sssoso}", "hip_version", release->str, "files", files, "names", names);
    json_dumpf(report, to, JSON_INDENT(2));
    fputc('\n', to);
    json_decref(report);
}
