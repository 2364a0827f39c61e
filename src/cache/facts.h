// Facts: everything outside its command that a result depended on. A cached result is used only
// while all its facts still hold.
#pragma once

#include "cache/places.h"

typedef enum {
    FACT_FILE = 1,    // a file's contents
    FACT_MISSING,     // nothing is at a path
    FACT_TYPE,        // whether a path is a folder, a program or another file
    FACT_LIST,        // the names in a folder
    FACT_LINK,        // where a symbolic link points, if it is one
    FACT_SAME,        // two paths, on two lines, lead to one file
    FACT_VARIABLE,    // an environment variable
    FACT_ENVIRONMENT, // all of them, but for those that differ from shell to shell
    FACT_PROGRAM,     // which program PATH gives for a name
    FACT_CWD,
    FACT_CPU,
    FACT_TERMINAL,   // whether messages go to one
    FACT_SEED,       // FactContext.seed
    FACT_EXACT,      // FactContext.exact
    FACT_PLACE,      // where a place, named by its digit, is; only with FactContext.places
    FACT_DATE,       // a file's size, and its date to the second
    FACT_COPIES,     // which of some paths, one on each line, lead to one file
    FACT_COPY_DATES, // that, and which have the same date
    FACT_KINDS
} FactKind;

// What facts are checked against, besides the file system.
typedef struct {
    char **env;
    Digest seed;          // what stands in for chance: it differs between outputs
    Digest exact;         // a step's inputs, with what its key leaves out of them
    const Places *places; // if set, the names and values of facts have these hidden
} FactContext;

typedef struct Facts Facts;

Facts *facts_new(void);
void facts_free(Facts *facts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Facts, facts_free)

// Adds a fact with the value that it has now.
void facts_observe(Facts *facts, const FactContext *context, FactKind kind, const char *name);
void facts_add(Facts *facts, FactKind kind, const char *name, const Digest *value);
bool facts_have(const Facts *facts, FactKind kind, const char *name);
// Adds a step's stored facts to those of its whole compile.
void facts_merge(Facts *facts, GBytes *stored);
// The stored form, or NULL if one fact was given two values. It has the paths of each folder
// together, which are then quicker to check.
GBytes *facts_store(const Facts *facts);

// Whether all hold. If not, `why` (which may be NULL) receives the first that does not, in words.
bool facts_hold(GBytes *stored, const FactContext *context, char **why);

// The same facts with the values that they have now; NULL if there can be no such values.
GBytes *facts_renew(GBytes *stored, const FactContext *context);
// The same facts as they are written in a context with other places; NULL if they cannot be.
GBytes *facts_move(GBytes *stored, const FactContext *from, const FactContext *to);

typedef struct {
    const char *at, *end;
    FactKind kind;
    const char *name;
    Digest value;
} FactCursor;

FactCursor facts_cursor(GBytes *stored);
// False at the end, or before it if the rest is malformed.
bool facts_next(FactCursor *cursor);

// The value that a fact has now.
Digest fact_value(const FactContext *context, FactKind kind, const char *name);
