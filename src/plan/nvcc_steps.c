// Turns one of nvcc's listed commands into a step: which files it reads and which it writes.
#include "base/error.h"
#include "plan/nvcc_builder.h"

const Tool nvcc_preprocessor = {"preprocess", 0.1, .resume = RESUME_PREPROCESSOR, .uncached = true};
const Tool nvcc_cudafe = {"cudafe++", 0.7, .resume = RESUME_FRONT_END, .ignores_clock = true,
                          .uses_pid = true};
const Tool nvcc_cicc = {"cicc", 0.6, .resume = RESUME_FRONT_END, .ignores_clock = true,
                        .uses_pid = true};
const Tool nvcc_ptxas = {"ptxas", 0.3, .ignores_clock = true, .shows_dates = true};
const Tool nvcc_fatbinary = {"fatbinary", 0.01, .ignores_clock = true};
const Tool nvcc_host_compiler = {"host compile", 0.4};

static const Tool *const nvidia_tools[] = {&nvcc_cudafe, &nvcc_cicc, &nvcc_ptxas, &nvcc_fatbinary};

static const char MAKES_MODULE_ID[] = "--gen_module_id_file";
static const char MODULE_ID[] = "--module_id_file_name";

typedef enum { FILE_INPUT, FILE_OUTPUT, FILE_UNREAD, FILE_STUB, FILE_MENTION } FileUse;

// How a tool uses the file after a flag, or after a flag that ends in '='. Any other file that an
// earlier step wrote is an input.
static const struct {
    const Tool *tool; // NULL for any
    const char *flag;
    FileUse use;
} file_flags[] = {
    {NULL, "-o", FILE_OUTPUT},
    {&nvcc_cudafe, "--gen_c_file_name", FILE_OUTPUT},
    {&nvcc_cudafe, "--stub_file_name", FILE_MENTION},
    {&nvcc_cicc, "-olto", FILE_OUTPUT},
    {&nvcc_cicc, "--stub_file_name", FILE_STUB},
    {&nvcc_cicc, "--gen_c_file_name", FILE_UNREAD},
    {&nvcc_cicc, "--gen_device_file_name", FILE_UNREAD},
    {&nvcc_cicc, "--include_file_name", FILE_MENTION},
    {&nvcc_fatbinary, "--create=", FILE_OUTPUT},
    {&nvcc_fatbinary, "--embedded-fatbin=", FILE_OUTPUT},
};

// Where a step's label finds the architecture that it works for.
static const char *const architecture_flags[] = {"-arch=", "-arch", "-D__CUDA_ARCH__="};

// The host compiler's input comes just before its output.
static const char *host_input(Strings *words) {
    bool shaped = words->len > 3 && strcmp(strings_at(words, words->len - 2), "-o") == 0 &&
                  strings_find(words, "-x") >= 0;
    return shaped ? strings_at(words, words->len - 3) : NULL;
}

const Tool *nvcc_tool_of(const Builder *builder, Strings *words) {
    if (!words->len)
        return NULL;
    g_autofree char *program = g_path_get_basename(strings_at(words, 0));
    for (size_t i = 0; i < G_N_ELEMENTS(nvidia_tools); i++)
        if (strcmp(program, nvidia_tools[i]->name) == 0)
            return strings_find(words, "-link") < 0 ? nvidia_tools[i] : NULL;
    const char *input = host_input(words);
    if (!input || (builder->plan->commands->len && g_str_has_suffix(input, "/link.stub")))
        return NULL;
    if (strings_find(words, "-c") >= 0)
        return &nvcc_host_compiler;
    return strings_find(words, "-E") >= 0 ? &nvcc_preprocessor : NULL;
}

// How word `index` uses a file, and where in the word its path starts.
static FileUse use_of(const Step *step, guint index, const char **path) {
    const char *word = *path = strings_at(step->argv, index);
    const char *before = strings_at(step->argv, index - 1);
    if (strcmp(before, MODULE_ID) == 0 && strings_find(step->argv, MAKES_MODULE_ID) >= 0)
        return step_option(step, "--gen_c_file_name") ? FILE_OUTPUT
                                                      : FILE_MENTION; // made with that
    for (size_t i = 0; i < G_N_ELEMENTS(file_flags); i++) {
        const char *flag = file_flags[i].flag;
        bool joined = g_str_has_suffix(flag, "=");
        if ((!file_flags[i].tool || file_flags[i].tool == step->tool) &&
            (joined ? g_str_has_prefix(word, flag) : strcmp(before, flag) == 0)) {
            *path += joined ? strlen(flag) : 0;
            return file_flags[i].use;
        }
    }
    const char *image = step->tool == &nvcc_fatbinary ? strstr(word, ",file=") : NULL;
    if (image)
        *path = image + strlen(",file=");
    return FILE_INPUT;
}

Artifact *nvcc_add_listed(Builder *builder, const char *name, bool in_place, GError **error) {
    if (plan_find_artifact(builder->plan, name)) {
        fail(error, "two steps write one file");
        return NULL;
    }
    Artifact *artifact = plan_add_artifact(builder->plan, name);
    if (!g_str_has_prefix(name, VIRTUAL_PATH)) {
        artifact->destination = g_strdup(name);
        artifact->in_place = in_place;
    }
    return artifact;
}

// A name that depends on neither the source nor the architectures, so that the step's key does not.
static char *neutral_path(Step *step, guint number, const char *path) {
    g_autofree char *listed = g_path_get_basename(path);
    const char *ending = strrchr(listed, '.');
    bool temporary = g_str_has_prefix(listed, VIRTUAL_NAME);
    if (!ending || (!temporary && strcmp(ending, ".optixir") != 0))
        ending = ".out";
    g_autofree char *name = g_strdup_printf(VIRTUAL_NAME "-%u%s", number, ending);
    if (temporary)
        strings_add_all(step->renames, VECTOR(name, listed));
    return g_str_has_prefix(path, VIRTUAL_NAME) ? g_steal_pointer(&name)
                                                : g_strconcat(VIRTUAL_FOLDER "/", name, NULL);
}

// cudafe++ passes on the line markers that a warm run leaves out. The preprocessor before it has
// the host compiler's flags.
static bool markers_show(const Builder *builder) {
    const GPtrArray *steps = builder->plan->steps;
    for (guint i = steps->len; i-- > 0;) {
        const Step *step = steps->pdata[i];
        if (step->tool == &nvcc_preprocessor)
            return host_traits(step->argv) & HOST_MARKERS;
    }
    return false;
}

// Whether the step's output may show the names of its files, or the form of its input.
static bool must_be_literal(const Builder *builder, const Step *step) {
    return builder->request->given[NVCC_KEEP] ||
           (step->tool == &nvcc_cudafe && markers_show(builder)) ||
           (step->tool == &nvcc_ptxas && (strings_find(step->argv, "-g") >= 0 ||
                                          strings_find(step->argv, "--device-debug") >= 0)) ||
           (step->tool == &nvcc_host_compiler && host_traits(step->argv) & HOST_LITERAL);
}

static bool attach_file(Builder *builder, Step *step, guint index, GError **error) {
    const char *word = strings_at(step->argv, index), *path;
    FileUse use = use_of(step, index, &path);
    Artifact *artifact = NULL;
    if (use == FILE_INPUT && !(artifact = plan_find_artifact(builder->plan, path)))
        return !strstr(word, VIRTUAL_NAME) ||
               fail(error, "%s uses a file in an unknown way", step->tool->name);
    if (use == FILE_INPUT && artifact->producer == step)
        return fail(error, "%s reads its own output", step->tool->name);
    if (use != FILE_INPUT && use != FILE_MENTION &&
        !(artifact = nvcc_add_listed(builder, path, step->literal, error)))
        return false;
    // A stub names the fatbin, and serves as a guess for a later compile with other flags.
    guint number = use == FILE_MENTION ? 0 : index;
    g_autofree char *own = step->literal ? g_strdup(path) : neutral_path(step, number, path);
    if (use == FILE_INPUT) {
        step_add_input(step, artifact, own);
    } else if (artifact) {
        step_add_output(step, artifact, own);
        artifact->unread = use == FILE_UNREAD && !artifact->destination;
        artifact->guessable = use == FILE_STUB && !artifact->destination;
    }
    step->argv->pdata[index] = g_strdup_printf("%.*s%s", (int)(path - word), word, own);
    g_free((char *)word);
    return true;
}

static char *label_of(const Tool *tool, Strings *words) {
    for (guint i = 0; tool != &nvcc_host_compiler && i + 1 < words->len; i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(architecture_flags); j++) {
            if (!g_str_has_prefix(strings_at(words, i), architecture_flags[j]))
                continue;
            const char *joined = strings_at(words, i) + strlen(architecture_flags[j]);
            if (tool == &nvcc_preprocessor) // 900 is compute_90
                return g_strdup_printf("%s compute_%.*s", tool->name, (int)strlen(joined) - 1,
                                       joined);
            return g_strconcat(tool->name, " ", *joined ? joined : strings_at(words, i + 1), NULL);
        }
    }
    return g_strconcat(tool->name, tool == &nvcc_preprocessor ? " host" : "", NULL);
}

static void work_for(Step *step, const Step *sibling) {
    step->source = g_strdup(sibling->source);
    step->source_number = sibling->source_number;
}

Step *nvcc_add_beside(Builder *builder, Step *step, const Step *sibling) {
    work_for(step, sibling);
    return plan_add_step(builder->plan, step);
}

static bool find_source(Builder *builder, Step *step, const char *input, GError **error) {
    if (step->inputs->len) {
        work_for(step, port_at(step->inputs, 0)->artifact->producer);
        return true;
    }
    if (!input || !g_file_test(input, G_FILE_TEST_IS_REGULAR))
        return fail(error, "the input of %s is not a source file", step->tool->name);
    if (strings_find(builder->sources, input) < 0)
        strings_add(builder->sources, input);
    step->source = g_strdup(input);
    step->source_number = strings_find(builder->sources, input);
    step->reads_source = true;
    return true;
}

// cicc waits for cudafe++ only for the module id, and can work that out itself.
static void let_cicc_start_early(Builder *builder, Step *step) {
    const char *id_path = step_option(step, MODULE_ID);
    if (step->literal || !id_path || step->inputs->len != 2 ||
        strcmp(port_at(step->inputs, 0)->path, id_path) != 0)
        return;
    Step *eager = step->eager = step_new(step->tool, step->label, strings_vector(step->argv));
    work_for(eager, step);
    strings_add_all(eager->renames, strings_vector(step->renames));
    g_ptr_array_insert(eager->argv, strings_find(eager->argv, MODULE_ID),
                       g_strdup(MAKES_MODULE_ID));
    step->assumed = port_at(step->inputs, 0)->artifact;
    step->assumed->guessable = true;
    step_add_input(eager, port_at(step->inputs, 1)->artifact, port_at(step->inputs, 1)->path);
    for (guint i = 0; i < step->outputs->len; i++)
        step_add_output(eager, port_at(step->outputs, i)->artifact,
                        port_at(step->outputs, i)->path);
    Artifact *own_id = plan_add_artifact(builder->plan, "cicc's module id");
    own_id->producer = step;
    step_add_output(eager, own_id, id_path);
}

bool nvcc_add_step(Builder *builder, const Tool *tool, Strings *words, GError **error) {
    g_autofree char *label = label_of(tool, words);
    g_autoptr(Step) step = step_new(tool, label, strings_vector(words));
    step->literal = must_be_literal(builder, step);
    for (guint i = 1; i < step->argv->len; i++)
        if (!attach_file(builder, step, i, error))
            return false;
    if (!step->outputs->len && tool != &nvcc_ptxas) // which only checks a PTX-only target
        return fail(error, "%s has no known output", tool->name);
    if (!find_source(builder, step, host_input(words), error))
        return false;
    if (tool == &nvcc_preprocessor && !step->reads_source)
        return fail(error, "nvcc preprocesses a file of its own");
    if (tool == &nvcc_preprocessor)
        g_ptr_array_add(builder->preprocessed, port_at(step->outputs, 0)->artifact);
    if (tool == &nvcc_cicc)
        let_cicc_start_early(builder, step);
    if (tool == &nvcc_host_compiler && !step->reads_source)
        return nvcc_add_host_compile(builder, g_steal_pointer(&step), error);
    plan_add_step(builder->plan, g_steal_pointer(&step));
    return true;
}
