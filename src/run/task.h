// The state of a plan while it runs, and the life of one of its steps.
#pragma once

#include <jansson.h>

#include "exec/observe.h"
#include "plan/plan.h"
#include "remote/distcc.h"
#include "warm/warm.h"

// An artifact's bytes.
typedef struct {
    char *path;    // NULL until they are there
    Digest digest; // what keys are made from
    Digest exact;  // differs from that only for a builtin's output that has an essence
} File;

typedef enum { TASK_WAITING, TASK_READY, TASK_RUNNING, TASK_DONE, TASK_FAILED } TaskState;

typedef struct {
    const Step *planned;
    const Step *step; // that, or its eager form
    TaskState state;
    double rank;    // seconds of work that wait for it, its own included
    bool guessing;  // an input is a guess, or was made from one
    GArray *inputs; // of Digest: the exact ones that it was given
    Digest key;
    FactContext context;
    Job *job;
    Warm *warm;
    guint attempt;
    Errand errand; // on a worker, a step needs no slot
    int status;
    Observation seen; // of a run; of a reused step, its messages and facts alone
    bool unsaved;     // it ran, and its result can be stored
    const char *how;  // "ran", "resumed", "worker", "reused" or "gpumake"; NULL until it ends
    char *why;
    gint64 started, ended; // microseconds
} Task;

typedef struct {
    const Plan *plan;
    FactContext context;
    Workspace *workspace;
    File *files;     // by artifact
    File *guesses;   // by artifact
    Task *tasks;     // by step
    json_t *history; // the steps of the last report for this output, by task_name()
} Run;

// A function here that fails has met something that only the plain compiler can be trusted with.

// What a task would be given for an artifact now: the real thing, a guess, or NULL.
const File *run_file(const Run *run, const Artifact *artifact);

// Takes a waiting task whose inputs are there to TASK_DONE if that needs no process, or else to
// TASK_READY.
bool task_prepare(Run *run, Task *task, GError **error);
bool task_start(Run *run, Task *task, GError **error);
// For a task whose job has ended. It may be started again at once, and so be running still,
// or be ready for its next job, here or on a worker.
bool task_finish(Run *run, Task *task, GError **error);
void task_save(const Run *run, Task *task);
// Ends its job and forgets its results.
void task_reset(Run *run, Task *task);

// history.c

void history_load(Run *run);
// Keeps the guessable artifacts for the next compile.
void history_save_guesses(const Run *run);
// The step's entry in the last report, or NULL.
const json_t *history_of(const Run *run, const Step *step);
// Whether the step's eager form went wrong last time, or of late for other sources in its folder.
bool history_says_wait(const Run *run, const Step *step);
void history_note_wrong_assumption(const Step *step);
// Why a step that the store had nothing for must run.
char *history_what_changed(const Run *run, const Task *task);
// The "steps" of a report.
json_t *history_describe(const Run *run);
