#include "driver/jobs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/machine.h"
#include "base/process.h"
#include "base/quoting.h"
#include "base/settings.h"
#include "launch/launch.h"

enum { STATUS_CANNOT_RUN = 127 };

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t caught_signal;

static void note_signal(int number) {
    caught_signal = number;
}

// While there is a workspace, a signal first ends the jobs, so that the workspace can be removed.
static void handle_signals(void (*handler)(int)) {
    for (size_t i = 0; i < G_N_ELEMENTS(ending_signals); i++) {
        struct sigaction before, action = {.sa_handler = handler};
        if (sigaction(ending_signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(ending_signals[i], &action, NULL);
    }
}

// Takes a folder of this user's that no other process is using. A killed run may have left it.
static bool claim(Workspace *workspace) {
    mkdir(workspace->path, 0700);
    workspace->lock = open(workspace->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat held, named;
    bool claimed = workspace->lock >= 0 && flock(workspace->lock, LOCK_EX | LOCK_NB) == 0 &&
                   fstat(workspace->lock, &held) == 0 && lstat(workspace->path, &named) == 0 &&
                   held.st_ino == named.st_ino && held.st_uid == geteuid() && !(held.st_mode & 077);
    if (!claimed && workspace->lock >= 0) {
        close(workspace->lock);
        workspace->lock = -1;
    }
    return claimed;
}

static bool workspace_open(Workspace *workspace, const Command *command, GError **error) {
    const char *output = command_value(command, ROLE_OUTPUT);
    g_autofree char *target = g_canonicalize_filename(output ? output : "a.out", NULL);
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, target, -1);
    workspace->path = g_strdup_printf("%s/gpumake-cc-%u-%.16s", g_get_tmp_dir(), geteuid(), key);
    if (!claim(workspace)) {
        g_free(workspace->path);
        workspace->path = g_dir_make_tmp("gpumake-cc-XXXXXX", error);
    }
    if (workspace->path)
        handle_signals(note_signal);
    return workspace->path;
}

char *workspace_file(Workspace *workspace, const Command *command, const char *name,
                     GError **error) {
    if (!workspace->path && !workspace_open(workspace, command, error))
        return NULL;
    // nvcc gives these names to a shell.
    g_autofree char *plain = g_strcanon(g_strdup(name + MAX(0, (int)strlen(name) - 100)),
                                        G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_');
    char *path = g_strdup_printf("%s/%d-%s", workspace->path, workspace->count++, plain);
    unlink(path);
    return path;
}

void workspace_close(Workspace *workspace) {
    if (!workspace->path)
        return;
    file_remove_tree(workspace->path);
    g_clear_pointer(&workspace->path, g_free);
    if (workspace->lock >= 0)
        close(workspace->lock);
    handle_signals(SIG_DFL);
    if (caught_signal)
        raise(caught_signal);
}

static void job_free(void *data) {
    g_ptr_array_unref(((Job *)data)->words);
    g_free(data);
}

GPtrArray *jobs_new(void) {
    return g_ptr_array_new_with_free_func(job_free);
}

void jobs_add(GPtrArray *jobs, Strings *words, bool accelerated) {
    g_ptr_array_add(jobs, g_memdup2(&(Job){words, accelerated}, sizeof(Job)));
}

static pid_t start(const Job *job) {
    const char *const *argv = strings_vector(job->words);
    fflush(NULL);
    pid_t pid = fork();
    if (pid != 0)
        return pid;
    handle_signals(SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    int status = STATUS_CANNOT_RUN;
    if (job->accelerated) {
        status = launch(argv);
    } else {
        execvp(argv[0], (char **)argv);
        complain("cannot run %s: %s", argv[0], g_strerror(errno));
    }
    fflush(NULL);
    _exit(status);
}

// Waits for one of the running jobs, and returns its status.
static int finish_one(GArray *running) {
    for (;;) {
        for (guint i = 0; caught_signal && i < running->len; i++)
            kill(g_array_index(running, pid_t, i), caught_signal);
        int status;
        pid_t pid = wait(&status);
        if (pid < 0 && errno != EINTR) {
            g_array_set_size(running, 0);
            return STATUS_CANNOT_RUN;
        }
        for (guint i = 0; pid > 0 && i < running->len; i++) {
            if (g_array_index(running, pid_t, i) == pid) {
                g_array_remove_index_fast(running, i);
                return process_exit_code(status);
            }
        }
    }
}

static int run_side_by_side(const GPtrArray *jobs, guint64 width) {
    g_autoptr(GArray) running = g_array_new(FALSE, FALSE, sizeof(pid_t));
    int first_failure = 0;
    signal(SIGCHLD, SIG_DFL);
    for (guint next = 0; (next < jobs->len && !caught_signal) || running->len;) {
        int status = 0;
        if (next < jobs->len && !caught_signal && running->len < MAX(width, 1)) {
            pid_t pid = start(jobs->pdata[next++]);
            if (pid > 0)
                g_array_append_val(running, pid);
            else
                complain("cannot start a process: %s", g_strerror(errno));
            status = pid > 0 ? 0 : STATUS_CANNOT_RUN;
        } else {
            status = finish_one(running);
        }
        first_failure = first_failure ? first_failure : status;
    }
    return caught_signal ? 128 + caught_signal : first_failure;
}

int jobs_run(const GPtrArray *jobs, const Command *command) {
    bool dry_run = command->last[ROLE_DRY_RUN];
    for (guint i = 0; i < jobs->len && (dry_run || command->last[ROLE_VERBOSE]); i++) {
        g_autofree char *line = shell_join(strings_vector(((Job *)jobs->pdata[i])->words));
        fprintf(stderr, "%s\n", line);
    }
    if (dry_run)
        return 0;
    // What goes to standard output must not be interleaved.
    bool prints = command->last[ROLE_TEXT] || command->last[ROLE_ONLY_DEPENDENCIES];
    return run_side_by_side(
        jobs, prints || jobs->len < 2 ? 1 : setting_number("GPUMAKE_JOBS", machine_cores()));
}

int job_run(Strings *words, bool accelerated, const Command *command) {
    g_autoptr(GPtrArray) jobs = jobs_new();
    jobs_add(jobs, g_ptr_array_ref(words), accelerated);
    return jobs_run(jobs, command);
}
