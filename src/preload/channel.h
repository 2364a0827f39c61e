// What gpumake shares with the library that it preloads into each step: one block of memory that
// carries the step's settings one way and a record of everything the step looked at the other.
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>

// Holds the path of the channel.
#define CHANNEL_VARIABLE "GPUMAKE_STEP_CHANNEL"

// A file whose name starts with this is in the step's own folder, whatever its path says. Commands
// and outputs thus carry the same temporary names on every run. It has the form of nvcc's names.
#define VIRTUAL_NAME "tmpxft_00000000_00000000"
#define VIRTUAL_FOLDER "/tmp"
#define VIRTUAL_PATH VIRTUAL_FOLDER "/" VIRTUAL_NAME

// Files in the step's folder. Records name them with STEP_FILE in place of that folder.
#define STEP_FILE VIRTUAL_PATH "/"
#define STEP_STDOUT ".stdout"
#define STEP_STDERR ".stderr"
#define STEP_SOURCE ".source"

// A checkpoint is a socket; beside it, a file with this suffix gives the bytes that it holds.
#define HELD_SUFFIX ".held"
// A spare is a fork of a checkpoint that waits to become one step. Its name starts with the mark,
// and so does the request for one, which goes on with the bytes that it may copy. Once it has, it
// makes a file with the suffix, and belongs to the compile that removes that.
#define READY_SUFFIX ".ready"
#define SPARE_MARK '+'

// A name that stands in for a source's own while a checkpoint may still be shared starts with this.
#define STAND_IN "GpumakeStandIn"

// Given this option, clang's driver lists its commands instead of running them. Each starts with
// LISTED_COMMAND, and each word ends with LISTED_WORD_END. Temporary files are below VIRTUAL_PATH.
#define LIST_OPTION "--gpumake-list-steps"
#define LISTED_COMMAND "\036"
#define LISTED_WORD_END "\037"

// clang looks for this file, with an offset after the name, when it is there in a padded source.
#define CLANG_STOP VIRTUAL_PATH ".stop"
// To clang, a file of this name in any folder is the padded source.
#define CLANG_STAND_IN STAND_IN ".hip"

enum {
    CHANNEL_SIZE = 64 << 20,
    STAND_IN_LENGTH = 1000,
    STAND_IN_COUNT = 4,
    STAND_IN_PATH = 1,
    STAND_IN_MARKED = 2, // the name in line markers
    STAND_IN_CWD = 3,
    LENT_NAME_SIZE = 32,
    STOP_LIMIT = 128,
    CHECKPOINT_NAME_SIZE = 40,
    CHECKPOINT_IDLE_SECONDS = 600,
};

// Changes whenever the file's contents do.
typedef struct {
    uint64_t device, inode, size;
    int64_t modified, changed; // nanoseconds
} Stamp;

static inline Stamp stamp_of(const struct stat *info) {
    return (Stamp){info->st_dev, info->st_ino, info->st_size,
                   info->st_mtim.tv_sec * 1000000000LL + info->st_mtim.tv_nsec,
                   info->st_ctim.tv_sec * 1000000000LL + info->st_ctim.tv_nsec};
}

// Whether the file was last changed before `time`, on a file system that counts in seconds too.
static inline bool stamp_is_before(const Stamp *stamp, int64_t time) {
    return stamp->changed + (stamp->changed % 1000000000 ? 0 : 2000000000) < time;
}

typedef enum {
    RECORD_READ,     // a regular file was opened; has a stamp
    RECORD_SPECIAL,  // a device, pipe or socket was opened
    RECORD_MISSING,  // a path was looked for in vain
    RECORD_EXISTS,   // a path was found but not opened
    RECORD_WRITE,    // a file was opened for writing, or renamed to this
    RECORD_LIST,     // a folder was listed
    RECORD_LINK,     // a symbolic link was read
    RECORD_RESOLVE,  // a path, a newline, and what its links resolved to
    RECORD_VARIABLE, // an environment variable was read
    RECORD_RUN,      // a program started under this path
    RECORD_SCRIPT,   // an interpreter started, which sees the whole environment
    RECORD_CWD,
    RECORD_CLOCK,
    RECORD_PID,
    RECORD_TERMINAL,
    RECORD_SETTING, // NAME=VALUE, as it was when a job that may leave checkpoints started
    RECORD_LOST,    // something could not be written
} RecordKind;

typedef struct {
    uint32_t size; // with the text and padding
    uint16_t kind;
    bool recent; // the file changed after the compile began
    Stamp stamp;
    char text[];
} Record;

typedef enum { RESUME_NONE, RESUME_FRONT_END, RESUME_PREPROCESSOR, RESUME_CLANG } ResumeKind;

// A place in the input at which to leave a checkpoint.
typedef struct {
    uint64_t offset;
    uint32_t line; // preprocessor: the source line that starts at `offset`
    char name[CHECKPOINT_NAME_SIZE];
    bool left; // set by the step
} Stop;

typedef struct {
    ResumeKind kind;
    char input[PATH_MAX];  // as the tool names it
    char output[PATH_MAX]; // not for a front end
    char proof[64];        // preprocessor: a path that only the end of this source looks for
    // Front end: stand-ins are looked for in memory at one offset, and become `names` at another.
    uint64_t search_at, rename_at;
    char names[STAND_IN_COUNT][STAND_IN_LENGTH];
    char sockets[PATH_MAX]; // the folder of checkpoints
    int64_t room;           // bytes that new checkpoints may hold
    uint32_t stop_count;
    Stop stops[STOP_LIMIT];
    // Set by the step.
    bool resumed, proved;
    uint64_t renamed_early_at; // a header needed the names soon after this offset
} Resume;

typedef struct {
    char folder[PATH_MAX];
    char cwd[PATH_MAX];
    char claimed_cwd[PATH_MAX]; // on a worker, which has lent files: what getcwd() gives
    int64_t began;              // nanoseconds; files changed since then cannot be trusted
    int32_t pid;                // what getpid() gives, unless 0
    bool terminal;              // whether standard error should look like one
    bool unrepeatable;          // it has seen something that a later compile would not
    Resume resume;
    _Atomic uint64_t used; // bytes of records; past CHANNEL_ROOM, some were lost
    _Alignas(8) char records[];
} Channel;

#define CHANNEL_ROOM (CHANNEL_SIZE - sizeof(Channel))

// Room for a record with this much text, or NULL. It counts once its `size` is set.
static inline Record *channel_reserve(Channel *channel, size_t length, uint32_t *size) {
    *size = (sizeof(Record) + length + 1 + 7) & ~(size_t)7;
    uint64_t offset = atomic_fetch_add(&channel->used, *size);
    return offset + *size > CHANNEL_ROOM ? NULL : (Record *)(channel->records + offset);
}

typedef struct {
    char text[CHECKPOINT_NAME_SIZE];
} CheckpointName;

static inline CheckpointName spare_name(const char *checkpoint) {
    CheckpointName name;
    snprintf(name.text, sizeof name.text, "%c%.*s", SPARE_MARK, CHECKPOINT_NAME_SIZE - 2,
             checkpoint + 1);
    return name;
}

// Writes stand-in number `index` in STAND_IN_LENGTH + 1 bytes.
static inline void stand_in_name(int index, char *name) {
    static const char start[] = "/" STAND_IN;
    int length = sizeof start - 1;
    for (int i = 0; i < STAND_IN_LENGTH; i++)
        name[i] = (char)(i < length ? start[i] : '0' + index);
    name[STAND_IN_LENGTH] = '\0';
}

// The file in a step's folder that stands for a lent path, or says that nothing is there.
static inline void lent_name(const char *path, size_t length, bool missing, char *name) {
    unsigned long long hash = 0xcbf29ce484222325; // FNV-1a
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)path[i]) * 0x100000001b3;
    snprintf(name, LENT_NAME_SIZE, ".%s-%016llx", missing ? "none" : "lent", hash);
}
