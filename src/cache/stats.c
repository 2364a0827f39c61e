#include "cache/stats.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "cache/folder.h"
#include "cache/prune.h"

enum { REASON_LIMIT = 100, LOCK_TRIES = 2000 };

const StatName stat_names[STAT_COUNT] = {
    [STAT_HITS] = {"hits", "Hits"},
    [STAT_MISSES] = {"misses", "Misses"},
    [STAT_FALLBACKS] = {"fallbacks", "Left to the plain compiler"},
    [STAT_NOT_COMPILES] = {"not_compiles", "Links and queries"},
    [STAT_REMOTE_HITS] = {"remote_hits", "Hits in the shared cache"},
    [STAT_REMOTE_WRITES] = {"remote_writes", "Writes to the shared cache"},
    [STAT_REMOTE_ERRORS] = {"remote_errors", "Errors of the shared cache"},
    [STAT_STEPS_RUN] = {"steps_run", "Steps run"},
    [STAT_STEPS_RESUMED] = {"steps_resumed", "  of them resumed"},
    [STAT_STEPS_DISTRIBUTED] = {"steps_distributed", "  of them on workers"},
    [STAT_STEPS_REUSED] = {"steps_reused", "Steps reused"},
    [STAT_STEPS_FETCHED] = {"steps_fetched", "  of them from the shared cache"},
    [STAT_BYTES] = {"size_bytes", "Size"},
};

static struct {
    gint64 counts[STAT_COUNT];
    char *reason, *latest;
} own;

void stats_add(Stat stat, gint64 amount) {
    own.counts[stat] += amount;
}

void stats_add_fallback(const char *reason) {
    stats_add(STAT_FALLBACKS, 1);
    g_free(own.reason);
    own.reason = g_utf8_make_valid(reason, -1);
}

void stats_set_latest(const char *name) {
    g_free(own.latest);
    own.latest = g_strdup(name);
}

void stats_forget(void) {
    g_free(own.reason);
    g_free(own.latest);
    memset(&own, 0, sizeof own);
}

// A process that is stopped while it holds the lock costs the others their counts, no more.
static int open_locked(const char *name, int tries) {
    g_autofree char *path = cache_path(name);
    int fd = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    while (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0) {
        if (--tries <= 0) {
            close(fd);
            return -1;
        }
        g_usleep(500);
    }
    return fd;
}

static void add_to(json_t *object, const char *key, gint64 amount) {
    guint64 sum = (guint64)json_integer_value(json_object_get(object, key)) + amount;
    json_object_set_new(object, key, json_integer(MAX(0, (gint64)sum)));
}

static json_t *load(int fd) {
    char text[1 << 16];
    ssize_t length = fd < 0 ? 0 : pread(fd, text, sizeof text, 0);
    json_t *stats = json_loadb(text, MAX(length, 0), JSON_DISABLE_EOF_CHECK, NULL);
    if (!json_is_object(stats) || !json_is_object(json_object_get(stats, "fallback_reasons"))) {
        json_decref(stats);
        stats = json_pack("{s:I,s:{}}", stat_names[STAT_BYTES].key,
                          (json_int_t)prune_store(G_MAXUINT64), "fallback_reasons");
    }
    for (int i = 0; i < STAT_COUNT; i++)
        add_to(stats, stat_names[i].key, 0);
    return stats;
}

typedef void Change(json_t *stats, gint64 argument);

// Returns the store's size afterwards.
static guint64 update(Change *change, gint64 argument) {
    int fd = open_locked("stats.json", LOCK_TRIES);
    if (fd < 0)
        return 0;
    json_auto_t *stats = load(fd);
    change(stats, argument);
    g_autofree char *text = json_dumps(stats, JSON_COMPACT);
    bool written = text && pwrite(fd, text, strlen(text), 0) > 0 && !ftruncate(fd, strlen(text));
    close(fd);
    return written ? json_integer_value(json_object_get(stats, stat_names[STAT_BYTES].key)) : 0;
}

static void add_own(json_t *stats, G_GNUC_UNUSED gint64 unused) {
    for (int i = 0; i < STAT_COUNT; i++)
        add_to(stats, stat_names[i].key, own.counts[i]);
    json_t *reasons = json_object_get(stats, "fallback_reasons");
    if (own.reason) {
        bool fits = strlen(own.reason) < 256 && (json_object_size(reasons) < REASON_LIMIT ||
                                                 json_object_get(reasons, own.reason));
        add_to(reasons, fits ? own.reason : "other reasons", 1);
    }
    if (own.latest)
        json_object_set_new(stats, "latest", json_string(own.latest));
}

static void set_size(json_t *stats, gint64 bytes) {
    json_object_set_new(stats, stat_names[STAT_BYTES].key, json_integer(bytes));
}

static void zero(json_t *stats, G_GNUC_UNUSED gint64 unused) {
    for (int i = 0; i < STAT_COUNT; i++)
        if (i != STAT_BYTES)
            json_object_set_new(stats, stat_names[i].key, json_integer(0));
    json_object_clear(json_object_get(stats, "fallback_reasons"));
}

static void prune(guint64 bytes, int tries) {
    int lock = open_locked("prune.lock", tries);
    if (lock < 0)
        return;
    update(set_size, (gint64)prune_store(bytes));
    close(lock);
}

void stats_prune(guint64 bytes) {
    prune(bytes, 100 * LOCK_TRIES);
}

void stats_flush(void) {
    guint64 size = update(add_own, 0);
    stats_forget();
    // The margin holds the cache's other files; the gap makes pruning rare.
    if (size > cache_size_limit() / 20 * 19)
        prune(cache_size_limit() / 5 * 4, 1);
}

json_t *stats_read(void) {
    int fd = open_locked("stats.json", LOCK_TRIES);
    json_t *stats = load(fd);
    if (fd >= 0)
        close(fd);
    return stats;
}

void stats_zero(void) {
    update(zero, 0);
}
