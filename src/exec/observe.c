#include "exec/observe.h"

#include <unistd.h>

#include "base/files.h"
#include "base/paths.h"
#include "cache/copies.h"
#include "cache/memo.h"

// Set for each job, or covered by other facts.
static const char *const own_variables[] = {
    "PATH", "TMPDIR", "MAKEFLAGS", "LD_PRELOAD", CHANNEL_VARIABLE, "CCACHE_DISABLE", NULL};
const char *const unwatched_variables[] = {
    "LD_LIBRARY_PATH", "LD_PRELOAD", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES", NULL};
// These change only how messages look.
static const char *const message_variables[] = {"TERM",       "COLORTERM", "COLUMNS",
                                                "GCC_COLORS", "GCC_URLS",  "TERM_URLS",
                                                "NOCOLOR",    "NO_COLOR",  NULL};
static const char *const harmless_devices[] = {"/dev/null", "/dev/urandom", "/dev/random",
                                               "/dev/tty",  "/dev/zero",    NULL};

typedef struct {
    const Job *job;
    const Step *step;
    const FactContext *context;
    Facts *facts;
    GHashTable *written; // paths
    GHashTable *done;    // records, by kind and text
    GHashTable *folders; // path, to 1 + whether it exists
    Copies *copies;
    Strings *settings; // the environment that the process really has, if it was resumed
    bool has_messages, read_source;
    Observation *result;
} Observer;

static void doubt(Observer *observer, const char *subject, const char *reason) {
    if (!observer->result->doubt)
        observer->result->doubt = g_strconcat(subject, reason, NULL);
}

static void note(Observer *observer, FactKind kind, const char *name) {
    facts_observe(observer->facts, observer->context, kind, name);
}

// Inputs that are in the user's folders are in the step's key already.
static bool is_about_port(const Step *step, const Record *record) {
    for (guint i = 0; i < step->inputs->len; i++) {
        const Port *port = port_at(step->inputs, i);
        g_autofree char *path =
            port->artifact->in_place ? g_strndup(record->text, strcspn(record->text, "\n")) : NULL;
        if (path && path_is_same_file(port->path, path))
            return true;
    }
    return false;
}

static bool folder_exists(Observer *observer, const char *path) {
    int known = GPOINTER_TO_INT(g_hash_table_lookup(observer->folders, path));
    if (!known) {
        known = 1 + (access(path, F_OK) == 0);
        g_hash_table_insert(observer->folders, g_strdup(path), GINT_TO_POINTER(known));
    }
    return known == 2;
}

// One missing folder stands for all the files that were looked for in it.
static void note_missing(Observer *observer, const char *path) {
    g_autofree char *top = g_strdup(path);
    for (char *slash; (slash = strrchr(top, '/')) && slash > top;) {
        *slash = '\0';
        if (folder_exists(observer, top)) {
            *slash = '/';
            break;
        }
    }
    facts_add(observer->facts, FACT_MISSING, top, &(Digest){0});
}

// A library of the same name could appear earlier on the search path.
static void note_library(Observer *observer, const char *path) {
    const char *folders = g_environ_getenv(observer->context->env, "LD_LIBRARY_PATH");
    g_autofree char *name = g_path_get_basename(path);
    if (!folders || !g_str_has_prefix(name, "lib") || !strstr(name, ".so"))
        return;
    g_auto(GStrv) list = g_strsplit(folders, ":", -1);
    for (char **folder = list; *folder; folder++) {
        g_autofree char *other = g_build_filename(*folder, name, NULL);
        if (access(other, F_OK) != 0)
            note_missing(observer, other);
    }
}

static void note_read(Observer *observer, const Record *record) {
    const char *path = record->text;
    observer->read_source |= g_strcmp0(path, observer->step->source) == 0;
    Digest digest;
    Stamp stamp;
    if (!memo_file_digest(path, &digest, &stamp) ||
        memcmp(&stamp, &record->stamp, sizeof stamp) != 0) {
        observer->result->outdated = true;
        doubt(observer, path, " changed during the compile");
    } else if (record->recent) {
        doubt(observer, path, " was saved during the compile, or is dated in the future");
    } else {
        facts_add(observer->facts, FACT_FILE, path, &digest);
        note_library(observer, path);
        if (observer->step->reads_source)
            copies_add(observer->copies, path, &digest, &stamp);
    }
}

// GCC opens a system header by its resolved path, so the way there is a fact of its own. One
// about the folder serves for all of its files.
static void note_resolved(Observer *observer, const char *pair) {
    g_auto(GStrv) paths = g_strsplit(pair, "\n", 2);
    char *ends[] = {strrchr(paths[0], '/'), paths[1] ? strrchr(paths[1], '/') : NULL};
    if (ends[0] > paths[0] && ends[1] && strcmp(ends[0], ends[1]) == 0) {
        *ends[0] = *ends[1] = '\0';
        g_autofree char *folders = g_strjoinv("\n", paths);
        if (facts_have(observer->facts, FACT_SAME, folders) ||
            path_is_same_file(paths[0], paths[1])) {
            note(observer, FACT_SAME, folders);
            return;
        }
    }
    note(observer, FACT_SAME, pair);
}

static void note_variable(Observer *observer, const char *name) {
    if (strcmp(name, "PWD") == 0) {
        note(observer, FACT_CWD, "");
    } else if (g_strv_contains(own_variables, name) ||
               (!observer->has_messages && g_strv_contains(message_variables, name))) {
        return;
    } else if (observer->job->channel->resume.resumed &&
               g_strcmp0(g_environ_getenv((char **)strings_vector(observer->settings), name),
                         g_environ_getenv(observer->context->env, name)) != 0) {
        observer->result->outdated = true;
        doubt(observer, name, " was different for the checkpoint");
    } else {
        note(observer, FACT_VARIABLE, name);
    }
}

static void note_run(Observer *observer, const char *path) {
    const char *search = g_environ_getenv(observer->context->env, "PATH");
    g_auto(GStrv) folders = g_strsplit(search ? search : "", ":", -1);
    g_autofree char *name = g_path_get_basename(path);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *there = g_strconcat(**folder ? *folder : ".", "/", name, NULL);
        if (strcmp(there, path) == 0)
            note(observer, FACT_PROGRAM, name);
    }
}

// These are observed only now, so they must be as they were.
static void note_settled(Observer *observer, FactKind kind, const char *path) {
    struct stat info;
    bool found = lstat(path, &info) == 0;
    Stamp stamp = found ? stamp_of(&info) : (Stamp){0};
    if (kind == FACT_TYPE && !found) {
        observer->result->outdated = true;
        doubt(observer, path, " was removed during the compile");
    } else if (kind != FACT_TYPE && found && (kind != FACT_LINK || S_ISLNK(info.st_mode)) &&
               !stamp_is_before(&stamp, observer->job->channel->began)) {
        doubt(observer, path, " changed during the compile");
    } else {
        note(observer, kind, path);
    }
}

static void note_record(Observer *observer, const Record *record) {
    const char *text = record->text;
    switch ((RecordKind)record->kind) {
    case RECORD_READ:
        note_read(observer, record);
        break;
    case RECORD_SPECIAL:
        if (!g_strv_contains(harmless_devices, text))
            doubt(observer, text, " is not a regular file");
        break;
    case RECORD_MISSING:
        note_missing(observer, text);
        break;
    case RECORD_EXISTS:
        note_settled(observer, FACT_TYPE, text);
        if (observer->step->tool->shows_dates && g_file_test(text, G_FILE_TEST_IS_REGULAR))
            note_settled(observer, FACT_DATE, text);
        break;
    case RECORD_LIST:
        note_settled(observer, FACT_LIST, text);
        break;
    case RECORD_LINK:
        note_settled(observer, FACT_LINK, text);
        break;
    case RECORD_RESOLVE:
        note_resolved(observer, text);
        break;
    case RECORD_VARIABLE:
        note_variable(observer, text);
        break;
    case RECORD_RUN:
        note_run(observer, text);
        break;
    case RECORD_SCRIPT:
        note(observer, FACT_ENVIRONMENT, "");
        if (observer->job->channel->resume.resumed) {
            observer->result->outdated = true;
            doubt(observer, "a script", " had the checkpoint's environment");
        }
        break;
    case RECORD_CWD:
        note(observer, FACT_CWD, "");
        break;
    case RECORD_CLOCK:
        if (!observer->step->tool->ignores_clock)
            doubt(observer, "the source", " uses the date or the time");
        break;
    case RECORD_PID:
        note(observer, FACT_SEED, "");
        break;
    case RECORD_TERMINAL:
        if (observer->has_messages)
            note(observer, FACT_TERMINAL, "");
        break;
    case RECORD_LOST:
        observer->result->cut_short = observer->result->outdated = true; // and so its checkpoints
        doubt(observer, "the disk", " is full");
        break;
    case RECORD_SETTING:
    case RECORD_WRITE:
        break;
    }
}

// The next whole record after `record`, or the first if that is NULL.
static const Record *next_record(const Channel *channel, const Record *record) {
    const char *at = record ? (const char *)record + record->size : channel->records;
    if (at >= channel->records + MIN(channel->used, CHANNEL_ROOM))
        return NULL;
    return ((const Record *)at)->size ? (const Record *)at : NULL;
}

static void read_records(Observer *observer) {
    const Channel *channel = observer->job->channel;
    guint64 size = 0;
    observer->result->unseen = true;
    for (const Record *record = NULL; (record = next_record(channel, record));) {
        size += record->size;
        observer->result->unseen &= record->kind == RECORD_SETTING;
        if (record->kind == RECORD_SETTING)
            strings_add(observer->settings, record->text);
        if (record->kind == RECORD_WRITE)
            g_hash_table_add(observer->written, (char *)record->text);
    }
    if (size != channel->used)
        doubt(observer, "the step", " looked at more files than can be recorded");
    for (const Record *record = NULL; (record = next_record(channel, record));) {
        // Each opening of a file has a stamp of its own to check.
        bool repeated =
            record->kind != RECORD_READ &&
            !g_hash_table_add(observer->done,
                              g_strdup_printf("%c%s", 'a' + record->kind, record->text));
        if (repeated || record->kind == RECORD_SETTING ||
            g_hash_table_contains(observer->written, record->text) ||
            g_str_has_prefix(record->text, "/sys/") || is_about_port(observer->step, record))
            continue;
        observer->result->saw_stand_in |= strstr(record->text, STAND_IN) != NULL;
        note_record(observer, record);
    }
}

static void check_outputs(Observer *observer) {
    const GArray *outputs = observer->step->outputs;
    for (guint i = 0; i < outputs->len; i++) {
        const Port *port = port_at(outputs, i);
        g_autofree char *name =
            port->artifact->in_place
                ? g_strdup(port->path)
                : g_strconcat(STEP_FILE, port->path + strlen(VIRTUAL_FOLDER "/"), NULL);
        if (!g_hash_table_remove(observer->written, name) && observer->job->status == 0 &&
            !observer->job->channel->resume.resumed)
            observer->result->unseen = true;
    }
    GHashTableIter others;
    g_hash_table_iter_init(&others, observer->written);
    for (const char *name; g_hash_table_iter_next(&others, (void **)&name, NULL);) {
        bool temporary = g_str_has_prefix(name, STEP_FILE);
        if (temporary && observer->job->status != 0)
            continue; // a tool that fails does not tidy up
        g_autofree char *path =
            temporary ? g_build_filename(observer->job->folder, name + strlen(STEP_FILE), NULL)
                      : g_strdup(name);
        if (!observer->result->stray && g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
            observer->result->stray = g_path_get_basename(path);
            doubt(observer, observer->result->stray, " is written besides the known outputs");
        }
    }
}

static void note_command(Observer *observer) {
    for (const char *const *name = unwatched_variables; *name; name++)
        note(observer, FACT_VARIABLE, *name);
    for (guint i = 0; i < observer->step->argv->len; i++) {
        const char *word = strings_at(observer->step->argv, i);
        if (strstr(word, "=native") || *word == '@')
            note(observer, FACT_CPU, "");
    }
    if (observer->has_messages)
        note(observer, FACT_EXACT, "");
}

Observation observe_job(const Job *job, const Step *step, const FactContext *context,
                        Facts *known) {
    Observation result = {job_messages(job, STEP_STDOUT), job_messages(job, STEP_STDERR)};
    g_autoptr(Facts) facts = known ? known : facts_new();
    g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) done = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Copies) copies = copies_new();
    g_autoptr(Strings) settings = strings_new();
    Observer observer = {job,  step,    context, facts,    written,
                         done, folders, copies,  settings, .result = &result};
    observer.has_messages = g_bytes_get_size(result.out) || g_bytes_get_size(result.err);
    observer.read_source = step->reads_source && facts_have(facts, FACT_FILE, step->source);
    read_records(&observer);
    copies_note(copies, step->tool->resume == RESUME_PREPROCESSOR ? FACT_COPY_DATES : FACT_COPIES,
                facts);
    check_outputs(&observer);
    note_command(&observer);
    result.unseen |= step->reads_source && !observer.read_source && job->status == 0;
    if (!result.doubt && !(result.facts = facts_store(facts)))
        doubt(&observer, "a file", " changed during the compile");
    return result;
}

void observation_clear(Observation *observation) {
    g_clear_pointer(&observation->out, g_bytes_unref);
    g_clear_pointer(&observation->err, g_bytes_unref);
    g_clear_pointer(&observation->facts, g_bytes_unref);
    g_clear_pointer(&observation->doubt, g_free);
    g_clear_pointer(&observation->stray, g_free);
}
