// The socket on which a checkpoint or a spare waits, and the files beside it.
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "preload/preload.h"

enum { WAKE_SECONDS = 2 };

typedef struct {
    char text[CHECKPOINT_NAME_SIZE + 8];
} FileName;

static FileName beside(const Listener *listener, const char *suffix) {
    FileName name;
    snprintf(name.text, sizeof name.text, "%s%s", listener->name.text, suffix);
    return name;
}

static ino_t socket_inode(const Listener *listener) {
    struct stat info;
    bool found = syscall(SYS_newfstatat, listener->folder, listener->name.text, &info, 0) == 0;
    return found ? info.st_ino : 0;
}

static bool has_its_name(const Listener *listener) {
    return socket_inode(listener) == listener->inode;
}

bool listener_claim(Listener *listener, const char *name) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    *listener = (Listener){open_quietly(channel()->resume.sockets, O_PATH | O_DIRECTORY),
                           socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)};
    snprintf(listener->name.text, sizeof listener->name.text, "%s", name);
    // The folder's own path may be too long for a socket.
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", listener->folder,
             name);
    if (bind(listener->fd, (struct sockaddr *)&address, sizeof address) != 0)
        return false;
    listener->inode = socket_inode(listener);
    return listener->inode && listen(listener->fd, SOMAXCONN) == 0;
}

void listener_publish(const Listener *listener, const char *suffix, long kilobytes) {
    char text[48];
    snprintf(text, sizeof text, "%20ld\n", kilobytes * 1024);
    if (has_its_name(listener))
        write_text(listener->folder, beside(listener, suffix).text, O_CREAT, text);
}

void listener_withdraw(const Listener *listener) {
    unlinkat(listener->folder, beside(listener, READY_SUFFIX).text, 0);
    unlinkat(listener->folder, beside(listener, HELD_SUFFIX).text, 0);
    unlinkat(listener->folder, listener->name.text, 0);
}

void listener_close(const Listener *listener) {
    close(listener->folder);
    close(listener->fd);
}

// Returns false if none came from this user.
static bool read_request(int connection, char request[REQUEST_SIZE]) {
    struct ucred peer;
    socklen_t length = sizeof peer;
    memset(request, 0, REQUEST_SIZE);
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
           peer.uid == geteuid() && poll(&(struct pollfd){connection, POLLIN}, 1, 1000) == 1 &&
           recv(connection, request, REQUEST_SIZE - 1, 0) > 0;
}

static time_t seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

int listener_await(const Listener *listener, char request[REQUEST_SIZE]) {
    time_t since = seconds();
    for (unsigned wakes = 0; has_its_name(listener);) {
        if (seconds() - since >= CHECKPOINT_IDLE_SECONDS) {
            listener_withdraw(listener);
            break;
        }
        if (poll(&(struct pollfd){listener->fd, POLLIN}, 1, WAKE_SECONDS * 1000) == 1) {
            int connection = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);
            if (read_request(connection, request))
                return connection;
            close(connection);
        } else if (wakes++ % 8 == 0) {
            // Its share of the pages that it has in common with other checkpoints changes slowly.
            long share = proc_number("/proc/self/smaps_rollup", "Pss:");
            if (share)
                listener_publish(listener, HELD_SUFFIX, share);
        }
    }
    give_up();
}
