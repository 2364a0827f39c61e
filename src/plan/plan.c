#include "plan/plan.h"

static void artifact_free(void *data) {
    Artifact *artifact = data;
    g_free(artifact->name);
    g_free(artifact->destination);
    g_free(artifact->heading);
    g_free(artifact);
}

static void port_clear(void *port) {
    g_free(((Port *)port)->path);
}

static GArray *ports_new(void) {
    GArray *ports = g_array_new(FALSE, FALSE, sizeof(Port));
    g_array_set_clear_func(ports, port_clear);
    return ports;
}

Step *step_new(const Tool *tool, const char *label, const char *const *argv) {
    Step *step = g_new(Step, 1);
    *step = (Step){tool,        g_strdup(label), strings_from(argv),
                   ports_new(), ports_new(),     .renames = strings_new()};
    return step;
}

void step_free(Step *step) {
    if (step->eager)
        step_free(step->eager);
    g_free(step->label);
    g_free(step->source);
    g_ptr_array_unref(step->argv);
    g_ptr_array_unref(step->renames);
    g_array_unref(step->inputs);
    g_array_unref(step->outputs);
    g_free(step);
}

Plan *plan_new(void) {
    Plan *plan = g_new(Plan, 1);
    *plan = (Plan){g_ptr_array_new_with_free_func((GDestroyNotify)step_free),
                   g_ptr_array_new_with_free_func(artifact_free), g_get_environ(), g_string_new(""),
                   strings_new()};
    return plan;
}

void plan_free(Plan *plan) {
    g_ptr_array_unref(plan->steps);
    g_ptr_array_unref(plan->artifacts);
    g_strfreev(plan->env);
    g_string_free(plan->warnings, TRUE);
    g_ptr_array_unref(plan->commands);
    g_free(plan->output);
    g_free(plan);
}

Step *plan_add_step(Plan *plan, Step *step) {
    g_ptr_array_add(plan->steps, step);
    return step;
}

Artifact *plan_add_artifact(Plan *plan, const char *name) {
    Artifact *artifact = g_new(Artifact, 1);
    *artifact = (Artifact){plan->artifacts->len, g_strdup(name)};
    g_ptr_array_add(plan->artifacts, artifact);
    return artifact;
}

Artifact *plan_find_artifact(const Plan *plan, const char *name) {
    for (guint i = plan->artifacts->len; i-- > 0;) {
        Artifact *artifact = plan->artifacts->pdata[i];
        if (strcmp(artifact->name, name) == 0)
            return artifact;
    }
    return NULL;
}

void step_add_input(Step *step, Artifact *artifact, const char *path) {
    g_array_append_vals(step->inputs, &(Port){artifact, g_strdup(path)}, 1);
}

void step_add_output(Step *step, Artifact *artifact, const char *path) {
    if (!artifact->producer)
        artifact->producer = step;
    g_array_append_vals(step->outputs, &(Port){artifact, g_strdup(path)}, 1);
}

const char *step_option(const Step *step, const char *flag) {
    int at = strings_find(step->argv, flag);
    return at >= 0 && (guint)at + 1 < step->argv->len ? strings_at(step->argv, at + 1) : NULL;
}
