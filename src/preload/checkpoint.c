// A checkpoint: a stopped copy of a tool that forks itself for each compile that connects to it.
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "preload/preload.h"

enum { WAKE_SECONDS = 2, MESSAGE_LIMIT = 1 << 20, OPEN_FILE_LIMIT = 256 };

static const char *const message_files[] = {[1] = STEP_STDOUT, [2] = STEP_STDERR};

typedef struct {
    int folder, listener;
    char name[CHECKPOINT_NAME_SIZE];
    char held_name[CHECKPOINT_NAME_SIZE + sizeof HELD_SUFFIX];
    ino_t socket_inode;
    uint64_t records_used;
    char tool_name[16];
    struct sigaction termination; // the tool's own
    off_t message_sizes[3];
    int message_fds[3]; // what the tool printed before it was stopped
    struct {
        int fd;
        off_t position;
    } files[OPEN_FILE_LIMIT]; // such as headers that only __has_include has asked for
    int file_count;
} Checkpoint;

static int client = -1; // the connection that resumed this process
static pid_t resumed_pid;

void report_exit(int status) {
    if (client < 0 || syscall(SYS_getpid) != resumed_pid)
        return;
    // Reported before the kernel takes the address space apart, which is slow.
    fflush(NULL);
    unsigned char code = status;
    send(client, &code, 1, MSG_NOSIGNAL);
}

_Noreturn void give_up(void) {
    for (;;)
        syscall(SYS_exit_group, 1);
}

// The number after `label` in a file under /proc, or 0.
static long proc_number(const char *path, const char *label) {
    char text[4096];
    int fd = open_quietly(path, O_RDONLY);
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    const char *at = strstr(text, label);
    return at ? strtol(at + strlen(label), NULL, 10) : 0;
}

static void write_text(int at, const char *path, int flags, const char *text) {
    int fd = (int)syscall(SYS_openat, at, path, O_WRONLY | O_CLOEXEC | flags, 0600);
    syscall(SYS_write, fd, text, strlen(text));
    close(fd);
}

static bool note_open_file(Checkpoint *point, int fd) {
    struct stat info;
    if (point->file_count == OPEN_FILE_LIMIT || syscall(SYS_fstat, fd, &info) != 0 ||
        !S_ISREG(info.st_mode) || (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return false;
    point->files[point->file_count].fd = fd;
    point->files[point->file_count++].position = lseek(fd, 0, SEEK_CUR);
    return true;
}

// A fork lacks other threads, and can be given its own copy of an open file only if that is read.
static bool can_be_copied(Checkpoint *point, int keep) {
    DIR *fds = opendir("/proc/self/fd");
    bool plain = fds && proc_number("/proc/self/status", "Threads:") == 1;
    for (struct dirent *entry; plain && (entry = readdir(fds));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        plain = fd <= STDERR_FILENO || fd == keep || fd == client || fd == dirfd(fds) ||
                note_open_file(point, fd);
    }
    if (fds)
        closedir(fds);
    return plain;
}

static void reopen_files(const Checkpoint *point) {
    for (int i = 0; i < point->file_count; i++) {
        int copy = reopen(point->files[i].fd);
        if (lseek(copy, point->files[i].position, SEEK_SET) < 0 ||
            dup2(copy, point->files[i].fd) < 0)
            give_up();
        close(copy);
    }
}

static ino_t socket_inode(const Checkpoint *point) {
    struct stat info;
    return syscall(SYS_newfstatat, point->folder, point->name, &info, 0) == 0 ? info.st_ino : 0;
}

// The first process to bind a name owns that checkpoint.
static bool claim(Checkpoint *point, const char *name) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(point->name, sizeof point->name, "%s", name);
    snprintf(point->held_name, sizeof point->held_name, "%s" HELD_SUFFIX, name);
    point->folder = open_quietly(channel()->resume.sockets, O_PATH | O_DIRECTORY);
    point->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    // The folder's own path may be too long for a socket.
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", point->folder, name);
    if (bind(point->listener, (struct sockaddr *)&address, sizeof address) != 0)
        return false;
    point->socket_inode = socket_inode(point);
    return listen(point->listener, SOMAXCONN) == 0;
}

static void publish_held(const Checkpoint *point, long kilobytes) {
    char text[48];
    snprintf(text, sizeof text, "%20ld\n", kilobytes * 1024);
    write_text(point->folder, point->held_name, O_CREAT, text);
}

static bool note_messages(Checkpoint *point) {
    fflush(stdout);
    fflush(stderr);
    bool small = true;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        point->message_fds[fd] = open_in_step(message_files[fd], O_RDONLY);
        point->message_sizes[fd] = lseek(point->message_fds[fd], 0, SEEK_END);
        small &= point->message_sizes[fd] >= 0 && point->message_sizes[fd] < MESSAGE_LIMIT;
    }
    return small;
}

static void replay_messages(const Checkpoint *point) {
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        int file = open_in_step(message_files[fd], O_WRONLY | O_CREAT);
        if (!copy_start(point->message_fds[fd], file, point->message_sizes[fd]) ||
            dup2(file, fd) < 0)
            give_up();
        close(file);
    }
}

static void release(const Checkpoint *point) {
    close(point->folder);
    close(point->listener);
    close(point->message_fds[STDOUT_FILENO]);
    close(point->message_fds[STDERR_FILENO]);
}

static void detach(Checkpoint *point) {
    // Not a new session: the scheduler would give that a share of its own, whatever its priority.
    setpgid(0, 0);
    close(client);
    client = -1;
    int null = open_quietly("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    close(null);
    syscall(SYS_chdir, "/");
    signal(SIGCHLD, SIG_IGN);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = SIG_DFL}, &point->termination);
    prctl(PR_GET_NAME, point->tool_name);
    prctl(PR_SET_NAME, "gpumake-warm");
    // Listening again makes this process the one that a client's peer credentials name.
    listen(point->listener, SOMAXCONN);
}

// Makes this fork a step of the compile at the other end of `connection`.
static void become_step(const Checkpoint *point, int connection, const char *channel_path) {
    client = connection;
    resumed_pid = (pid_t)syscall(SYS_getpid);
    // The kernel kills this process when the compile hangs up.
    fcntl(client, F_SETOWN, resumed_pid);
    fcntl(client, F_SETSIG, SIGKILL);
    fcntl(client, F_SETFL, O_ASYNC);
    if (poll(&(struct pollfd){client, POLLIN}, 1, 0) != 0 ||
        !channel_switch(channel_path, point->records_used) || chdir(channel()->cwd) != 0)
        give_up();
    setenv("PWD", channel()->cwd, 1);
    setenv("TMPDIR", channel()->folder, 1);
    setenv(CHANNEL_VARIABLE, channel_path, 1);
    signal(SIGCHLD, SIG_DFL);
    sigaction(SIGTERM, &point->termination, NULL);
    prctl(PR_SET_NAME, point->tool_name);
    replay_messages(point);
    reopen_files(point);
    release(point);
    channel()->resume.resumed = true;
}

// A request is the path of the new step's channel, or asks for a spare. Returns false if none
// came from this user.
static bool read_request(int connection, char *path, size_t size) {
    struct ucred peer;
    socklen_t length = sizeof peer;
    memset(path, 0, size);
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
           peer.uid == geteuid() && poll(&(struct pollfd){connection, POLLIN}, 1, 1000) == 1 &&
           recv(connection, path, size - 1, 0) > 0;
}

static time_t seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

static void withdraw(const Checkpoint *point) {
    unlinkat(point->folder, point->held_name, 0);
    unlinkat(point->folder, point->name, 0);
}

// Returns the connection that the next request came on. Ends the process if none is to come.
static int await_request(const Checkpoint *point, char *request, size_t size) {
    time_t since = seconds();
    unsigned wakes = *point->name == SPARE_MARK; // which is still growing at the first
    while (socket_inode(point) == point->socket_inode) {
        if (seconds() - since >= CHECKPOINT_IDLE_SECONDS) {
            withdraw(point);
        } else if (poll(&(struct pollfd){point->listener, POLLIN}, 1, WAKE_SECONDS * 1000) == 1) {
            int connection = accept4(point->listener, NULL, NULL, SOCK_CLOEXEC);
            if (read_request(connection, request, size))
                return connection;
            close(connection);
        } else if (wakes++ % 8 == 0) {
            // Its share of the pages that it has in common with other checkpoints changes slowly.
            long share = proc_number("/proc/self/smaps_rollup", "Pss:");
            if (share && socket_inode(point) == point->socket_inode)
                publish_held(point, share);
        }
    }
    give_up();
}

// Replaces the request for a spare with the one that it is to serve. It ends with its checkpoint.
static int wait_as_spare(Checkpoint *point, pid_t parent, char *request, size_t size) {
    close(point->folder);
    close(point->listener);
    char name[CHECKPOINT_NAME_SIZE];
    snprintf(name, sizeof name, "%c%s", SPARE_MARK, point->name + 1);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent || !claim(point, name))
        give_up();
    long bytes = strtol(request + 1, NULL, 10);
    publish_held(point, bytes / 1024);
    memory_start_copying(bytes);
    int connection = await_request(point, request, size);
    prctl(PR_SET_PDEATHSIG, 0);
    withdraw(point);
    memory_stop_copying();
    return connection;
}

// Returns only in a fork that has become a step.
static void serve(Checkpoint *point) {
    char usual_score[16], request[64];
    snprintf(usual_score, sizeof usual_score, "%ld", proc_number("/proc/self/oom_score_adj", ""));
    write_text(AT_FDCWD, "/proc/self/oom_score_adj", 0, "1000");
    pid_t self = (pid_t)syscall(SYS_getpid);
    int connection;
    while (connection = await_request(point, request, sizeof request), fork() != 0)
        close(connection);
    if (*request == SPARE_MARK) {
        close(connection);
        connection = wait_as_spare(point, self, request, sizeof request);
    }
    write_text(AT_FDCWD, "/proc/self/oom_score_adj", 0, usual_score);
    become_step(point, connection, request);
}

bool checkpoint(Stop *stop, int keep) {
    Resume *resume = &channel()->resume;
    long kilobytes = proc_number("/proc/self/status", "RssAnon:");
    // It shares most of the pages that an earlier checkpoint of this process has.
    static long counted;
    long added = kilobytes - (counted < kilobytes ? counted : kilobytes) * 3 / 4;
    Checkpoint point = {.folder = -1, .listener = -1, .records_used = channel()->used};
    if (added * 1024 > resume->room || channel()->unrepeatable ||
        point.records_used > CHANNEL_ROOM || !can_be_copied(&point, keep))
        return false;
    if (note_messages(&point) && claim(&point, stop->name) && fork() == 0) {
        detach(&point);
        publish_held(&point, added);
        counted = kilobytes;
        serve(&point);
        return true;
    }
    stop->left = point.socket_inode != 0;
    if (stop->left) {
        resume->room -= added * 1024;
        counted = kilobytes;
    }
    release(&point);
    return false;
}
