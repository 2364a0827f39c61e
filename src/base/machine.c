#include "base/machine.h"

#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

// The number after `label` in a file; -1 where there is none, as in a limit of "max".
static gint64 number_in(const char *folder, const char *name, const char *label) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    const char *at = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
    if (!at)
        return -1;
    char *end;
    gint64 number = g_ascii_strtoll(at + strlen(label), &end, 10);
    return end == at + strlen(label) ? -1 : number;
}

typedef gint64 Limit(const char *folder, bool unified);

// The least of `limit` over this process's control group and those above it. In a container the
// lower folders do not exist, and the container's own group is the top one.
static gint64 least_limit(const char *controller, Limit *limit, gint64 least) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL))
        return least;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (int i = 0; lines[i]; i++) {
        g_auto(GStrv) fields = g_strsplit(lines[i], ":", 3);
        if (g_strv_length(fields) != 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        bool unified = !*fields[1];
        if (!unified && !g_strv_contains((const char **)controllers, controller))
            continue;
        for (char *end = fields[2] + strlen(fields[2]); end; end = strrchr(fields[2], '/')) {
            *end = '\0';
            g_autofree char *folder =
                g_build_filename("/sys/fs/cgroup", fields[1], fields[2], NULL);
            gint64 value = limit(folder, unified);
            least = value < 0 ? least : MIN(least, value);
        }
    }
    return least;
}

static gint64 core_limit(const char *folder, bool unified) {
    gint64 quota = number_in(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", "");
    if (quota <= 0)
        return -1;
    gint64 period =
        unified ? number_in(folder, "cpu.max", " ") : number_in(folder, "cpu.cfs_period_us", "");
    return period > 0 ? (quota + period - 1) / period : -1;
}

int machine_cores(void) {
    cpu_set_t allowed;
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                    : (int)g_get_num_processors();
    return (int)least_limit("cpu", core_limit, cores);
}

static gint64 memory_left(const char *folder, bool unified) {
    gint64 limit = number_in(folder, unified ? "memory.max" : "memory.limit_in_bytes", "");
    if (limit < 0 || limit > G_MAXINT64 / 2)
        return -1;
    // The page cache counts towards the limit too, but is given up on demand.
    gint64 used = number_in(folder, "memory.stat", unified ? "anon " : "total_rss ");
    return MAX(0, limit - MAX(0, used));
}

guint64 machine_available_memory(void) {
    return least_limit("memory", memory_left,
                       MAX(0, number_in("/proc", "meminfo", "MemAvailable:")) * 1024);
}

gint64 machine_process_memory(pid_t pid) {
    g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
    gint64 kilobytes = number_in(folder, "status", "RssAnon:");
    return MAX(0, kilobytes) * 1024;
}
