// A step as it travels to a worker. It is a cache entry whose files are the step's inputs, and the
// answer is one whose files are its outputs.
#pragma once

#include "base/strings.h"
#include "cache/entry.h"
#include "cache/places.h"
#include "exec/job.h"

#define WORKER_NAME "gpumake-worker"

typedef struct {
    GStrv argv; // the tool's name is without its folder
    GStrv env;
    GStrv inputs, outputs, unread; // virtual paths
    char *cwd, *real_cwd;
    char *identity; // see tool_identity()
    gint32 pid;
    gboolean terminal, ignores_clock;
    GVariant *loan;
} Bundle;

void bundle_clear(Bundle *bundle);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bundle, bundle_clear)

Digest bundle_key(void);
Digest answer_key(void);

GBytes *bundle_pack(const Bundle *bundle);
// Any bytes give some bundle.
Bundle bundle_unpack(GBytes *bytes);

// Writes a request or an answer, with the job's files at these virtual paths.
bool bundle_write(int fd, Digest key, const EntryHead *head, const Job *job, char **paths);

// Whether a worker may run this: a known tool, on its own files alone.
bool bundle_check(const Bundle *bundle, GError **error);
// Whether a worker takes this "NAME=value" from the client.
bool bundle_carries(const char *variable);

// Equal on two machines that have the same program and the same C library. NULL if unreadable.
char *tool_identity(const char *program);
// The places by which the facts of a worker's run are told.
Places tool_places(const char *program, const char *cwd);
