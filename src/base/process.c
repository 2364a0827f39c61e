#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"

int process_exit_code(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

// Reads both pipes to their end. Returns false if the time ran out first.
static bool drain(int out, int err, int timeout_ms, ProcessResult *result) {
    struct pollfd pipes[] = {{out, POLLIN}, {err, POLLIN}};
    GString *texts[] = {result->out, result->err};
    gint64 deadline = g_get_monotonic_time() / 1000 + timeout_ms;
    while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
        int wait = timeout_ms ? (int)MAX(0, deadline - g_get_monotonic_time() / 1000) : -1;
        int ready = poll(pipes, 2, wait);
        if (ready == 0)
            return false;
        for (int i = 0; i < 2 && ready > 0; i++) {
            char buffer[16384];
            if (!pipes[i].revents)
                continue;
            ssize_t count = read(pipes[i].fd, buffer, sizeof buffer);
            if (count > 0)
                g_string_append_len(texts[i], buffer, count);
            else if (count == 0 || errno != EINTR)
                pipes[i].fd = -1;
        }
    }
    return true;
}

static int spawn(const char *const *argv, const char *const *env, int out, int err, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
    int failure =
        posix_spawnp(pid, argv[0], &actions, NULL, (char **)argv, env ? (char **)env : environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

bool process_capture(const char *const *argv, const char *const *env, int timeout_ms,
                     ProcessResult *result, GError **error) {
    *result = (ProcessResult){.out = g_string_new(""), .err = g_string_new("")};
    int out[2] = {-1, -1}, err[2] = {-1, -1};
    pid_t pid = 0;
    int failure = pipe2(out, O_CLOEXEC) || pipe2(err, O_CLOEXEC)
                      ? errno
                      : spawn(argv, env, out[1], err[1], &pid);
    close(out[1]);
    close(err[1]);
    if (!failure) {
        result->timed_out = !drain(out[0], err[0], timeout_ms, result);
        if (result->timed_out)
            kill(pid, SIGKILL);
        // A process stuck in a driver ignores SIGKILL too, so a late one is not waited for.
        int status = SIGKILL;
        while (waitpid(pid, &status, result->timed_out ? WNOHANG : 0) < 0 && errno == EINTR)
            continue;
        result->status = process_exit_code(status);
    }
    close(out[0]);
    close(err[0]);
    errno = failure;
    return !failure || fail_errno(error, "cannot run %s", argv[0]);
}

void process_result_clear(ProcessResult *result) {
    if (result->out)
        g_string_free(result->out, TRUE);
    if (result->err)
        g_string_free(result->err, TRUE);
    *result = (ProcessResult){0};
}
