// Which checkpoint a run starts from, and which it leaves.
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/files.h"
#include "base/paths.h"
#include "cache/memo.h"
#include "warm/method.h"

enum { WORTHWHILE_BYTES = 48 << 10 };

static void hash_identity(Hasher *hasher, const char *path, bool with_dates) {
    struct stat info = {0};
    stat(path, &info);
    Stamp stamp = with_dates ? stamp_of(&info) : (Stamp){info.st_dev, info.st_ino};
    hasher_value(hasher, stamp);
}

Hasher checkpoint_hasher(const Warm *warm) {
    Hasher hasher = hasher_new("checkpoint");
    hasher_strings(&hasher, strings_vector(warm->argv));
    // The variables that it was seen to read are compared after each run.
    for (const char *const *name = unwatched_variables; *name; name++)
        hasher_string(&hasher, g_environ_getenv(warm->context->env, *name));
    hasher_value(&hasher, warm->job->channel->terminal);
    hasher_value(&hasher, warm->proving);
    g_autofree char *tool = program_on_path(strings_at(warm->argv, 0),
                                            g_environ_getenv(warm->context->env, "PATH"), NULL);
    hash_identity(&hasher, tool ? tool : "", true);
    hash_identity(&hasher, "/proc/self/exe", true);
    // It must see the same files, and run with the same priority and limits on the same cores.
    hash_identity(&hasher, "/proc/self/ns/mnt", false);
    hash_identity(&hasher, "/proc/self/ns/pid", false);
    hash_identity(&hasher, "/", false);
    int priority[] = {getpriority(PRIO_PROCESS, 0), sched_getscheduler(0)};
    cpu_set_t cores = {0};
    sched_getaffinity(0, sizeof cores, &cores);
    struct rlimit limits[3];
    getrlimit(RLIMIT_AS, &limits[0]);
    getrlimit(RLIMIT_STACK, &limits[1]);
    getrlimit(RLIMIT_FSIZE, &limits[2]);
    hasher_value(&hasher, limits);
    hasher_value(&hasher, priority);
    hasher_value(&hasher, cores);
    return hasher;
}

static const Boundary *boundary(const Warm *warm, int index) {
    return &g_array_index(warm->boundaries, Boundary, index);
}

int boundaries_connect(Warm *warm) {
    g_autoptr(Strings) names = checkpoints_list();
    int connection = -1;
    for (int i = (int)warm->boundaries->len - 1; i >= 0; i--) {
        CheckpointName name = checkpoint_name(&boundary(warm, i)->key);
        if (strings_find(names, name.text) < 0)
            continue;
        checkpoint_touch(name.text); // the earlier ones serve more sources, so they stay too
        if (connection >= 0)
            continue;
        bool spare = (connection = checkpoint_take_spare(name.text)) >= 0;
        if (!spare && (connection = checkpoint_connect(name.text)) < 0)
            continue;
        warm->resumed_at = i;
        strings_add(warm->involved, name.text);
        g_autofree char *size = g_format_size(boundary(warm, i)->offset);
        const char *how = spare ? "from a spare, resumed" : "resumed";
        warm->gain = warm->method == &front_end_method
                         ? g_strdup_printf("%s after %s of headers", how, size)
                         : g_strdup_printf("%s at line %u", how, boundary(warm, i)->line);
    }
    return connection;
}

// The deepest boundary that an earlier run passed. All of them then count as passed.
static int deepest_seen(const Warm *warm) {
    int index = (int)warm->boundaries->len - 1;
    for (; index > warm->resumed_at && !memo_number(&boundary(warm, index)->key); index--)
        memo_put_number(&boundary(warm, index)->key, BOUNDARY_SEEN);
    return index;
}

static bool has_top_between(const Warm *warm, int from, int to) {
    while (from < to && !boundary(warm, from)->top)
        from++;
    return from < to;
}

static bool is_first_top(const Warm *warm, int index) {
    return warm->trust == TRUST_SHARED && boundary(warm, index)->top &&
           !has_top_between(warm, 0, index);
}

static bool has_kin_in_folder(const char *source) {
    g_autofree char *folder = g_path_get_dirname(source);
    g_autoptr(Strings) names = folder_names(folder);
    const char *name = path_name(source), *ending = strrchr(name, '.');
    for (guint i = 0; ending && i < names->len; i++)
        if (g_str_has_suffix(strings_at(names, i), ending) &&
            strcmp(strings_at(names, i), name) != 0)
            return true;
    return false;
}

// Whether other sources are likely to pass a boundary that none has passed yet.
static bool serves_others(const Warm *warm, int index) {
    return warm->method != &preprocessor_method && is_first_top(warm, index) &&
           (warm->method != &clang_method || has_kin_in_folder(warm->step->source));
}

// The first boundary serves every source, the deepest seen before those like this one, and the
// last this source's next edit.
static bool is_wanted(const Warm *warm, int index, guint64 reached) {
    const Boundary *at = boundary(warm, index);
    // Which #include lines a preprocessor will skip is not known yet, so it is offered all.
    if (warm->method == &preprocessor_method)
        return true;
    if (warm->method == &clang_method)
        return at->top || index == warm->seen_at;
    bool last = at->top && !has_top_between(warm, index + 1, (int)warm->boundaries->len);
    return at->offset - reached >= MAX(WORTHWHILE_BYTES, reached / 32) &&
           (index == warm->seen_at || last || is_first_top(warm, index));
}

void boundaries_choose_stops(Warm *warm) {
    Resume *resume = &warm->job->channel->resume;
    bool front_end = resume->kind == RESUME_FRONT_END;
    warm->seen_at = deepest_seen(warm);
    guint64 reached = warm->resumed_at < 0 ? 0 : boundary(warm, warm->resumed_at)->offset;
    guint64 memory = 0;
    for (int i = warm->resumed_at + 1; i < (int)warm->boundaries->len; i++) {
        const Boundary *at = boundary(warm, i);
        // Few of the sources in a whole build are edited next, and a checkpoint is not free.
        if (workspace_is_crowded(warm->workspace) && i > warm->seen_at && !serves_others(warm, i))
            continue;
        if (resume->stop_count == STOP_LIMIT || !is_wanted(warm, i, reached))
            continue;
        Stop *stop = &resume->stops[resume->stop_count++];
        *stop = (Stop){at->offset, at->line};
        g_strlcpy(stop->name, checkpoint_name(&at->key).text, sizeof stop->name);
        strings_add(warm->involved, stop->name);
        reached = at->offset;
        memory = front_end ? memory + BASE_MEMORY + MEMORY_PER_BYTE * at->offset : BASE_MEMORY;
    }
    g_strlcpy(resume->sockets, checkpoints_folder(), sizeof resume->sockets);
    resume->room = memory ? checkpoints_make_room(memory) : 0;
}

// The one before the last serves while the last header is being edited.
void boundaries_thin_out(const Warm *warm) {
    const Resume *resume = &warm->job->channel->resume;
    int later = 0;
    bool kept_seen = false;
    for (int i = (int)resume->stop_count - 1; i >= 0; i--) {
        int index = warm->resumed_at + 1 + i;
        if (!resume->stops[i].left)
            continue;
        if (later++ >= 2 && index > 0 && (kept_seen || index > warm->seen_at))
            checkpoint_end(resume->stops[i].name);
        kept_seen |= index <= warm->seen_at;
    }
}
