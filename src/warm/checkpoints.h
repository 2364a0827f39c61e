// The cache's background processes. Each listens on a socket in one folder, named by its key.
#pragma once

#include <sys/types.h>

#include "base/digest.h"
#include "base/strings.h"
#include "preload/channel.h"

CheckpointName checkpoint_name(const Digest *key);

// The folder; NULL if background processes are turned off or cannot be had.
const char *checkpoints_folder(void);

// The names that are there now.
Strings *checkpoints_list(void);
// A connection to the checkpoint, or -1. One that has died is forgotten.
int checkpoint_connect(const char *name);
// The same for its spare, if that is ready. The caller must then use it.
int checkpoint_take_spare(const char *name);
// The process at the other end; 0 if it is in another container.
pid_t checkpoint_process(int connection);
bool checkpoint_is_alive(const char *name);
// Takes a name for this process, so that it is counted and stopped like a checkpoint. False if a
// live process has the name.
bool checkpoint_claim(const char *name, guint64 bytes);
// The memory that it last said it holds.
guint64 checkpoint_held(const char *name);
void checkpoint_touch(const char *name);
void checkpoint_end(const char *name);
void spares_end(void);
// Forgets a name without ending its process.
void checkpoint_forget(const char *name);

// Ends spares, then the least recently used, until `wanted` more bytes fit in the budget, if they
// can. Returns the bytes that are free.
gint64 checkpoints_make_room(guint64 wanted);

typedef struct {
    guint count;
    guint64 bytes;
} CheckpointUse;

CheckpointUse checkpoints_use(void);
// Ends them all, and waits for that. Returns how many there were.
guint checkpoints_stop(void);
