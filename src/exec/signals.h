// Holding back the signals that end a process until it has cleaned up.
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

typedef struct {
    int fd; // readable when a child has ended or a signal is held
    sigset_t before;
    int caught; // the signal that is being held back, or 0
} Signals;

// Also keeps a file size limit or a closed pipe from killing the process.
bool signals_hold(Signals *signals);
// Reads what has arrived, and tells whether the process has been asked to end.
bool signals_interrupted(Signals *signals);
// Lets them through again, so the process ends here if it has been asked to.
void signals_release(Signals *signals);
