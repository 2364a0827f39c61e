// The cache's counters. A process collects its own, and adds them to the shared ones at its end.
#pragma once

#include <glib.h>
#include <jansson.h>

typedef enum {
    STAT_HITS,
    STAT_MISSES,
    STAT_FALLBACKS,
    STAT_NOT_COMPILES,
    STAT_REMOTE_HITS,
    STAT_REMOTE_WRITES,
    STAT_REMOTE_ERRORS,
    STAT_STEPS_RUN,
    STAT_STEPS_RESUMED,
    STAT_STEPS_DISTRIBUTED,
    STAT_STEPS_REUSED,
    STAT_STEPS_FETCHED,
    STAT_BYTES,
    STAT_COUNT
} Stat;

typedef struct {
    const char *key;   // in JSON
    const char *label; // for people
} StatName;

extern const StatName stat_names[STAT_COUNT];

void stats_add(Stat stat, gint64 amount);
void stats_add_fallback(const char *reason);
// Names the record that `gpumake explain` shows by default.
void stats_set_latest(const char *name);
// Writes this process's counts, and prunes the store if they take it past its limit.
void stats_flush(void);
// Drops the counts that a forked process inherited.
void stats_forget(void);

// Every counter by its key, "fallback_reasons" with a count for each, and perhaps "latest".
json_t *stats_read(void);
// Removes the least recently used files until the store holds at most `bytes`.
void stats_prune(guint64 bytes);
void stats_zero(void);
