#include "remote/stall.h"

#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"
#include "base/settings.h"
#include "base/strings.h"
#include "cache/memo.h"

// The slot of a step that timed out is taken a moment before the stall is announced.
enum { LOOK_MS = 250, SETTLING_LOOKS = 20 };

typedef struct {
    pid_t pid;
    int process; // a descriptor, which cannot come to mean another process
    Digest key;
    gint64 started;
} Watch;

static Digest stall_key(void) {
    return digest_strings("stall", VECTOR(setting("DISTCC_HOSTS")));
}

void stall_announce(void) {
    Digest key = stall_key();
    memo_put_number(&key, g_get_real_time());
}

static bool announced_after(const Digest *key, gint64 time) {
    gint64 announced = (gint64)memo_number(key);
    return announced > time && announced <= g_get_real_time();
}

bool stall_since(gint64 time) {
    Digest key = stall_key();
    return announced_after(&key, time);
}

// A slot is a lock file that distcc keeps open.
static bool is_waiting(pid_t distcc) {
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", distcc);
    g_autoptr(Strings) names = folder_names(folder);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *link = g_build_filename(folder, strings_at(names, i), NULL);
        g_autofree char *file = g_file_read_link(link, NULL);
        if (file && strstr(file, "/lock/cpu_"))
            return false;
    }
    return names->len > 0;
}

static void *keep_watch(void *data) {
    g_autofree Watch *watch = data;
    struct pollfd ending = {watch->process, POLLIN};
    for (int settled = 0; settled < SETTLING_LOOKS && poll(&ending, 1, LOOK_MS) <= 0;) {
        settled = is_waiting(watch->pid) ? 0 : settled + 1;
        if (announced_after(&watch->key, watch->started))
            syscall(SYS_pidfd_send_signal, watch->process, SIGKILL, NULL, 0);
    }
    close(watch->process);
    return NULL;
}

void stall_watch(pid_t distcc, gint64 started) {
    Watch watch = {distcc, (int)syscall(SYS_pidfd_open, distcc, 0), stall_key(), started};
    if (watch.process < 0)
        return;
    Watch *own = g_memdup2(&watch, sizeof watch);
    GThread *thread = g_thread_try_new("distcc", keep_watch, own, NULL);
    if (thread) {
        g_thread_unref(thread);
    } else {
        close(watch.process);
        g_free(own);
    }
}
