// distcc chooses among its hosts before it waits for a slot. So the steps that wait behind a
// stalled worker would be sent to it all the same, and time out one after another.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

// Tells every compile that uses this cache that a worker has timed out.
void stall_announce(void);
// Whether one has, after this real time in microseconds.
bool stall_since(gint64 time);
// Kills this child if a stall is announced before it has settled into a slot.
void stall_watch(pid_t distcc, gint64 started);
