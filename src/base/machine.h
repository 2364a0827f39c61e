// What this process may use of the machine, with the limits of its control groups.
#pragma once

#include <glib.h>

int machine_cores(void);
guint64 machine_available_memory(void);
