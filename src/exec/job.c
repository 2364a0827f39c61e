#include "exec/job.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/paths.h"
#include "cache/memo.h"
#include "exec/preload_image.h"

static gint64 began;

void jobs_begin(void) {
    began = g_get_real_time() * 1000;
}

Job *job_new(Workspace *workspace, GError **error) {
    char *folder = workspace_folder(workspace, error);
    return folder ? g_memdup2(&(Job){folder, .connection = -1}, sizeof(Job)) : NULL;
}

void job_free(Job *job) {
    job_kill(job);
    job_close_channel(job);
    g_free(job->folder);
    g_free(job);
}

char *job_path(const Job *job, const char *path) {
    if (g_str_has_prefix(path, VIRTUAL_PATH))
        return g_strconcat(job->folder, path + strlen(VIRTUAL_FOLDER), NULL);
    return g_strdup(path);
}

bool job_provide(const Job *job, const char *path, const char *file, GError **error) {
    g_autofree char *place = job_path(job, path);
    return strcmp(place, file) == 0 || link(file, place) == 0 || symlink(file, place) == 0 ||
           fail_errno(error, "cannot give a step its input");
}

bool job_open_channel(Job *job, GError **error) {
    g_autofree char *cwd = g_get_current_dir();
    if (strlen(cwd) >= PATH_MAX || strlen(job->folder) >= PATH_MAX - NAME_MAX - 2)
        return fail(error, "the working or temporary folder has too long a path");
    int fd = preload_path() ? memfd_create("gpumake-channel", MFD_CLOEXEC) : -1;
    void *block = fd < 0 || ftruncate(fd, CHANNEL_SIZE) != 0
                      ? MAP_FAILED
                      : mmap(NULL, CHANNEL_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (block == MAP_FAILED) {
        fail_errno(error, "cannot share memory with a step");
        close(fd);
        return false;
    }
    job->channel = block;
    job->channel_fd = fd;
    g_strlcpy(job->channel->folder, job->folder, PATH_MAX);
    g_strlcpy(job->channel->cwd, cwd, PATH_MAX);
    job->channel->began = began;
    job->channel->terminal = isatty(STDERR_FILENO);
    // Files are dated by a clock that lags by up to a tick. Once it has caught up, whatever is
    // written is dated after `began`.
    for (int i = 0; i < 100 && file_clock() < began; i++)
        g_usleep(250);
    return true;
}

void job_close_channel(Job *job) {
    if (!job->channel)
        return;
    munmap(g_steal_pointer(&job->channel), CHANNEL_SIZE);
    close(job->channel_fd);
}

static char **environment(const Job *job, char **base) {
    const char *others = g_environ_getenv(base, "LD_PRELOAD");
    g_autofree char *preload = g_strjoin(":", preload_path(), others, NULL);
    g_autofree char *channel = shared_fd_path(job->channel_fd);
    // A launcher in front of the host compiler would hide what that compiler reads.
    const char *const *added =
        VECTOR("LD_PRELOAD", preload, CHANNEL_VARIABLE, channel, "TMPDIR", job->folder, "PWD",
               job->channel->cwd, "GPUMAKE_DISABLE", "1", "CCACHE_DISABLE", "1");
    char **env = g_environ_unsetenv(g_strdupv(base), "MAKEFLAGS");
    for (; *added; added += 2)
        env = g_environ_setenv(env, added[0], added[1], TRUE);
    return env;
}

static char *own_file(const Job *job, const char *name) {
    return g_build_filename(job->folder, name, NULL);
}

// A resumed job keeps the environment of the one that left its checkpoint, and these records of it.
static void record_settings(Channel *channel, char **env) {
    for (; *env; env++) {
        uint32_t size;
        Record *record = channel_reserve(channel, strlen(*env), &size);
        if (record) {
            *record = (Record){size, RECORD_SETTING};
            g_stpcpy(record->text, *env);
        }
    }
}

bool job_start(Job *job, const char *const *argv, char **env, GError **error) {
    g_autofree char *program = program_on_path(argv[0], g_environ_getenv(env, "PATH"), NULL);
    if (!program)
        return fail(error, "%s is not on PATH", argv[0]);
    g_auto(GStrv) own_env = environment(job, env);
    g_autofree char *out = own_file(job, STEP_STDOUT), *err = own_file(job, STEP_STDERR);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err, O_WRONLY | O_CREAT, 0600);
    if (job->channel->resume.kind) {
        record_settings(job->channel, env);
        // A checkpoint must hold none of the caller's pipes.
        posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    }
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawn(&job->pid, program, &actions, &attributes, (char **)argv, own_env);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    errno = failure;
    return !failure || fail_errno(error, "cannot run %s", argv[0]);
}

bool job_resume(Job *job, int connection) {
    g_autofree char *channel = shared_fd_path(job->channel_fd);
    if (send(connection, channel, strlen(channel), MSG_NOSIGNAL) < 0) {
        close(connection);
        return false;
    }
    job->connection = connection;
    job->asked = g_get_real_time();
    return true;
}

static bool reap(Job *job, int options) {
    int status = SIGKILL;
    pid_t ended;
    while ((ended = waitpid(job->pid, &status, options)) < 0 && errno == EINTR)
        continue;
    if (ended == 0)
        return false;
    job->status = WIFEXITED(status) ? WEXITSTATUS(status) : JOB_KILLED;
    job->pid = 0;
    return true;
}

bool job_poll(Job *job) {
    if (job->connection < 0)
        return !job->pid || reap(job, WNOHANG);
    unsigned char status;
    ssize_t count = recv(job->connection, &status, 1, MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return false;
    job_kill(job);
    job->status = count == 1 ? status : JOB_KILLED;
    return true;
}

void job_wait(Job *job) {
    if (job->pid)
        reap(job, 0);
    while (!job_poll(job))
        if (poll(&(struct pollfd){job->connection, POLLIN}, 1, 60000) == 0)
            job_kill(job);
}

void job_kill(Job *job) {
    if (job->pid) {
        kill(job->pid, SIGKILL); // and so its children, which asked to die with their parent
        reap(job, 0);
    } else if (job->connection >= 0) {
        close(job->connection);
        job->connection = -1;
        job->status = JOB_KILLED;
    }
}

GBytes *job_messages(const Job *job, const char *name) {
    g_autofree char *path = own_file(job, name);
    char *text = NULL;
    size_t length = 0;
    g_file_get_contents(path, &text, &length, NULL);
    return g_bytes_new_take(text, length);
}
