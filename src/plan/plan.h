// A compile as a graph: steps, in the order that the compiler would run them, joined by files.
// Nothing here is particular to a vendor.
#pragma once

#include "base/digest.h"
#include "base/strings.h"
#include "preload/channel.h"

typedef struct Step Step;

typedef struct {
    guint index; // in the plan
    char *name;  // as the compiler lists it
    Step *producer;
    char *destination; // the user's file, or NULL for a temporary one
    char *heading;     // of a dependency file: text before its contents, which is in no key
    bool in_place;     // the tools use the destination itself, as their output may name it
    bool linked;       // one of the plan's final commands reads it
    bool unread;       // no step ever needs it
    bool guessable;    // most edits leave it alone, so the last compile's copy is worth trying
} Artifact;

// An artifact under the path that one step knows it by: a virtual one, unless it is in place.
typedef struct {
    Artifact *artifact;
    char *path;
} Port;

typedef struct {
    const char *const *inputs, *const *outputs; // real paths, in the order of the ports
    // If set, later steps are keyed on this in place of the outputs' bytes.
    bool has_essence;
    Digest essence;
} BuiltinFiles;

// A step that gpumake does itself. Its failure hands the command to the plain compiler.
typedef bool Builtin(const Step *step, BuiltinFiles *files, GError **error);

typedef struct {
    const char *name;
    double seconds; // a typical time, for ordering steps that have not been timed
    Builtin *builtin;
    ResumeKind resume;
    bool uncached;      // its output costs more to store than to make
    bool ignores_clock; // it reads the date, but none of its output shows it
    bool shows_dates;   // its output may hold the date and size of a file that it does not read
    bool sets_id;  // its words only tell the object from others, and depend on the checkout's path
    bool uses_pid; // its output may hold its process id, to be unique
    bool silent;   // its messages would differ from the compiler's, which must run if it has any
} Tool;

struct Step {
    const Tool *tool;
    char *label;
    Strings *argv;
    GArray *inputs, *outputs; // of Port
    char *source;             // the user's source that it works for
    guint source_number;      // which of the command's sources that is
    bool reads_source;
    Strings *renames;   // pairs: a file name in this step, and the compiler's own name for it
    bool literal;       // it runs just as the compiler would run it, so it may write other files
    bool auxiliary;     // the compiler has no such step, so its failure is not the user's
    bool precompilable; // its first input is C++ for GCC that starts with expanded headers
    bool named_later;   // a later step puts the source's name into its object, if that lacks it
    // A form of this step that need not wait for its input `assumed`, because it makes its own
    // copy as its last output. Its work stands only if the two copies turn out equal.
    Step *eager;
    Artifact *assumed;
};

typedef struct {
    GPtrArray *steps, *artifacts;
    char **env;           // of the steps
    GString *warnings;    // the compiler's own, which come before those of its steps
    Strings *commands;    // shell commands to run after the steps, with virtual paths in them
    char *output;         // the command's main output
    bool fails_plainly;   // the compiler's messages after an error cannot be told from the steps'
    const char *compiler; // its path; set by the launcher
} Plan;

// Runs a compiler that only lists its steps, and gives what it printed on standard error, with
// VIRTUAL_FOLDER for its temporary folder. A `repeatable` answer may come from the cache.
typedef char *Ask(const char *const *argv, bool repeatable, GError **error);

// Returns NULL with the reason, or with PLAN_NOT_A_COMPILE for a link or a query.
typedef Plan *Planner(const char *const *argv, Ask *ask, GError **error);

#define PLAN_NOT_A_COMPILE g_quark_from_static_string("gpumake-not-a-compile")

Plan *plan_new(void);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

// A step that is in no plan yet.
Step *step_new(const Tool *tool, const char *label, const char *const *argv);
void step_free(Step *step);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Step, step_free)

// The plan takes the step.
Step *plan_add_step(Plan *plan, Step *step);
Artifact *plan_add_artifact(Plan *plan, const char *name);
// The latest with this name, or NULL.
Artifact *plan_find_artifact(const Plan *plan, const char *name);

void step_add_input(Step *step, Artifact *artifact, const char *path);
// The first step to have an artifact as its output is its producer.
void step_add_output(Step *step, Artifact *artifact, const char *path);
// The word after `flag` in the step's command, or NULL.
const char *step_option(const Step *step, const char *flag);

static inline Port *port_at(const GArray *ports, guint index) {
    return &g_array_index(ports, Port, index);
}

// Whether the artifact outlives the steps.
static inline bool artifact_is_result(const Artifact *artifact) {
    return artifact->destination || artifact->linked;
}
