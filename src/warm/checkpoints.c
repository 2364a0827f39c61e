#include "warm/checkpoints.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/files.h"
#include "base/machine.h"
#include "base/settings.h"
#include "cache/folder.h"

static const char BUDGET[] = "GPUMAKE_WARM_MEMORY";
enum { END_WAIT_MS = 5000 };

static char *folder_path;

CheckpointName checkpoint_name(const Digest *key) {
    CheckpointName name;
    g_strlcpy(name.text, digest_text(key).text, sizeof name.text);
    return name;
}

// A cache may be on a disk that several machines share, but its processes are this machine's.
static int folder(void) {
    static int fd = -2;
    if (fd == -2) {
        g_autofree char *name = g_strconcat("warm/", g_get_host_name(), NULL);
        folder_path = cache_path(name);
        bool made = folder_path && g_mkdir_with_parents(folder_path, 0700) == 0;
        fd = made ? open(folder_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    }
    return fd;
}

const char *checkpoints_folder(void) {
    static int usable = -1;
    if (usable < 0)
        usable = setting_number(BUDGET, 1) && folder() >= 0 && strlen(folder_path) < PATH_MAX &&
                 access(folder_path, W_OK) == 0;
    return usable ? folder_path : NULL;
}

Strings *checkpoints_list(void) {
    Strings *names = folder() >= 0 ? folder_names(folder_path) : strings_new();
    for (guint i = names->len; i-- > 0;)
        if (strchr(strings_at(names, i), '.'))
            g_ptr_array_remove_index_fast(names, i);
    return names;
}

static bool remove_beside(const char *name, const char *suffix) {
    g_autofree char *file = g_strconcat(name, suffix, NULL);
    return unlinkat(folder(), file, 0) == 0;
}

void checkpoint_forget(const char *name) {
    unlinkat(folder(), name, 0);
    remove_beside(name, HELD_SUFFIX);
    remove_beside(name, READY_SUFFIX);
}

// Returns the socket after binding or connecting it, or -1 with errno set.
static int open_socket(const char *name, bool binding) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder(), name);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 ||
        (binding ? bind(fd, (struct sockaddr *)&address, sizeof address) || listen(fd, SOMAXCONN)
                 : connect(fd, (struct sockaddr *)&address, sizeof address)) == 0)
        return fd;
    int reason = errno;
    close(fd);
    errno = reason;
    return -1;
}

int checkpoint_connect(const char *name) {
    int fd = open_socket(name, false);
    if (fd < 0 && errno == ECONNREFUSED)
        checkpoint_forget(name);
    return fd;
}

int checkpoint_take_spare(const char *name) {
    CheckpointName spare = spare_name(name);
    return remove_beside(spare.text, READY_SUFFIX) ? checkpoint_connect(spare.text) : -1;
}

pid_t checkpoint_process(int connection) {
    struct ucred peer = {0};
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.pid;
}

bool checkpoint_is_alive(const char *name) {
    int fd = checkpoint_connect(name);
    return fd >= 0 ? close(fd) == 0 : errno == EAGAIN;
}

bool checkpoint_claim(const char *name, guint64 bytes) {
    if (checkpoint_is_alive(name) || open_socket(name, true) < 0)
        return false;
    g_autofree char *path = g_strconcat(folder_path, "/", name, HELD_SUFFIX, NULL);
    g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT "\n", bytes);
    g_file_set_contents_full(path, text, -1, 0, 0600, NULL);
    return true;
}

void checkpoint_touch(const char *name) {
    utimensat(folder(), name, NULL, 0);
}

// Returns the process that was told to end, or 0.
static pid_t signal_end(const char *name) {
    int fd = checkpoint_connect(name);
    checkpoint_forget(name);
    if (fd < 0)
        return 0;
    // One in another container cannot be named; it ends when it finds its socket gone.
    pid_t pid = checkpoint_process(fd);
    // A spare may just have become a step, which is run again only if the tool cannot react.
    int ending = *name == SPARE_MARK ? SIGKILL : SIGTERM;
    bool ended = pid > 0 && kill(pid, ending) == 0 && kill(pid, SIGCONT) == 0;
    close(fd);
    return ended ? pid : 0;
}

void checkpoint_end(const char *name) {
    signal_end(spare_name(name).text);
    signal_end(name);
}

void spares_end(void) {
    g_autoptr(Strings) names = checkpoints_list();
    for (guint i = 0; i < names->len; i++)
        if (*strings_at(names, i) == SPARE_MARK)
            signal_end(strings_at(names, i));
}

static bool is_running(pid_t pid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid), *text = NULL;
    const char *state = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
    return state && !g_str_has_prefix(state, ") Z");
}

guint checkpoints_stop(void) {
    g_autoptr(Strings) names = checkpoints_list();
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (guint i = 0; i < names->len; i++) {
        pid_t pid = signal_end(strings_at(names, i));
        if (pid)
            g_array_append_val(pids, pid);
    }
    for (guint i = 0, waited = 0; i < pids->len; i++)
        for (; waited < END_WAIT_MS && is_running(g_array_index(pids, pid_t, i)); waited++)
            g_usleep(1000);
    return pids->len;
}

guint64 checkpoint_held(const char *name) {
    g_autofree char *held = g_strconcat(name, HELD_SUFFIX, NULL);
    char text[32] = "";
    int fd = openat(folder(), held, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    return length > 0 ? MIN(g_ascii_strtoull(text, NULL, 10), 1ULL << 40) : 0;
}

CheckpointUse checkpoints_use(void) {
    g_autoptr(Strings) names = checkpoints_list();
    CheckpointUse use = {0};
    for (guint i = 0; i < names->len; i++) {
        if (checkpoint_is_alive(strings_at(names, i))) {
            use.count++;
            use.bytes += checkpoint_held(strings_at(names, i));
        }
    }
    return use;
}

typedef struct {
    const char *name;
    gint64 used, bytes;
} Holder;

static int oldest_first(const void *a, const void *b) {
    const Holder *first = a, *second = b;
    return (first->used > second->used) - (first->used < second->used);
}

gint64 checkpoints_make_room(guint64 wanted) {
    g_autoptr(Strings) names = checkpoints_list();
    g_autoptr(GArray) holders = g_array_new(FALSE, FALSE, sizeof(Holder));
    gint64 held = 0;
    for (guint i = 0; i < names->len; i++) {
        struct stat info;
        Holder holder = {strings_at(names, i), 0, (gint64)checkpoint_held(strings_at(names, i))};
        if (holder.bytes && fstatat(folder(), holder.name, &info, 0) == 0) {
            holder.used = *holder.name == SPARE_MARK ? 0 : stamp_of(&info).modified;
            held += holder.bytes;
            g_array_append_val(holders, holder);
        }
    }
    gint64 budget = (gint64)setting_number(BUDGET, 0);
    if (!budget)
        budget = ((gint64)machine_available_memory() + held) / 4;
    gint64 target = (gint64)wanted > budget ? budget : budget - (gint64)wanted;
    g_array_sort(holders, oldest_first);
    for (guint i = 0; i < holders->len && held > target; i++) {
        checkpoint_end(g_array_index(holders, Holder, i).name);
        held -= g_array_index(holders, Holder, i).bytes;
    }
    return budget - held;
}
