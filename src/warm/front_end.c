// Sets cudafe++ or cicc up to use checkpoints. So that sources can share them, the source goes by
// stand-in names until its own text begins.
#include <unistd.h>

#include "cache/memo.h"
#include "warm/method.h"

const char *const source_name_flags[] = {"--orig_src_file_name", "--orig_src_path_name", NULL};

static bool is_plain_name(Span name) {
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] == '\\' || !g_ascii_isprint(name.data[i]))
            return false;
    return name.size > 0 && name.size < STAND_IN_LENGTH;
}

// Puts stand-ins in the command and the real names in the channel, if all of them allow it.
static bool use_stand_ins(Warm *warm, Span marker_name) {
    Channel *channel = warm->job->channel;
    g_autofree char *marked = g_strndup(marker_name.data, marker_name.size);
    g_autofree char *cwd = getcwd(NULL, 0);
    const char *names[STAND_IN_COUNT] = {step_option(warm->step, source_name_flags[0]),
                                         step_option(warm->step, source_name_flags[1]),
                                         [STAND_IN_MARKED] = marked, [STAND_IN_CWD] = cwd};
    for (int i = 0; i < STAND_IN_COUNT; i++)
        if (!names[i] || !is_plain_name((Span){names[i], strlen(names[i])}))
            return false;
    if (!warm->proving && !sharing_is_proved(warm))
        return false;
    for (int i = 0; i < STAND_IN_COUNT; i++)
        g_strlcpy(channel->resume.names[i], names[i], STAND_IN_LENGTH);
    for (int i = 0; source_name_flags[i]; i++) {
        char stand_in[STAND_IN_LENGTH + 1];
        stand_in_name(i, stand_in);
        strings_set_after(warm->argv, source_name_flags[i], stand_in);
    }
    return true;
}

static bool prepare(Warm *warm) {
    const GArray *inputs = warm->step->inputs;
    const char *input = inputs->len ? port_at(inputs, inputs->len - 1)->path : "";
    g_autofree char *path = job_path(warm->job, input);
    g_autofree char *rewritten = g_strconcat(path, ".new", NULL);
    g_auto(Scan) scan = {0};
    Span line;
    LineMarker first;
    if (!scan_open(&scan, path, NULL) || !scan_line(&scan, &line) ||
        !line_marker_parse(line, &first) || !first.file.data)
        return false;
    if (warm->trust == TRUST_SHARED && !use_stand_ins(warm, first.file))
        warm->trust = TRUST_OWN;
    if (!front_end_write_input(warm, &scan, &first, rewritten) || rename(rewritten, path) != 0)
        return false;
    Resume *resume = &warm->job->channel->resume;
    resume->kind = RESUME_FRONT_END;
    g_strlcpy(resume->input, input, sizeof resume->input);
    return true;
}

static bool file_holds_stand_in(const char *path) {
    g_auto(Scan) scan = {0};
    if (!scan_open(&scan, path, NULL))
        return false;
    for (Span block; scan_block(&scan, &block);)
        if (span_holds(block, STAND_IN))
            return true;
    return false;
}

static bool bytes_hold(GBytes *bytes, const char *text) {
    return g_bytes_get_size(bytes) && span_holds(span_of(bytes), text);
}

// Later runs take up the names at the boundary before the header that needed them, and so can
// leave checkpoints on both sides of it.
static void remember_early_naming(const Warm *warm) {
    guint64 offset = warm->job->channel->resume.renamed_early_at;
    for (guint i = warm->boundaries->len; offset && i-- > 0;) {
        const Boundary *boundary = &g_array_index(warm->boundaries, Boundary, i);
        if (boundary->offset <= offset) {
            memo_put_number(&boundary->key, BOUNDARY_LAST_SHARED);
            return;
        }
    }
}

// A tool that used a name before it was replaced gives itself away in its output.
static bool complete(Warm *warm, Observation *observation) {
    if (warm->trust != TRUST_SHARED)
        return true;
    remember_early_naming(warm);
    for (guint i = 0; i < warm->step->outputs->len; i++) {
        g_autofree char *path = job_path(warm->job, port_at(warm->step->outputs, i)->path);
        if (file_holds_stand_in(path))
            return false;
    }
    // Which file it takes the end of its input to be in depends on how many markers there were.
    return !bytes_hold(observation->out, STAND_IN) && !bytes_hold(observation->err, STAND_IN) &&
           !bytes_hold(observation->err, "At end of source");
}

const Method front_end_method = {prepare, complete, TRUST_OWN};
