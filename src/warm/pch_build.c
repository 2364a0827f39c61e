// The background process that makes a precompiled header, and finding what it made.
#include <fcntl.h>
#include <nettle/base16.h>
#include <sched.h>
#include <spawn.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/files.h"
#include "base/staged.h"
#include "cache/memo.h"
#include "cache/stats.h"
#include "cache/store.h"
#include "exec/signals.h"
#include "exec/slots.h"
#include "warm/method.h"

static const char URGENT[] = "urgent", HEADER[] = PCH_HEADER, OUTPUT[] = PCH_HEADER ".gch";

static const char INPUT[] = "/proc/self/fd/0";

// Marks a header that did not compile cleanly, so that it is not tried again.
static Digest failure_key(const Digest *key) {
    return digest_strings("failed header", VECTOR(digest_text(key).text));
}

static bool take_head(Entry *entry, void *head) {
    const EntryHead *stored = entry_head(entry);
    if (g_bytes_get_size(stored->out) != sizeof(Digest) || !entry_extract(entry, NULL, NULL, 0))
        return false;
    *(EntryHead *)head = (EntryHead){g_bytes_ref(stored->facts), g_bytes_ref(stored->out)};
    return true;
}

// The entry has the facts and the file's digest. The file is beside it, as GCC maps it.
char *pch_find(const Digest *key, const FactContext *context, Facts *facts) {
    g_auto(EntryHead) head = {0};
    if (!store_find(key, context, take_head, &head, NULL))
        return NULL;
    const Digest *expected = g_bytes_get_data(head.out, NULL);
    g_autofree char *path = store_file_path(expected);
    Digest actual;
    if (!path || !memo_file_digest(path, &actual, NULL) || !digest_equal(expected, &actual))
        return NULL;
    facts_merge(facts, head.facts);
    return g_steal_pointer(&path);
}

// Builders without a slot all have one name, so that there is one of them at most.
static CheckpointName builder_name(const Digest *key, bool urgent) {
    return urgent ? checkpoint_name(key) : (CheckpointName){"idle-builder"};
}

static guint64 memory_for(const char *header) {
    struct stat info = {0};
    stat(header, &info);
    return BASE_MEMORY + (guint64)info.st_size * MEMORY_PER_BYTE;
}

void pch_start_build(const Warm *warm, const Digest *key, const char *header, bool urgent) {
    Digest failure = failure_key(key);
    if (checkpoint_is_alive(builder_name(key, true).text) ||
        checkpoint_is_alive(builder_name(key, urgent).text) || memo_number(&failure) ||
        checkpoints_make_room(memory_for(header)) < (gint64)memory_for(header))
        return;
    g_autoptr(Strings) argv = strings_from(
        VECTOR("gpumake", PCH_BUILD_COMMAND, digest_text(key).text, urgent ? URGENT : "idle"));
    for (guint i = 0; i + 3 < warm->argv->len; i++)
        strings_add(argv, strings_at(warm->argv, i));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, header, O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    pid_t pid;
    posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, (char **)strings_vector(argv),
                warm->context->env);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
}

// Waits for a slot, and then for the compiler. False if told to end first.
static bool run(Job *job, Step *step, bool urgent, Signals *signals) {
    g_autoptr(Slots) slots = slots_new(false);
    if (!urgent) {
        setpriority(PRIO_PROCESS, 0, 19);
        sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    }
    if ((urgent && !slots_wait(slots, signals)) || !job_open_channel(job, NULL) ||
        !job_start(job, strings_vector(step->argv), environ, NULL))
        return false;
    while (!signals_interrupted(signals)) {
        if (job_poll(job))
            return true;
        slots_sleep(slots, signals, NULL, 0);
    }
    return false;
}

static void save(const Digest *key, const char *file, GBytes *facts) {
    Digest digest;
    g_autofree char *path = digest_file(file, &digest) ? store_file_path(&digest) : NULL;
    g_autoptr(Staged) staged = path ? staged_new(path, 0600) : NULL;
    if (!staged || !fd_append_file(staged->fd, file) || !staged_commit(staged))
        return;
    store_count_file(path);
    // Once the file is older than a tick, its digest is remembered for those who will check it.
    g_usleep(12000);
    memo_file_digest(path, &digest, NULL);
    g_autoptr(GBytes) name = g_bytes_new(&digest, sizeof digest);
    store_save(key, &(EntryHead){facts, name}, NULL, 0);
    stats_flush();
}

static void build(const Digest *key, bool urgent, const char *const *compiler, Signals *signals) {
    static const Tool tool = {"precompile"};
    g_autoptr(Workspace) workspace = workspace_new(NULL);
    g_autoptr(Job) job = workspace ? job_new(workspace, NULL) : NULL;
    if (!job)
        return;
    g_autoptr(Step) step = step_new(&tool, tool.name, compiler);
    strings_add_all(step->argv, VECTOR("-x", "c++-header", HEADER, "-o", OUTPUT));
    step_add_output(step, &(Artifact){0}, OUTPUT);
    g_autofree char *header = job_path(job, HEADER), *output = job_path(job, OUTPUT);
    g_autoptr(Staged) copy = staged_new(header, 0600);
    if (!copy || !fd_append_file(copy->fd, INPUT) || !staged_commit(copy) ||
        !run(job, step, urgent, signals))
        return;
    g_auto(Observation) seen = observe_job(job, step, &(FactContext){environ}, NULL);
    Digest failure = failure_key(key);
    if (job->status == 0 && seen.facts && !seen.unseen && !g_bytes_get_size(seen.err))
        save(key, output, seen.facts);
    else if (job->status != JOB_KILLED)
        memo_put_number(&failure, 1);
}

// Arguments: the key, how urgent it is, and the compiler with its flags. The header is the input.
int pch_build_main(int argc, char **argv) {
    Digest key;
    size_t size;
    struct base16_decode_ctx hex;
    base16_decode_init(&hex);
    Signals signals;
    if (argc < 4 || strlen(argv[1]) != 2 * sizeof key ||
        !base16_decode_update(&hex, &size, key.bytes, 2 * sizeof key, argv[1]) ||
        !signals_hold(&signals))
        return 2;
    jobs_begin();
    bool urgent = strcmp(argv[2], URGENT) == 0;
    CheckpointName name = builder_name(&key, urgent);
    if (!checkpoint_claim(name.text, memory_for(INPUT)))
        return 0;
    build(&key, urgent, (const char *const *)argv + 3, &signals);
    checkpoint_forget(name.text);
    return 0;
}
