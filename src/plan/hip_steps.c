// Turns one of the commands of clang's driver into steps.
#include "base/error.h"
#include "plan/hip_builder.h"
#include "plan/hip_object.h"

static const Tool resumable_compiler = {"clang", 1, .resume = RESUME_CLANG};
static const Tool compiler = {"clang", 1};
static const Tool generator = {"host code generation", 0.1, .silent = true};
static const Tool linker = {"lld", 0.03};
static const Tool bundler = {"bundle", 0.02};
static const Tool outline = {"fatbin outline", .builtin = hip_outline};
static const Tool set_id = {"set id", .builtin = hip_set_id, .sets_id = true};
static const Tool embed = {"embed device code", .builtin = hip_embed};

static const char FATBIN[] = "-fcuda-include-gpubinary", DEPENDENCIES[] = "-dependency-file";
static const char ID[] = "-cuid=", OUTPUT[] = VIRTUAL_PATH ".o", BITCODE[] = VIRTUAL_PATH ".bc";

static const Tool *tool_of(Strings *words) {
    g_autofree char *program = g_path_get_basename(strings_at(words, 0));
    if (strings_find(words, "-cc1") == 1)
        return &compiler;
    if (g_str_has_prefix(program, "clang-offload-bundler"))
        return &bundler;
    return g_str_has_prefix(program, "lld") && strings_find(words, "-flavor") == 1 ? &linker : NULL;
}

bool hip_is_step(Strings *words) {
    return tool_of(words) != NULL;
}

// The position of the last word that starts with `start`, or 0.
static guint find_start(const Step *step, const char *start) {
    guint at = step->argv->len - 1;
    while (at && !g_str_has_prefix(strings_at(step->argv, at), start))
        at--;
    return at;
}

// Replaces all but the first `keep` characters of a word.
static void set_word(Step *step, guint at, size_t keep, const char *text) {
    g_autofree char *old = step->argv->pdata[at];
    step->argv->pdata[at] = g_strdup_printf("%.*s%s", (int)keep, old, text);
}

static void remove_option(Step *step, const char *flag, guint words) {
    for (int at; (at = strings_find(step->argv, flag)) >= 0 && at + words <= step->argv->len;)
        g_ptr_array_remove_range(step->argv, at, words);
}

static void remove_dependency_options(Step *step) {
    remove_option(step, DEPENDENCIES, 2);
    remove_option(step, "-MT", 2);
    remove_option(step, "-MP", 1);
    remove_option(step, "-sys-header-deps", 1);
}

static void set_label(Step *step, const char *work, const char *target) {
    g_free(step->label);
    step->label = g_strjoin(" ", work, target, NULL);
}

// What the plan's last step has just made, under the name that the driver gave it.
static void name_output(Plan *plan, Artifact *artifact, const char *listed) {
    g_free(artifact->name);
    artifact->name = g_strdup(listed);
    if (g_str_has_prefix(listed, VIRTUAL_PATH))
        return;
    artifact->destination = g_strdup(listed);
    g_free(plan->output);
    plan->output = g_strdup(listed);
}

static Artifact *add_output(Plan *plan, Step *step, const char *path) {
    Artifact *artifact = plan_add_artifact(plan, "a file of gpumake's");
    step_add_output(step, artifact, path);
    return artifact;
}

// Puts a step in the plan as work for the same source as `sibling`.
static Step *add_beside(Plan *plan, Step *step, const Step *sibling) {
    step->source = g_strdup(sibling->source);
    step->source_number = sibling->source_number;
    return plan_add_step(plan, step);
}

// `other` and `word` may be NULL.
static Artifact *add_rewrite(Plan *plan, const Tool *tool, Artifact *object, Artifact *other,
                             const char *word) {
    Step *step =
        add_beside(plan, step_new(tool, tool->name, VECTOR(tool->name, word)), object->producer);
    step_add_input(step, object, VIRTUAL_PATH "-object");
    if (other)
        step_add_input(step, other, VIRTUAL_PATH "-other");
    return add_output(plan, step, OUTPUT);
}

// The driver's temporary names are random, so each input is known by its number instead.
static bool attach_inputs(const Plan *plan, Step *step, GError **error) {
    for (guint i = 1; i < step->argv->len; i++) {
        const char *word = strings_at(step->argv, i);
        if (!strstr(word, VIRTUAL_PATH "/"))
            continue;
        g_autoptr(GString) text = g_string_new(word);
        for (guint j = 0; j < plan->artifacts->len; j++) {
            Artifact *artifact = plan->artifacts->pdata[j];
            g_autofree char *path = g_strdup_printf(VIRTUAL_PATH "-%u", step->inputs->len);
            if (g_str_has_prefix(artifact->name, VIRTUAL_PATH "/") &&
                g_string_replace(text, artifact->name, path, 0))
                step_add_input(step, artifact, path);
        }
        if (strstr(text->str, VIRTUAL_PATH "/"))
            return fail(error, "%s uses a file in an unknown way", step->tool->name);
        set_word(step, i, 0, text->str);
    }
    return true;
}

// Gives the step OUTPUT to write, and returns the name that it had; or NULL.
static char *take_output(Step *step) {
    guint at = step->tool == &bundler ? find_start(step, "-output")
                                      : (guint)(strings_find(step->argv, "-o") + 1);
    const char *word = at && at < step->argv->len ? strings_at(step->argv, at) : NULL;
    size_t keep = word && step->tool == &bundler ? strcspn(word, "=") + 1 : 0;
    char *listed = word && keep < strlen(word) ? g_strdup(word + keep) : NULL;
    if (listed)
        set_word(step, at, keep, OUTPUT);
    return listed;
}

static bool find_source(const Plan *plan, Step *step, GError **error) {
    const char *source = strings_at(step->argv, step->argv->len - 1);
    const char *language = step_option(step, "-x");
    if (!language || !g_strv_contains(VECTOR("hip", "c++", "c"), language) ||
        !g_file_test(source, G_FILE_TEST_IS_REGULAR))
        return fail(error, "the input of clang is not a source file");
    step->source = g_strdup(source);
    step->reads_source = true;
    for (guint i = 0; i < plan->steps->len; i++) {
        const Step *other = plan->steps->pdata[i];
        bool same = strcmp(other->source, source) == 0;
        step->source_number =
            same ? other->source_number : MAX(step->source_number, other->source_number + 1);
        if (same)
            break;
    }
    return true;
}

// The host's compile then need not wait for the device code. Returns the real fat binary.
static Artifact *use_outline(Plan *plan, Step *host) {
    Port *port = port_at(host->inputs, 0);
    Artifact *fatbin = port->artifact;
    Step *step = add_beside(plan, step_new(&outline, outline.name, VECTOR(outline.name)), host);
    port->artifact = add_output(plan, step, port->path);
    return fatbin;
}

// Stops the host's compile at optimized bitcode, which a kernel's edit leaves alone. An earlier cut
// would not be exact: the optimizer numbers new names with a counter that bitcode does not keep.
static Artifact *add_generator(Plan *plan, Step *host) {
    Step *step = step_new(&generator, generator.name, strings_vector(host->argv));
    remove_dependency_options(step);
    remove_option(step, FATBIN, 2);
    strings_set_after(step->argv, "-x", "ir");
    set_word(step, step->argv->len - 1, 0, BITCODE);
    strings_add(step->argv, "-disable-llvm-passes");
    int action = strings_find(host->argv, "-emit-obj");
    strings_set(host->argv, action, "-emit-llvm-bc");
    g_ptr_array_insert(host->argv, action,
                       g_strdup("-emit-llvm-uselists")); // the source stays last
    step_add_input(step, add_output(plan, host, OUTPUT), BITCODE);
    return add_output(plan, add_beside(plan, step, host), OUTPUT);
}

static void add_dependency_file(Plan *plan, Step *step) {
    static const char path[] = VIRTUAL_PATH ".d";
    Artifact *file = add_output(plan, step, path);
    file->heading = g_strdup(""); // clang writes the target itself
    name_output(plan, file, step_option(step, DEPENDENCIES));
    strings_set_after(step->argv, DEPENDENCIES, path);
}

// Takes the step, and returns what stands for its output.
static Artifact *add_compile(Plan *plan, Step *step, ClangTraits traits) {
    bool device = strings_find(step->argv, "-fcuda-is-device") >= 0;
    g_autofree char *cpu = g_strdup(device ? step_option(step, "-target-cpu") : NULL);
    set_label(step, device ? "compile" : "host compile", cpu);
    if (!(traits & CLANG_COLD))
        step->tool = &resumable_compiler;
    guint at = traits & CLANG_OWN_ID ? 0 : find_start(step, ID);
    g_autofree char *id = at ? g_strdup(strings_at(step->argv, at) + strlen(ID)) : NULL;
    if (id)
        set_word(step, at, strlen(ID), STAND_IN_ID);
    step->named_later = id && !(traits & CLANG_OWN_NAME);
    Artifact *fatbin =
        step->inputs->len && !(traits & CLANG_WHOLE) ? use_outline(plan, step) : NULL;
    plan_add_step(plan, step);
    if (step_option(step, DEPENDENCIES))
        add_dependency_file(plan, step);
    Artifact *object = device || traits & CLANG_UNSPLIT ? add_output(plan, step, OUTPUT)
                                                        : add_generator(plan, step);
    if (id) {
        object = add_rewrite(plan, &set_id, object, NULL, id);
        set_label(object->producer, set_id.name, device ? cpu : "host");
    }
    return fatbin ? add_rewrite(plan, &embed, object, fatbin, NULL) : object;
}

static bool check_compile(const Plan *plan, Step *step, ClangTraits *traits, GError **error) {
    const char *flag;
    *traits = clang_traits(step->argv, &flag);
    if (*traits & CLANG_REFUSED)
        return fail(error, "the option %s is left to clang", flag);
    if (strings_find(step->argv, "-fgpu-rdc") >= 0 && !find_start(step, ID))
        return fail(error, "without an id, clang names static symbols after the source's inode");
    if (step->inputs->len != (step_option(step, FATBIN) ? 1 : 0))
        return fail(error, "clang compiles a file of its own");
    if (strings_find(step->argv, "-emit-obj") < 0 && !(*traits & CLANG_WHOLE))
        return fail(error, "clang writes neither code nor bitcode");
    return find_source(plan, step, error);
}

static Artifact *add_tool(Plan *plan, Step *step) {
    static const char cpu[] = "-plugin-opt=mcpu=";
    guint at = find_start(step, cpu);
    // Before a link, the bundler also takes device code out of static libraries.
    set_label(step, strings_find(step->argv, "-unbundle") < 0 ? step->tool->name : "unbundle",
              at ? strings_at(step->argv, at) + strlen(cpu) : NULL);
    add_beside(plan, step, plan->steps->pdata[plan->steps->len - 1]);
    return add_output(plan, step, OUTPUT);
}

bool hip_add_command(Plan *plan, Strings *words, bool writes_dependencies, GError **error) {
    const Tool *tool = tool_of(words);
    if (!tool)
        return fail(error, "unknown step: %s", strings_at(words, 0));
    g_autoptr(Step) step = step_new(tool, tool->name, strings_vector(words));
    if (!writes_dependencies)
        remove_dependency_options(step);
    g_autofree char *listed = take_output(step);
    if (!listed || plan_find_artifact(plan, listed))
        return fail(error, "%s has no output of its own", tool->name);
    ClangTraits traits = 0;
    if (!attach_inputs(plan, step, error) ||
        (tool == &compiler && !check_compile(plan, step, &traits, error)))
        return false;
    // What lld writes is executable, which the cache does not keep.
    if (tool != &compiler &&
        (!plan->steps->len || (tool == &linker && !g_str_has_prefix(listed, VIRTUAL_PATH))))
        return fail(error, "%s works on the user's own files", tool->name);
    Artifact *output = tool == &compiler ? add_compile(plan, g_steal_pointer(&step), traits)
                                         : add_tool(plan, g_steal_pointer(&step));
    name_output(plan, output, listed);
    return true;
}
