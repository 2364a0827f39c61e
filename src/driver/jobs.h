// Running the commands of `gpumake cc`, and the folder for what they make on the way.
#pragma once

#include "driver/command.h"

typedef struct {
    char *path; // NULL until a file is asked for
    int lock;
    int count;
} Workspace;

// A new path in the workspace that ends in `name`, or NULL. The same command gets the same paths,
// so that a compile into one of them can come from the cache.
char *workspace_file(Workspace *workspace, const Command *command, const char *name,
                     GError **error);
void workspace_close(Workspace *workspace);

typedef struct {
    Strings *words;
    bool accelerated; // for the launcher
} Job;

// A list of Job, which owns the words given to jobs_add().
GPtrArray *jobs_new(void);
void jobs_add(GPtrArray *jobs, Strings *words, bool accelerated);

// Runs them side by side, or with -### only prints them. Returns the status of the first to fail.
int jobs_run(const GPtrArray *jobs, const Command *command);
int job_run(Strings *words, bool accelerated, const Command *command);
