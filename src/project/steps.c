#include "project/steps.h"

#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/files.h"
#include "project/install.h"
#include "project/python.h"
#include "project/resolve.h"
#include "project/step_writer.h"
#include "project/testing.h"

#define RESPONSE_FILE "  rspfile = $list\n  rspfile_content = $in\n"

static void plan_facts(Project *project, const char *path, const char *program, const char *more) {
    struct stat info = {0};
    stat(program, &info);
    project_generate(project, path,
                     project_text(project, "%s %jd %jd.%ld\n%s\n", program, (intmax_t)info.st_size,
                                  (intmax_t)info.st_mtim.tv_sec, info.st_mtim.tv_nsec, more),
                     false);
}

static const char *variables_text(Project *project, const char *const *names) {
    const char *text = "";
    for (; *names; names++)
        if (g_getenv(*names))
            text = project_text(project, "%s%s=%s\n", text, *names, g_getenv(*names));
    return text;
}

static void plan_tools(Project *project) {
    const Toolchain *toolchain = project->toolchain;
    project_generate(project, GPUMAKE, own_program_path(), true);
    project_generate(project, CC, own_program_path(), true);
    plan_facts(project, OWN_FACTS, own_program_path(), "");
    plan_facts(project, HOST_FACTS, project->host_compiler,
               variables_text(project, VECTOR("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")));
    if (toolchain)
        plan_facts(project, GPU_FACTS, toolchain->compiler,
                   toolchain->platform == PLATFORM_CUDA
                       ? variables_text(project, VECTOR("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"))
                       : "");
}

bool add_from_environment(Strings *words, const char *variable, GError **error) {
    g_autofree char *value = g_strdup(g_getenv(variable));
    g_auto(GStrv) split = NULL;
    if (value && *g_strstrip(g_strdelimit(value, "\r\n", ' ')) &&
        !g_shell_parse_argv(value, NULL, &split, error)) {
        g_prefix_error(error, "%s: ", variable);
        return false;
    }
    strings_add_all(words, (const char *const *)split);
    return true;
}

Strings *cc_command(Project *project, bool has_gpu_code) {
    Strings *words = project_strings(project);
    strings_add(words, CC);
    if (project->toolchain)
        strings_addf(words, "--%s-path=%s",
                     project_is_for(project, PLATFORM_CUDA) ? "cuda" : "rocm",
                     project->toolchain->root);
    strings_addf(words, "-ccbin=%s", project->host_compiler);
    for (guint i = 0; has_gpu_code && i < project->archs->len; i++)
        strings_addf(words, "--offload-arch=%s", strings_at(project->archs, i));
    return words;
}

void add_user_flags(const Project *project, const Strings *flags, Strings *words) {
    for (guint i = 0; i < flags->len; i++) {
        GString *word = g_string_new(strings_at(flags, i));
        g_string_replace(word, "@ROOT@", project->up, 0);
        g_ptr_array_add(words, g_string_free(word, FALSE));
    }
}

const char *derived_path(Project *project, const Target *target, const char *source,
                         const char *suffix) {
    g_autoptr(GString) path = g_string_new(source);
    g_string_replace(path, "../", "__/", 0);
    return project_text(project, OWN_FOLDER "/objects/%s/%s%s", target->name, path->str, suffix);
}

static bool has_gpu_source(const Target *target) {
    for (guint i = 0; i < target->sources->len; i++)
        if (is_gpu_file(strings_at(target->sources, i)))
            return true;
    return false;
}

static void plan_install(Steps *steps, InstallKind kind, const char *from, const char *to) {
    install_plan(steps->project->installs, kind, from, to);
    strings_add(steps->installable, from);
}

static void write_translation(Steps *steps, const char *output, const char *input,
                              const char *const *options, const char *label) {
    ninja_build(steps->ninja, output, "translate", VECTOR(input), VECTOR(OWN_FACTS), NULL);
    ninja_words(steps->ninja, "options", options);
    ninja_label(steps->ninja, label);
    strings_add_all(steps->project->plain_inputs, VECTOR(output, input));
}

// `done` maps each installed header to its source, since targets may share one.
static bool write_headers(Steps *steps, const Target *target, GHashTable *done) {
    Project *project = steps->project;
    for (guint i = 0; i < target->headers->len; i += 2) {
        const char *from = project_from_build(project, strings_at(target->headers, i));
        const char *to = project_text(project, "include/%s", strings_at(target->headers, i + 1));
        const char *other = g_hash_table_lookup(done, to), *source = strings_at(target->headers, i);
        if (other && strcmp(other, source) != 0)
            return node_fail(target->node, steps->error, "%s and %s would both be installed as %s",
                             other, source, to);
        if (!g_hash_table_insert(done, (char *)to, (char *)source))
            continue;
        // The translation that is compiled names its original, which an installed one must not.
        if (project_is_for(project, PLATFORM_HIP)) {
            const char *copy = project_text(project, OWN_FOLDER "/install/%s", to);
            write_translation(steps, copy, from, VECTOR("--quiet-warnings"), to);
            from = copy;
        }
        plan_install(steps, INSTALL_DATA, from, to);
    }
    for (guint i = 0; target_is_library(target) && i < target->generated_headers->len; i++) {
        const char *to =
            project_text(project, "include/%s", strings_at(target->generated_headers, i));
        const char *from = project_text(project, OWN_FOLDER "/%s", to);
        if (!g_hash_table_contains(done, to) && g_hash_table_insert(done, (char *)to, (char *)from))
            install_plan(project->installs, INSTALL_DATA, from, to);
    }
    return true;
}

static bool write_product(Steps *steps, Target *target) {
    Project *project = steps->project;
    const char *installed = target->file;
    if (!write_compiles(steps, target))
        return false;
    if (target->type != TARGET_STATIC && !write_link(steps, target))
        return false;
    if (target->type == TARGET_STATIC)
        write_from_list(steps, target->file, "archive", target->objects, NULL);
    if (target->type == TARGET_STATIC && manifest_is_on(target->keys, "rdc") &&
        has_gpu_source(target))
        installed = write_linked_archive(steps, target);
    strings_add(project->products, target->file);
    strings_add(steps->everything, target->file);
    if (target->type == TARGET_TEST)
        return testing_plan(project, target, steps->error);
    plan_install(steps, target->type == TARGET_STATIC ? INSTALL_DATA : INSTALL_PROGRAM, installed,
                 target->file);
    if (target->type == TARGET_SHARED)
        plan_library_links(project, target);
    return true;
}

// Only what is compiled or may be included gets warnings: another source may be for NVIDIA alone.
static void write_translations(Steps *steps) {
    Project *project = steps->project;
    const char *version = project->toolchain->version;
    ninja_rule(steps->ninja, "translate",
               VECTOR(GPUMAKE, "hipify", version ? "--hip-version" : NULL, version),
               "$options -o $out $in", "  restat = 1\n" SHOWN("Translating"));
    guint compiled;
    const Strings *sources = mirror_plan(project, &compiled);
    Strings *outputs = project_strings(project);
    for (guint i = 0; i < sources->len; i++) {
        const char *source = strings_at(sources, i), *output = mirror_path(project, source);
        bool quiet = i >= compiled && (is_gpu_file(source) || is_host_file(source));
        write_translation(steps, output, project_from_build(project, source),
                          VECTOR("--name-source", quiet ? "--quiet-warnings" : NULL), source);
        strings_add(outputs, output);
        strings_add(project->products, output);
    }
    ninja_build(steps->ninja, TRANSLATED, "phony", strings_vector(outputs), NULL, NULL);
}

static bool write_python_tools(Steps *steps) {
    Project *project = steps->project;
    if (!python_resolve(project, steps->error))
        return false;
    plan_facts(project, CYTHON_FACTS, project->python.cython,
               project_own(project, cython_constants(project->toolchain), g_free));
    ninja_rule(steps->ninja, "cython", VECTOR(GPUMAKE, "cython"),
               "$options --depfile -o $out $in $last",
               "  depfile = $out.dep\n  deps = gcc\n  restat = 1\n" SHOWN("Cythonizing"));
    project_generate(project, "python", project->python.site, true);
    return true;
}

bool steps_write(Project *project, Ninja *ninja, GError **error) {
    Steps steps = {project, ninja, project_strings(project), project_strings(project), error};
    plan_tools(project);
    ninja_rule(ninja, "link", strings_vector(cc_command(project, true)), "-o $out @$list $flags",
               RESPONSE_FILE SHOWN("Linking"));
    ninja_rule(ninja, "archive", strings_vector(cc_command(project, false)), "-lib -o $out @$list",
               RESPONSE_FILE SHOWN("Archiving"));
    if (project_is_for(project, PLATFORM_HIP))
        write_translations(&steps);
    for (guint i = 0; i < project->targets->len; i++) {
        Target *target = project->targets->pdata[i];
        if (target->enabled && target->type == TARGET_PYTHON && !project->python.program &&
            !write_python_tools(&steps))
            return false;
        target->file = file_of(project, target);
    }
    g_autoptr(GHashTable) headers = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < project->targets->len; i++) {
        Target *target = project->targets->pdata[i];
        if ((target->file && !write_product(&steps, target)) ||
            !write_headers(&steps, target, headers))
            return false;
        if (target->enabled)
            ninja_build(ninja, project_text(project, TARGET_GOAL "%s", target->name), "phony",
                        VECTOR(target->file), NULL, NULL);
    }
    exports_plan(project);
    ninja_build(ninja, INSTALL_GOAL, "phony", strings_vector(steps.installable), NULL, NULL);
    ninja_build(ninja, "all", "phony", strings_vector(steps.everything), NULL, NULL);
    g_string_append(ninja->text, "default all\n");
    ninja_finish(ninja);
    return true;
}
