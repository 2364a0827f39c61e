// nvcc's host compile includes the device code, and so waits for it and is redone with it. Here it
// includes an outline instead, and the device code is put in the object afterwards.
#include "base/error.h"
#include "base/paths.h"
#include "plan/nvcc_builder.h"

static const Tool host_source = {"host source", .builtin = host_source_prepare};
static const Tool outline = {"fatbin outline", .builtin = fatbin_outline};
static const Tool embed = {"embed device code", .builtin = fatbin_embed};

static const char EMBEDDED[] = "--embedded-fatbin=";

// The artifact that `step` names after `flag` without using it.
static Artifact *mentioned(const Plan *plan, const Step *step, const char *flag) {
    const char *name = step_option(step, flag);
    int renamed = name ? strings_find(step->renames, name) : -1;
    g_autofree char *ending =
        g_strconcat("/", renamed < 0 ? name : strings_at(step->renames, renamed + 1), NULL);
    for (guint i = plan->artifacts->len; name && i-- > 0;) {
        Artifact *artifact = plan->artifacts->pdata[i];
        if (g_str_has_suffix(artifact->name, ending) || strcmp(artifact->name, ending + 1) == 0)
            return artifact;
    }
    return NULL;
}

static Artifact *add_private_output(Builder *builder, Step *step, const char *path) {
    Artifact *artifact = plan_add_artifact(builder->plan, "a file of gpumake's");
    step_add_output(step, artifact, path);
    return artifact;
}

static Step *add_builtin(Builder *builder, const Tool *tool, const Step *host) {
    return nvcc_add_beside(builder, step_new(tool, tool->name, VECTOR(tool->name)), host);
}

// Whether the step runs GCC or clang itself. A script could add flags that the plan does not show.
static bool is_compiled_program(const Plan *plan, const Step *step) {
    g_autofree char *path =
        program_on_path(strings_at(step->argv, 0), g_environ_getenv(plan->env, "PATH"), NULL);
    return path && program_is_native(path);
}

static void add_host_source(Builder *builder, Step *host, Artifact *stub, bool with_lines) {
    Port *main = port_at(host->inputs, 0);
    Step *step = add_builtin(builder, &host_source, host);
    strings_add(step->argv, with_lines ? HOST_SOURCE_WITH_LINES : "without-lines");
    step_add_input(step, main->artifact, main->artifact->name);
    step_add_input(step, stub, stub->name);
    // The name of the host compiler's input goes into the object.
    int word = strings_find(host->argv, main->path);
    strings_set(host->argv, word, main->artifact->name);
    g_free(main->path);
    main->path = g_strdup(main->artifact->name);
    main->artifact = add_private_output(builder, step, main->path);
    step_add_input(host, add_private_output(builder, step, stub->name), stub->name);
}

// fatbinary writes an outline when it is given no images, and that can be had at once.
static Artifact *add_empty_outline(Builder *builder, const Step *host, const Artifact *fatbin) {
    static const char path[] = VIRTUAL_PATH ".fatbin.c";
    const Strings *real = fatbin->producer->argv;
    Step *step = step_new(&nvcc_fatbinary, outline.name, NULL);
    for (guint i = 0; i < real->len; i++)
        if (!strstr(strings_at(real, i), VIRTUAL_NAME) &&
            !g_str_has_prefix(strings_at(real, i), "--ident"))
            strings_add(step->argv, strings_at(real, i));
    strings_addf(step->argv, "%s%s", EMBEDDED, path);
    step->auxiliary = true;
    return add_private_output(builder, nvcc_add_beside(builder, step, host), path);
}

// Where the size of the device code shows, as in debug information, the outline must have it.
static Artifact *add_sized_outline(Builder *builder, const Step *host, Artifact *fatbin) {
    Step *step = add_builtin(builder, &outline, host);
    step_add_input(step, fatbin, fatbin->name);
    return add_private_output(builder, step, VIRTUAL_PATH ".outline.c");
}

static void add_embedding(Builder *builder, Step *host, Artifact *empty, Artifact *fatbin) {
    Port *output = port_at(host->outputs, 0);
    Artifact *object = output->artifact;
    output->artifact = plan_add_artifact(builder->plan, "the host's object");
    output->artifact->producer = host;
    Step *step = add_builtin(builder, &embed, host);
    step_add_input(step, output->artifact, VIRTUAL_PATH ".host.o");
    step_add_input(step, empty, VIRTUAL_PATH ".outline.c");
    step_add_input(step, fatbin, fatbin->name);
    object->producer = NULL;
    step_add_output(step, object, VIRTUAL_PATH ".o");
}

bool nvcc_add_host_compile(Builder *builder, Step *step, GError **error) {
    g_autoptr(Step) host = step;
    Plan *plan = builder->plan;
    const Step *cudafe = port_at(host->inputs, 0)->artifact->producer;
    Artifact *stub = mentioned(plan, cudafe, "--stub_file_name");
    Artifact *fatbin = stub ? mentioned(plan, stub->producer, "--include_file_name") : NULL;
    if (cudafe->tool != &nvcc_cudafe || host->inputs->len != 1 || host->outputs->len != 1 ||
        !fatbin || fatbin->producer->tool != &nvcc_fatbinary)
        return fail(error, "the host compile has unknown inputs");
    if (strings_find(cudafe->argv, "--pgc++") >= 0 || strings_find(cudafe->argv, "--icc") >= 0)
        return fail(error, "the host compiler is neither GCC nor clang");

    HostTraits traits = host_traits(host->argv);
    bool known = is_compiled_program(plan, host);
    bool gcc = known && strings_find(cudafe->argv, "--clang") < 0;
    if (stub->in_place)
        step_add_input(host, stub, stub->name);
    else
        add_host_source(builder, host, stub, traits || !gcc);
    if (host->literal) {
        step_add_input(host, fatbin, fatbin->name);
        plan_add_step(plan, g_steal_pointer(&host));
        return true;
    }
    // clang's sanitizers keep the line of a variable that follows the device code.
    bool sized = traits & (HOST_DEBUG | HOST_FATBIN) || !known || (!gcc && traits & HOST_LINES);
    Artifact *empty =
        sized ? add_sized_outline(builder, host, fatbin) : add_empty_outline(builder, host, fatbin);
    step_add_input(host, empty, fatbin->name);
    host->precompilable = gcc && !traits;
    add_embedding(builder, plan_add_step(plan, g_steal_pointer(&host)), empty, fatbin);
    return true;
}
