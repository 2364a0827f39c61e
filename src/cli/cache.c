#include <stdio.h>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/settings.h"
#include "cache/folder.h"
#include "cache/prune.h"
#include "cache/stats.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "remote/server.h"
#include "warm/checkpoints.h"

static const char SUMMARY[] =
    "Show or manage the local cache.\n\n"
    "  stats   counts, size and the memory held by warm front ends\n"
    "  zero    reset the counts\n"
    "  prune   remove the least recently used entries over the size limit\n"
    "  clear   remove all entries, reset the counts, and stop\n"
    "  stop    end this cache's background processes\n"
    "  trim FOLDER SIZE   prune a shared cache's folder to a size such as 100G";

static gboolean as_json;

static char *size_text(guint64 bytes) {
    return g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
}

static void print_stats(json_t *stats, CheckpointUse warm) {
    printf("%-32s %s\n", "Folder", cache_root());
    for (int i = 0; i < STAT_COUNT; i++)
        if (i != STAT_BYTES)
            printf("%-32s %" JSON_INTEGER_FORMAT "\n", stat_names[i].label,
                   json_integer_value(json_object_get(stats, stat_names[i].key)));
    g_autofree char *size =
        size_text(json_integer_value(json_object_get(stats, stat_names[STAT_BYTES].key)));
    g_autofree char *limit = size_text(cache_size_limit()), *memory = size_text(warm.bytes);
    printf("%-32s %s of %s\n", stat_names[STAT_BYTES].label, size, limit);
    printf("%-32s %s in %u processes\n", "Warm memory", memory, warm.count);
    json_t *reasons = json_object_get(stats, "fallback_reasons"), *count;
    if (json_object_size(reasons))
        puts("\nWhy compiles were left to the plain compiler:");
    const char *reason;
    json_object_foreach(reasons, reason, count) {
        printf("%6" JSON_INTEGER_FORMAT "  %s\n", json_integer_value(count), reason);
    }
}

static void show_stats(void) {
    json_auto_t *stats = stats_read();
    CheckpointUse warm = checkpoints_use();
    if (!as_json) {
        print_stats(stats, warm);
        return;
    }
    json_object_del(stats, "latest");
    json_object_update_new(stats, json_pack("{s:o,s:I,s:I,s:i}", "folder", json_text(cache_root()),
                                            "size_limit_bytes", (json_int_t)cache_size_limit(),
                                            "warm_memory_bytes", (json_int_t)warm.bytes,
                                            "warm_processes", warm.count));
    json_dumpf(stats, stdout, JSON_INDENT(2));
    putchar('\n');
}

static void prune(void) {
    stats_prune(cache_size_limit() / 10 * 9);
}

static void stop(void) {
    checkpoints_stop();
}

static void clear(void) {
    stop();
    g_autofree char *memo = cache_path("memo");
    file_remove_tree(memo);
    stats_prune(0);
    stats_zero();
}

static int trim(const char *folder, const char *size) {
    guint64 limit;
    if (!parse_size(size, &limit))
        return cli_usage_error("cache", "'%s' is not a size such as 500M or 100G", size);
    g_autofree char *entries = g_build_filename(folder, SHARED_FOLDER, NULL);
    if (!g_file_test(entries, G_FILE_TEST_IS_DIR)) {
        complain("%s holds no shared cache", folder);
        return EXIT_FAILED;
    }
    if (prune_folder(entries, limit) <= limit)
        return EXIT_DONE;
    complain("cannot remove the entries in %s", entries);
    return EXIT_FAILED;
}

static const struct {
    const char *name;
    void (*run)(void);
} actions[] = {
    {"stats", show_stats}, {"zero", stats_zero}, {"prune", prune}, {"clear", clear}, {"stop", stop},
};

int cmd_cache(int argc, char **argv) {
    const GOptionEntry options[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "With stats: print JSON"}, {NULL}};
    if (!cli_parse(&argc, &argv, "stats|zero|prune|clear|stop|trim", SUMMARY, options))
        return EXIT_USAGE;
    if (argc == 4 && strcmp(argv[1], "trim") == 0)
        return trim(argv[2], argv[3]);
    for (size_t i = 0; argc == 2 && i < G_N_ELEMENTS(actions); i++) {
        if (strcmp(argv[1], actions[i].name) != 0)
            continue;
        if (cache_problem()) {
            complain("the cache cannot be used: %s", cache_problem());
            return EXIT_FAILED;
        }
        actions[i].run();
        return EXIT_DONE;
    }
    return cli_usage_error("cache",
                           "expected one of stats, zero, prune, clear, stop and trim FOLDER SIZE");
}
