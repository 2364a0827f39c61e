// What the files of src/warm share.
#pragma once

#include "base/scan.h"
#include "plan/line_marker.h"
#include "warm/checkpoints.h"
#include "warm/warm.h"

// A compiler's memory, roughly, after so many bytes of preprocessed input.
enum { BASE_MEMORY = 100 << 20, MEMORY_PER_BYTE = 45 };

// A place in an input that others may reach in the same state.
typedef struct {
    guint64 offset;
    guint32 line;
    bool top; // it is between two of the source's own #include lines, or after them
    Digest key;
} Boundary;

// What the memo says of a boundary, by its key.
enum { BOUNDARY_NEW, BOUNDARY_SEEN, BOUNDARY_LAST_SHARED };

// How far a source has shown that a method can be trusted with it.
typedef enum { TRUST_SHARED, TRUST_OWN, TRUST_NONE } Trust;

typedef struct {
    // Sets the job up, and its `argv` if that differs. False, with nothing changed, if it does not
    // apply.
    bool (*prepare)(Warm *warm);
    // Completes the outputs and messages. False if they might differ from those of an ordinary run.
    bool (*complete)(Warm *warm, Observation *observation);
    Trust weakest; // the last that it can still work with
} Method;

extern const Method front_end_method, preprocessor_method, pch_method, clang_method;

struct Warm {
    const Method *method;
    Job *job;
    const Step *step;
    const FactContext *context;
    Workspace *workspace;
    Trust trust;
    bool keeps_lines;    // a front end's input must keep its count of lines
    guint dropped_lines; // of the opening comment, which the copy of clang's source lacks
    bool dropped_mark;   // so does the byte order mark, which clang counts in columns
    bool proving;        // the input is the proof's sample
    Strings *argv;
    Facts *facts;       // what the method itself read
    GArray *boundaries; // in order
    Strings *involved;  // the checkpoints that this run uses or may leave
    int resumed_at;     // index into `boundaries`, or -1
    int seen_at;        // the deepest that an earlier run passed
    char *gain;
};

// warm.c
Warm *warm_new(const Method *method, Job *job, const Step *step, const FactContext *context,
               Workspace *workspace);
bool warm_launch(Warm *warm, GError **error);

// boundaries.c

// A hasher that has all that a resumed process inherits from its checkpoint, besides its input.
Hasher checkpoint_hasher(const Warm *warm);
// Connects to the deepest checkpoint that there is, or returns -1.
int boundaries_connect(Warm *warm);
// Asks the job to leave the checkpoints that are likely to be used.
void boundaries_choose_stops(Warm *warm);
// Ends those that a preprocessor left and that are unlikely to be used.
void boundaries_thin_out(const Warm *warm);

// proof.c

// Starts the key of a verdict with the tool and gpumake. False if the tool is a script.
bool proof_hasher(const Warm *warm, Hasher *hasher);
// Whether this tool, with these flags, gives another source's result after a checkpoint.
// Sets `keeps_lines` if it does so only then.
bool sharing_is_proved(Warm *warm);

// front_end.c: the flags whose values name the source.
extern const char *const source_name_flags[];

// front_end_input.c: writes what the tool will read, and adds its boundaries. `first` has been
// read.
bool front_end_write_input(Warm *warm, Scan *scan, const LineMarker *first, const char *path);

// clang_source.c: writes the copy of the source that clang reads, and adds its boundaries.
bool clang_write_source(Warm *warm, const char *text, const Digest *digest);
// In clang's messages, if that copy did not have the source's line numbers.
extern const char CLANG_MISCOUNTED[];

// clang_names.c

// Puts stand-ins for the names of the source and the object in the command, if that is safe.
bool clang_hide_names(Warm *warm);
// Puts the real ones in the messages and the dependency file. False if they went anywhere else.
bool clang_restore_names(const Warm *warm, Observation *observation);

// clang_dependencies.c: clang's dependency file for the target STAND_IN and the source
// CLANG_STAND_IN, as it would be for these; or NULL.
char *clang_rename_dependencies(const char *text, const char *target, const char *name);

// clang_proof.c: whether the source's name goes only into the names of an object's symbols.
bool clang_naming_is_proved(const Warm *warm);

// pch_cuts.c

// Adds the places at which generated host source can be cut into a header and the rest.
// `search` stands for the include folders, which count only after an #include.
void pch_find_cuts(Span source, Hasher hasher, const Digest *search, GArray *boundaries);
void pch_write_header(Span source, guint64 cut, FILE *out);
void pch_write_rest(Span source, guint64 cut, const char *header_path, FILE *out);

// pch_build.c

#define PCH_HEADER VIRTUAL_PATH ".pch.h"
// Starts a background process that precompiles `header` and stores it under `key`. One that is
// `urgent` takes a slot like any step; another runs only when a core is idle.
void pch_start_build(const Warm *warm, const Digest *key, const char *header, bool urgent);
// The stored file, once it has been checked; else NULL. What it was made from is added to `facts`.
char *pch_find(const Digest *key, const FactContext *context, Facts *facts);
