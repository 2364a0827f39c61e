// A slot is a socket name in Linux's abstract namespace. Binding it takes the slot; waiters connect
// to it and wake when it closes. So a process that dies gives its slots back, and no file is left.
#include "exec/slots.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/settings.h"
#include "exec/jobserver.h"

enum { SLOT_LIMIT = 1024, NO_SOCKET = -2, RETRY_MS = 1000 };

typedef struct {
    int fd; // listening
    guint index;
} Held;

struct Slots {
    guint budget;
    GArray *held;
    GArray *watches;      // by slot: a connection to its holder; -1 if that was refused
    Jobserver *jobserver; // NULL if there is none
    bool wants_token;     // the last try failed for want of one
    gint64 checked;       // when holders were last looked at
    guint idle_holders;   // slots whose holders cannot be making progress
};

Slots *slots_new(bool use_jobserver) {
    Slots *slots = g_new0(Slots, 1);
    slots->jobserver = use_jobserver ? jobserver_open(g_getenv("MAKEFLAGS")) : NULL;
    slots->held = g_array_new(FALSE, FALSE, sizeof(Held));
    slots->watches = g_array_new(FALSE, FALSE, sizeof(int));
    return slots;
}

static void unwatch(Slots *slots) {
    for (guint i = 0; i < slots->watches->len; i++)
        if (g_array_index(slots->watches, int, i) >= 0)
            close(g_array_index(slots->watches, int, i));
    g_array_set_size(slots->watches, 0);
}

void slots_free(Slots *slots) {
    slots_keep(slots, 0);
    unwatch(slots);
    g_array_unref(slots->held);
    g_array_unref(slots->watches);
    g_clear_pointer(&slots->jobserver, jobserver_close);
    g_free(slots);
}

guint slots_held(const Slots *slots) {
    return slots->held->len;
}

// Binds or connects. Returns the socket, -1 if that was refused, or NO_SOCKET.
static int open_slot(guint index, bool take) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = g_snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "gpumake-%u-slot-%u",
                            geteuid(), index);
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + length;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return NO_SOCKET;
    if (take ? bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0
             : connect(fd, (struct sockaddr *)&address, size) == 0)
        return fd;
    bool busy = !take || errno == EADDRINUSE;
    close(fd);
    return busy ? -1 : NO_SOCKET;
}

// A suspended build, or another user who took the name, must not hold up this one.
static bool holder_is_idle(int watch) {
    struct ucred holder;
    socklen_t size = sizeof holder;
    if (watch < 0 || getsockopt(watch, SOL_SOCKET, SO_PEERCRED, &holder, &size) != 0)
        return watch == -1;
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", holder.pid), *text = NULL;
    const char *state = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
    return holder.uid != geteuid() || (state && g_str_has_prefix(state, ") T"));
}

static void count_idle_holders(Slots *slots) {
    gint64 now = g_get_monotonic_time();
    if (slots->checked && now - slots->checked < RETRY_MS * 1000)
        return;
    guint idle = 0;
    for (guint i = 0; slots->checked && i < slots->watches->len; i++)
        idle += holder_is_idle(g_array_index(slots->watches, int, i));
    slots->idle_holders = idle;
    slots->checked = now;
}

static bool is_own(const Slots *slots, guint index) {
    for (guint i = 0; i < slots->held->len; i++)
        if (g_array_index(slots->held, Held, i).index == index)
            return true;
    return false;
}

// Takes the slot, or leaves a watch on it.
static bool try_slot(Slots *slots, guint index) {
    if (index == slots->watches->len)
        g_array_append_vals(slots->watches, &(int){NO_SOCKET}, 1);
    int *watch = &g_array_index(slots->watches, int, index);
    if (is_own(slots, index) || (*watch >= 0 && poll(&(struct pollfd){*watch, POLLIN}, 1, 0) == 0))
        return false;
    if (*watch >= 0)
        close(*watch);
    *watch = -1;
    // The holder may let go between the two calls.
    for (int tries = 0; tries < 3 && *watch == -1; tries++) {
        Held held = {open_slot(index, true), index};
        if (held.fd != -1) { // without sockets, the budget is this process's own
            g_array_append_val(slots->held, held);
            return true;
        }
        *watch = open_slot(index, false);
    }
    return false;
}

static bool take_from_machine(Slots *slots) {
    count_idle_holders(slots);
    for (guint i = 0; i < MIN(slots->budget + slots->idle_holders, SLOT_LIMIT); i++) {
        if (try_slot(slots, i)) {
            unwatch(slots);
            return true;
        }
    }
    return false;
}

bool slots_take(Slots *slots) {
    if (!slots->budget) {
        guint64 chosen = setting_number("GPUMAKE_JOBS", 0);
        slots->budget = chosen ? MIN(chosen, SLOT_LIMIT) : (guint)machine_cores();
    }
    slots->wants_token = false;
    if (slots->held->len >= slots->budget)
        return false;
    bool needs_token = slots->jobserver && slots->held->len;
    if (needs_token && !jobserver_take(slots->jobserver)) {
        slots->wants_token = true;
        unwatch(slots);
        return false;
    }
    bool taken = take_from_machine(slots);
    if (needs_token && !taken)
        jobserver_give(slots->jobserver);
    return taken;
}

void slots_keep(Slots *slots, guint count) {
    while (slots->held->len > count) {
        int fd = g_array_index(slots->held, Held, slots->held->len - 1).fd;
        if (fd >= 0)
            close(fd);
        g_array_set_size(slots->held, slots->held->len - 1);
        if (slots->jobserver && slots->held->len)
            jobserver_give(slots->jobserver);
    }
}

void slots_rest(Slots *slots) {
    unwatch(slots);
    slots->wants_token = false;
}

static void add_readable(GArray *fds, int fd) {
    struct pollfd entry = {fd, POLLIN};
    g_array_append_val(fds, entry);
}

void slots_sleep(const Slots *slots, const Signals *signals, const int *others, guint count) {
    g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(struct pollfd));
    add_readable(fds, signals->fd);
    if (slots->wants_token)
        add_readable(fds, jobserver_fd(slots->jobserver));
    for (guint i = 0; i < MIN(slots->watches->len, slots->budget + slots->idle_holders); i++)
        add_readable(fds, g_array_index(slots->watches, int, i));
    for (guint i = 0; i < count; i++)
        add_readable(fds, others[i]);
    poll((struct pollfd *)(void *)fds->data, fds->len, RETRY_MS);
}

bool slots_wait(Slots *slots, Signals *signals) {
    while (!signals_interrupted(signals)) {
        if (slots->held->len || slots_take(slots))
            return true;
        slots_sleep(slots, signals, NULL, 0);
    }
    return false;
}
