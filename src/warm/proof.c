// Sharing a checkpoint between sources leans on how a front end keeps its names. So each tool, with
// each set of flags, first compiles a sample from another sample's checkpoint and from the start.
#include <unistd.h>

#include "base/paths.h"
#include "cache/memo.h"
#include "warm/method.h"

enum { UNTRIED, PROVED, PROVED_KEEPING_LINES, REFUTED, FILLER_LINES = 70000 };

// With these, cicc's output names each lambda by the count of lines read before it.
static const char *const line_counting_flags[] = {"-g", "-lto", "-olto", "--emit-optix-ir", NULL};

static const char HEADER[] =
    "namespace { template <class T> struct Box { T value; }; }\n"
    "static __attribute__((device)) int counter;\n"
    "template <class F> __attribute__((device)) int call(F f) { return f(); }\n"
    "inline __attribute__((device)) int next() { return call([] { return ++counter; }); }\n";
static const char SECOND_HEADER[] = "# 1 \"second.h\" 1\nint defined_in_a_header = 1;\n";
static const char BODY[] =
    "namespace { __attribute__((global)) void inner(Box<int> *box) { box->value = next(); } }\n"
    "__attribute__((global)) void outer(int *out) { *out = call([] { return next(); }); }\n"
    "void *address() { return (void *)inner; }\n";
static const char WARNING[] = "void careless() { int unused; }\n";

typedef struct {
    const char *name, *path, *module_id;
    int include_line;
} Sample;

static const Sample samples[] = {
    {"a.cu", "/first/a.cu", "_11111111_4_a_cu_first", 1},
    {"sub dir/a-longer_name.cu", "/second/sub dir/a-longer_name.cu", "_22222222_4_b_cu_second", 9}};

static Step *sample_step(const Step *real, const Sample *sample) {
    Step *step = step_new(real->tool, real->label, strings_vector(real->argv));
    strings_set_after(step->argv, source_name_flags[0], sample->name);
    strings_set_after(step->argv, source_name_flags[1], sample->path);
    for (guint i = 0; i < real->inputs->len; i++)
        step_add_input(step, port_at(real->inputs, i)->artifact, port_at(real->inputs, i)->path);
    for (guint i = 0; i < real->outputs->len; i++)
        step_add_output(step, port_at(real->outputs, i)->artifact, port_at(real->outputs, i)->path);
    return step;
}

static bool write_sample(const Job *job, const Step *step, const Sample *sample, int include_line) {
    g_autofree char *id_path = job_path(job, port_at(step->inputs, 0)->path);
    if (step->inputs->len > 1 &&
        !g_file_set_contents_full(id_path, sample->module_id, -1, 0, 0600, NULL))
        return false;
    g_autofree char *path = job_path(job, port_at(step->inputs, step->inputs->len - 1)->path);
    g_autofree char *filler = g_strnfill(FILLER_LINES, '\n');
    g_autofree char *comment = g_strnfill(include_line - 1, '\n');
    bool may_warn = strings_find(step->argv, "--promote_warnings") < 0;
    FILE *out = writer_open(path, NULL);
    if (!out)
        return false;
    // The process id keeps this proof's checkpoint apart from those of others running now.
    fprintf(out,
            "# 0 \"%s\"\n# 0 \"<built-in>\"\n# 1 \"%s\"\n%s# 1 \"%s.h\" 1\n# 1 \"%d.h\" 1\n%s%s;\n",
            sample->name, sample->name, comment, sample->name, getpid(), HEADER, filler);
    fprintf(out, "# 2 \"%s.h\" 2\n", sample->name);
    fprintf(out, "# %d \"%s\" 2\n%s", include_line + 1, sample->name, SECOND_HEADER);
    fprintf(out, "# %d \"%s\" 2\n\n%s%s", include_line + 2, sample->name, BODY,
            may_warn ? WARNING : "");
    return writer_close(out, NULL);
}

static void hash_bytes(Hasher *hasher, GBytes *bytes) {
    Digest digest = digest_bytes(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    hasher_value(hasher, digest);
}

static Digest outcome_of(const Job *job, const Step *step) {
    Hasher hasher = hasher_new("outcome");
    g_autoptr(GBytes) out = job_messages(job, STEP_STDOUT), err = job_messages(job, STEP_STDERR);
    hash_bytes(&hasher, out);
    hash_bytes(&hasher, err);
    for (guint i = 0; i < step->outputs->len; i++) {
        g_autofree char *path = job_path(job, port_at(step->outputs, i)->path);
        Digest digest = {0};
        digest_file(path, &digest);
        hasher_value(&hasher, digest);
    }
    return hasher_digest(&hasher);
}

typedef struct {
    bool ended; // by itself, so the run says something about the tool
    bool succeeded, resumed;
    Digest outcome;
} Trial;

static Trial run_sample(const Warm *real, const Sample *sample, bool shared, Strings *left) {
    g_autoptr(Step) step = sample_step(real->step, sample);
    g_autoptr(Job) job = job_new(real->workspace, NULL);
    int include_line = real->keeps_lines ? samples[1].include_line : sample->include_line;
    if (!job || !job_open_channel(job, NULL) || !write_sample(job, step, sample, include_line))
        return (Trial){0};
    g_autoptr(Warm) warm = warm_new(real->method, job, step, real->context, real->workspace);
    warm->proving = true;
    warm->keeps_lines = real->keeps_lines;
    if ((shared && !warm->method->prepare(warm)) || !warm_launch(warm, NULL))
        return (Trial){0};
    job_wait(job);
    strings_add_all(left, strings_vector(warm->involved));
    return (Trial){job->status != JOB_KILLED, job->status == 0, job->channel->resume.resumed,
                   outcome_of(job, step)};
}

static guint64 prove(const Warm *warm) {
    g_autoptr(Strings) left = strings_new();
    run_sample(warm, &samples[0], true, left);
    Trial resumed = run_sample(warm, &samples[1], true, left);
    for (guint i = 0; i < left->len; i++)
        checkpoint_end(strings_at(left, i));
    if (!resumed.resumed)
        return UNTRIED;
    Trial cold = run_sample(warm, &samples[1], false, left);
    if (!cold.ended)
        return UNTRIED;
    if (!cold.succeeded || !resumed.succeeded || !digest_equal(&cold.outcome, &resumed.outcome))
        return REFUTED;
    return warm->keeps_lines ? PROVED_KEEPING_LINES : PROVED;
}

static guint64 find_verdict(Warm *warm) {
    for (const char *const *flag = line_counting_flags; *flag; flag++)
        warm->keeps_lines |= strings_find(warm->step->argv, *flag) >= 0;
    guint64 verdict = prove(warm);
    if (verdict != REFUTED || warm->keeps_lines)
        return verdict;
    warm->keeps_lines = true;
    return prove(warm);
}

bool proof_hasher(const Warm *warm, Hasher *hasher) {
    g_autofree char *tool = program_on_path(strings_at(warm->argv, 0),
                                            g_environ_getenv(warm->context->env, "PATH"), NULL);
    Digest programs[2];
    if (!tool || !program_is_native(tool) || !memo_file_digest(tool, &programs[0], NULL) ||
        !memo_file_digest("/proc/self/exe", &programs[1], NULL))
        return false;
    *hasher = hasher_new("proof");
    hasher_value(hasher, programs);
    return true;
}

bool sharing_is_proved(Warm *warm) {
    g_autoptr(Step) neutral = sample_step(warm->step, &samples[0]);
    Hasher hasher;
    if (!proof_hasher(warm, &hasher))
        return false;
    // One proof serves the architectures of one code generator: those below 100, or the others.
    for (guint i = 0; i < neutral->argv->len; i++) {
        const char *word = strings_at(neutral->argv, i);
        if (g_str_has_prefix(word, "compute_"))
            word = g_ascii_strtoll(word + strlen("compute_"), NULL, 10) < 100 ? "old" : "new";
        hasher_string(&hasher, word);
    }
    Digest key = hasher_digest(&hasher);
    guint64 verdict = memo_number(&key);
    if (verdict == UNTRIED && (verdict = find_verdict(warm)) != UNTRIED)
        memo_put_number(&key, verdict);
    warm->keeps_lines = verdict == PROVED_KEEPING_LINES;
    return verdict == PROVED || warm->keeps_lines;
}
