// Running a program to its end and collecting what it prints.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    int status; // the exit status, or 128 plus the signal that ended it
    bool timed_out;
    GString *out;
    GString *err;
} ProcessResult;

// Runs argv (searched on PATH) with no input. `env` NULL inherits the environment; `timeout_ms` 0
// waits for ever. Returns false only if the program could not start.
bool process_capture(const char *const *argv, const char *const *env, int timeout_ms,
                     ProcessResult *result, GError **error);

void process_result_clear(ProcessResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProcessResult, process_result_clear)

// A status from waitpid() as a shell reports it.
int process_exit_code(int wait_status);
