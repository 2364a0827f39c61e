// Translating files and trees: what is read, what is written, and on which core.
#pragma once

#include "base/strings.h"
#include "hipify/translate.h"

typedef struct {
    const Dictionary *dictionary;
    const char *output; // a file or a folder
    bool in_place;
    bool to_stdout;
    bool diff;
    bool name_lines;
    bool hip_paths; // cuda/CUDAStream.h becomes hip/HIPStream.h
    const char *const *include;
    const char *const *exclude;
} Porting;

typedef struct {
    char *input;  // NULL for standard input
    char *output; // NULL if no file is written
    bool is_source;
    char *link_target;   // not NULL: the output is a symbolic link
    GHashTable *renamed; // the endings of paths in its tree that change; may be NULL

    Translation translation; // without its text
    bool changed;
    GString *diff;
    GError *error;
} Job;

GPtrArray *porting_jobs_new(void);
Job *porting_jobs_add(GPtrArray *jobs, const char *input, const char *output);

// Adds a job for each file below the folder. Fails before anything is written if two collide.
bool porting_jobs_add_tree(GPtrArray *jobs, const Porting *porting, const char *folder,
                           GError **error);

// What an include of a file in the job's tree becomes, or NULL if it stays.
char *tree_rename_include(const Job *job, const Porting *porting, const char *name);

void porting_jobs_run(GPtrArray *jobs, const Porting *porting);

// Appends a unified diff, if there is a difference.
void diff_append(GString *diff, const char *name, const char *bytes, size_t length,
                 const Translation *translation);
