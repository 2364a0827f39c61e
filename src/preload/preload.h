// The preloaded library's own declarations. It lives inside the vendors' tools, so it uses libc
// alone, and allocates nothing in the calls that an allocator makes while it starts.
#pragma once

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>

#include "preload/channel.h"

// Defines a function under a libc name. The C name differs, so that libc's headers, with their
// own attributes and redirections, stay out of the way.
#define HOOK(type, name, ...)                                                                      \
    __attribute__((visibility("default"))) type hook_##name(__VA_ARGS__) __asm__(#name);           \
    type hook_##name(__VA_ARGS__)

// Gives a hook one more of libc's names for the same call.
#define ALSO(name, other)                                                                          \
    __attribute__((visibility("default"),                                                          \
                   alias(#name))) extern __typeof__(hook_##name) hook_##other __asm__(#other)

// Declares `next`, libc's own version of the hook.
#define NEXT(name)                                                                                 \
    static __typeof__(hook_##name) *next;                                                          \
    if (!next)                                                                                     \
    next = (__typeof__(next))dlsym(RTLD_NEXT, #name)

// record.c

// NULL in a process that is not a step.
Channel *channel(void);
// Moves to another step's channel, taking along the first `used` bytes of records.
bool channel_switch(const char *path, uint64_t used);
void record(RecordKind kind, const char *text);
// `path` is relative to the folder `at`; `info` is needed for RECORD_READ.
void record_path(RecordKind kind, int at, const char *path, const struct stat *info);
void record_libraries(void);
void note_folder_changed(void);
bool is_script(void);
const char *last_part(const char *path);
bool same_file(const char *a, const char *b);
const char *variable(const char *name);
// Where a path really is: itself, or a file in the step's folder, whose path is put in `buffer`.
const char *real_location(const char *path, char buffer[PATH_MAX]);
// Opens a file without leaving a record.
int open_quietly(const char *path, int flags);
int open_in_step(const char *name, int flags);
const char *in_step(const char *name, char buffer[PATH_MAX]);
// Opens an open file for reading, with a position of its own.
int reopen(int fd);
// Appends the first `length` bytes of one file to another.
bool copy_start(int from, int to, off_t length);
// The number after `label` in a file under /proc, or 0.
long proc_number(const char *path, const char *label);
void write_text(int at, const char *path, int flags, const char *text);

// listener.c

typedef struct {
    int folder, fd;
    CheckpointName name;
    ino_t inode; // of the socket; 0 unless the name was had
} Listener;

// A request is the path of a new step's channel, or asks for a spare.
enum { REQUEST_SIZE = 64 };

// The first process to bind a name owns it. Close the listener either way.
bool listener_claim(Listener *listener, const char *name);
// Writes one of the files beside the socket.
void listener_publish(const Listener *listener, const char *suffix, long kilobytes);
// Returns the connection that the next request came on. Ends the process if none is to come.
int listener_await(const Listener *listener, char request[REQUEST_SIZE]);
void listener_withdraw(const Listener *listener);
void listener_close(const Listener *listener);

// checkpoint.c

// Leaves a stopped copy of this process if `stop` is still free. Returns false at once; each later
// compile that resumes the copy gets a process in which it returns true. `keep` stays open there.
bool checkpoint(Stop *stop, int keep);
// Tells the compile that resumed this process how it ended.
void report_exit(int status);
// Ends a resumed process without a report, so that the step is run again from its start.
_Noreturn void give_up(void);

// memory.c

// Visits each range that is private and writable.
void memory_visit(void (*visit)(char *start, const char *end));
// Gives a fork its own copy of up to `bytes` of them, working only while a core is idle.
void memory_copy_when_idle(long bytes);

// front_end.c, preprocessor.c: each returns NULL, or does nothing, for other tools and files.

FILE *front_end_open(const char *path, const char *mode);
bool front_end_hides_names(void);
// May rewrite the text that `path` points to, if that is a stand-in.
void front_end_path(const char *path);
const char *preprocessor_path(const char *path, char buffer[PATH_MAX]);
void preprocessor_opened(const char *path, int fd);
void preprocessor_output(const char *path, FILE *stream);

// clang.c, clang_driver.c: the same.

bool clang_reads_padded(const char *path);
void clang_opened(const char *path, int fd);
void clang_driver_start(const char *name, char **argv);

// loan.c
const char *lent_path(const char *path, char buffer[PATH_MAX]);

// write_hooks.c
void check_open_streams(void);
