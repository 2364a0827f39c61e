// What this process may use of the machine, with the limits of its control groups.
#pragma once

#include <glib.h>
#include <sys/types.h>

int machine_cores(void);
guint64 machine_available_memory(void);
// The bytes that a process has in memory, files aside; 0 if it is gone.
gint64 machine_process_memory(pid_t pid);
