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
#include <unistd.h>

#include "preload/preload.h"

enum { MESSAGE_LIMIT = 1 << 20, OPEN_FILE_LIMIT = 256 };

static const char *const message_files[] = {[1] = STEP_STDOUT, [2] = STEP_STDERR};

typedef struct {
    Listener listener;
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
static long shared_kilobytes; // what this process had when its last checkpoint was left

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
    listener_close(&point->listener);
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
    listen(point->listener.fd, SOMAXCONN);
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

// Replaces the request for a spare with the one that it is to serve. It ends with its checkpoint.
static int wait_as_spare(Listener *listener, pid_t parent, char request[REQUEST_SIZE]) {
    listener_close(listener);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent ||
        !listener_claim(listener, spare_name(listener->name.text).text))
        give_up();
    long bytes = strtol(request + 1, NULL, 10);
    listener_publish(listener, HELD_SUFFIX, bytes / 1024);
    memory_copy_when_idle(bytes);
    shared_kilobytes = 0;
    listener_publish(listener, READY_SUFFIX, 0);
    int connection = listener_await(listener, request);
    prctl(PR_SET_PDEATHSIG, 0);
    listener_withdraw(listener);
    return connection;
}

// Returns only in a fork that has become a step.
static void serve(Checkpoint *point) {
    char usual_score[16], request[REQUEST_SIZE];
    snprintf(usual_score, sizeof usual_score, "%ld", proc_number("/proc/self/oom_score_adj", ""));
    write_text(AT_FDCWD, "/proc/self/oom_score_adj", 0, "1000");
    pid_t self = (pid_t)syscall(SYS_getpid);
    int connection = listener_await(&point->listener, request);
    while (fork() != 0) {
        close(connection);
        connection = listener_await(&point->listener, request);
    }
    if (*request == SPARE_MARK) {
        close(connection);
        connection = wait_as_spare(&point->listener, self, request);
    }
    write_text(AT_FDCWD, "/proc/self/oom_score_adj", 0, usual_score);
    become_step(point, connection, request);
}

bool checkpoint(Stop *stop, int keep) {
    Resume *resume = &channel()->resume;
    long kilobytes = proc_number("/proc/self/status", "RssAnon:");
    // It shares most of the pages that an earlier checkpoint of this process has.
    long added = kilobytes - (shared_kilobytes < kilobytes ? shared_kilobytes : kilobytes) * 3 / 4;
    Checkpoint point = {.listener = {-1, -1}, .records_used = channel()->used};
    if (added * 1024 > resume->room || channel()->unrepeatable ||
        point.records_used > CHANNEL_ROOM || !can_be_copied(&point, keep))
        return false;
    if (note_messages(&point) && listener_claim(&point.listener, stop->name) && fork() == 0) {
        detach(&point);
        listener_publish(&point.listener, HELD_SUFFIX, added);
        shared_kilobytes = kilobytes;
        serve(&point);
        return true;
    }
    stop->left = point.listener.inode != 0;
    if (stop->left) {
        resume->room -= added * 1024;
        shared_kilobytes = kilobytes;
    }
    release(&point);
    return false;
}
