// Each clang, with each set of flags, first compiles a sample under the stand-in name and under
// another. Sources share its checkpoints only if renaming turns one object into the other.
#include "cache/memo.h"
#include "plan/hip_object.h"
#include "warm/method.h"

// A greater verdict is the time at which a sample that did not compile may be tried again.
enum { UNTRIED, PROVED, REFUTED, RETRY_SECONDS = 3600 };

static const char SAMPLE[] =
    "struct dim3 { unsigned x, y, z; };\n"
    "extern \"C\" int hipLaunchKernel(const void *, dim3, dim3, void **, __SIZE_TYPE__, dim3 *);\n"
    "extern \"C\" decltype(hipLaunchKernel) hipLaunchKernel_spt;\n"
    "static __attribute__((device)) int counter;\n"
    "namespace { __attribute__((global)) void inner(int *out) {\n"
    "    static __attribute__((shared)) int shared[2];\n"
    "    out[1] = [&] { return shared[*out] += ++counter; }(); } }\n"
    "int elsewhere(const char *, void *, void *);\n"
    "static __attribute__((noinline)) int own() {\n"
    "    return elsewhere(\"text\", (void *)inner, &counter); }\n"
    "int started = own();\n"
    "thread_local int in_thread = own();\n";
static const char *const names[] = {CLANG_STAND_IN, "sample-1.hip"};

// Flags, with a value in the next word, that would bring the user's text into the sample.
static const char *const text_flags[] = {"-D", "-include", "-imacros", NULL};

static Strings *sample_command(const Step *step) {
    Strings *argv = strings_new();
    for (guint i = 0; i + 1 < step->argv->len; i++) {
        const char *word = strings_at(step->argv, i);
        if (g_strv_contains(text_flags, word))
            i++;
        else if (strcmp(word, "-emit-llvm-uselists") != 0)
            strings_add(argv, strcmp(word, "-emit-llvm-bc") == 0 ? "-emit-obj" : word);
    }
    strings_add(argv, "-w");
    return argv;
}

static Job *start_sample(const Warm *warm, const char *name) {
    g_autoptr(Job) job = job_new(warm->workspace, NULL);
    if (!job || !job_open_channel(job, NULL))
        return NULL;
    for (guint i = 0; i < warm->step->inputs->len; i++) {
        const char *path = port_at(warm->step->inputs, i)->path;
        g_autofree char *file = job_path(warm->job, path);
        if (!job_provide(job, path, file, NULL))
            return NULL;
    }
    g_autoptr(Strings) argv = sample_command(warm->step);
    g_autofree char *source = g_build_filename(job->folder, name, NULL);
    strings_set_after(argv, "-main-file-name", name);
    strings_add(argv, source);
    bool started = g_file_set_contents_full(source, SAMPLE, -1, 0, 0600, NULL) &&
                   job_start(job, strings_vector(argv), warm->context->env, NULL);
    return started ? g_steal_pointer(&job) : NULL;
}

static bool renamed_digest(const Warm *warm, const Job *job, Digest *digest) {
    g_autoptr(Step) step = step_new(warm->step->tool, "", VECTOR("", "another id"));
    step->source = g_strdup(names[1]);
    g_autofree char *object = job_path(job, step_option(warm->step, "-o"));
    g_autofree char *renamed = g_strconcat(object, ".renamed", NULL);
    return hip_set_id(step, &(BuiltinFiles){VECTOR(object), VECTOR(renamed)}, NULL) &&
           digest_file(renamed, digest);
}

static guint64 prove(const Warm *warm) {
    g_autoptr(Job) hidden = start_sample(warm, names[0]), named = start_sample(warm, names[1]);
    if (!hidden || !named)
        return UNTRIED;
    job_wait(hidden);
    job_wait(named);
    if (hidden->status == JOB_KILLED || named->status == JOB_KILLED)
        return UNTRIED;
    if (hidden->status || named->status)
        return time(NULL) + RETRY_SECONDS;
    Digest first, second;
    bool same = renamed_digest(warm, hidden, &first) && renamed_digest(warm, named, &second) &&
                digest_equal(&first, &second);
    return same ? PROVED : REFUTED;
}

bool clang_naming_is_proved(const Warm *warm) {
    Hasher hasher;
    if (!proof_hasher(warm, &hasher))
        return false;
    // Values such as folders, macros and architectures do not need a proof each.
    for (guint i = 0; i < warm->argv->len; i++) {
        const char *word = strings_at(warm->argv, i);
        if (*word == '-' && !strchr("DUIi", word[1]) && !strstr(word, "-dir="))
            hasher_string(&hasher, word);
    }
    Digest key = hasher_digest(&hasher);
    guint64 verdict = memo_number(&key);
    bool due = verdict == UNTRIED || (verdict > REFUTED && verdict < (guint64)time(NULL));
    if (due && (verdict = prove(warm)) != UNTRIED)
        memo_put_number(&key, verdict);
    return verdict == PROVED;
}
