// One run of a tool: its folder, its channel and its process.
#pragma once

#include <sys/types.h>

#include "base/strings.h"
#include "exec/workspace.h"
#include "preload/channel.h"

typedef struct {
    char *folder;
    Channel *channel; // NULL until job_open_channel()
    int channel_fd;
    pid_t pid;      // of a started job, else 0
    int connection; // to a resumed job, else -1
    gint64 asked;   // when, in microseconds
    int status;     // once it has ended: the exit status, or JOB_KILLED
} Job;

enum { JOB_KILLED = -1 };

// Marks the moment from which a file that changes cannot be trusted. Call it before all else.
void jobs_begin(void);

Job *job_new(Workspace *workspace, GError **error);
// Ends the process, if there is one. The folder stays.
void job_free(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)

// Where a virtual path is in the job's folder. Other paths are as they are.
char *job_path(const Job *job, const char *path);
// Makes `file` appear under a virtual path.
bool job_provide(const Job *job, const char *path, const char *file, GError **error);

bool job_open_channel(Job *job, GError **error);
void job_close_channel(Job *job);
bool job_start(Job *job, const char *const *argv, char **env, GError **error);
// Asks the checkpoint at the other end of `connection` to run the job. Takes the connection.
bool job_resume(Job *job, int connection);

// Whether the job has ended; if so, it now has its status. SIGCHLD or input on the connection
// tells when to ask.
bool job_poll(Job *job);
void job_wait(Job *job);
void job_kill(Job *job);

// What it printed to STEP_STDOUT or STEP_STDERR.
GBytes *job_messages(const Job *job, const char *name);
