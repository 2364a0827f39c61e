#include "project/steps.h"

#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "project/install.h"
#include "project/python.h"
#include "project/resolve.h"
#include "project/testing.h"
#include "project/usage.h"
#include "toolchain/version.h"

// Commands reach gpumake through links, so that moving or updating it compiles nothing again.
#define GPUMAKE (OWN_FOLDER "/gpumake")
#define CC OWN_FOLDER "/gpumake-cc"
// Each holds the facts that a kind of step depends on, and changes when they do.
#define HOST_FACTS OWN_FOLDER "/host-compiler"
#define GPU_FACTS OWN_FOLDER "/gpu-compiler"
#define CYTHON_FACTS OWN_FOLDER "/cython"
#define OWN_FACTS OWN_FOLDER "/translator"
#define TRANSLATED OWN_FOLDER "/translated"

#define SHOWN(verb) "  description = " verb " $label\n"
#define RESPONSE_FILE "  rspfile = $list\n  rspfile_content = $in\n"

typedef struct {
    Project *project;
    Ninja *ninja;
    Strings *everything;  // what a plain build makes
    Strings *installable; // the steps' outputs that are installed
    GError **error;
} Steps;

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

static bool add_from_environment(Strings *words, const char *variable, GError **error) {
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

// Host code is not given the architectures, so that a change of them leaves it alone.
static Strings *cc_command(Project *project, bool has_gpu_code) {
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

typedef enum { LANGUAGE_C, LANGUAGE_CXX, LANGUAGE_GPU, LANGUAGE_COUNT } Language;

static const struct {
    const char *name, *variable;
} languages[] = {{"c", "CFLAGS"}, {"cxx", "CXXFLAGS"}, {"gpu", NULL}};

static Language language_of(const char *source) {
    bool is_c = g_str_has_suffix(source, ".c") || g_str_has_suffix(source, ".S");
    return is_c ? LANGUAGE_C : is_gpu_file(source) ? LANGUAGE_GPU : LANGUAGE_CXX;
}

// Cython's output includes what lies beside the .pyx file.
static void add_include_flags(Project *project, const Target *target, Strings *include,
                              Strings *words) {
    for (guint i = 0; i < target->sources->len; i++)
        if (g_str_has_suffix(strings_at(target->sources, i), ".pyx"))
            strings_add_new(
                include,
                project_own(project, g_path_get_dirname(strings_at(target->sources, i)), g_free));
    for (guint i = 0; i < include->len; i++)
        strings_addf(words, "-I%s", mirror_path(project, strings_at(include, i)));
    // What has no ending, as with Eigen, is not translated.
    for (guint i = 0; project_is_for(project, PLATFORM_HIP) && i < include->len; i++)
        strings_addf(words, "-I%s", project_from_build(project, strings_at(include, i)));
    // After those, so that a project's own export.h is the one compiled, as it is the one
    // installed.
    strings_add(words, "-I" GENERATED_INCLUDE);
    if (target->type == TARGET_PYTHON)
        strings_addf(words, "-I%s", project->python.include);
}

static void add_user_flags(const Project *project, const Strings *flags, Strings *words) {
    for (guint i = 0; i < flags->len; i++) {
        GString *word = g_string_new(strings_at(flags, i));
        g_string_replace(word, "@ROOT@", project->up, 0);
        g_ptr_array_add(words, g_string_free(word, FALSE));
    }
}

static Strings *compile_words(Steps *steps, const Target *target, Language language) {
    Project *project = steps->project;
    Strings *words = cc_command(project, language == LANGUAGE_GPU);
    bool debug = g_strcmp0(project->folder->choices[CHOICE_TYPE], "debug") == 0;
    strings_add_all(words, debug ? VECTOR("-O0", "-g", language == LANGUAGE_GPU ? "-G" : NULL)
                                 : VECTOR("-O3", target->type == TARGET_TEST ? NULL : "-DNDEBUG"));
    if (!debug && !path_is_within(project->folder->path, project->folder->root))
        strings_addf(words, "-ffile-prefix-map=%s/=", project->up);
    if (target_is_library(target) || target->type == TARGET_PYTHON)
        strings_add_all(words, VECTOR("-fPIC", "-fvisibility=hidden"));
    if (language == LANGUAGE_GPU && manifest_is_on(target->keys, "rdc"))
        strings_add(words, "-fgpu-rdc");
    Reach reach = target_reach(project, target, FOR_COMPILING, false);
    add_include_flags(project, target, reach.include, words);
    strings_add_all(words, strings_vector(reach.flags));
    add_user_flags(project, target->flags, words);
    const char *variable = languages[language].variable;
    bool ok = !variable || (add_from_environment(words, "CPPFLAGS", steps->error) &&
                            add_from_environment(words, variable, steps->error));
    return ok ? words : NULL;
}

static const char *rule_name(Project *project, const Target *target, const char *kind) {
    g_autofree char *escaped = g_uri_escape_string(target->name, NULL, FALSE);
    return project_text(project, "%s.%s", kind, g_strdelimit(escaped, "%", '.'));
}

// A file of the target's own that is made from a source.
static const char *derived_path(Project *project, const Target *target, const char *source,
                                const char *suffix) {
    g_autoptr(GString) path = g_string_new(source);
    g_string_replace(path, "../", "__/", 0);
    return project_text(project, OWN_FOLDER "/objects/%s/%s%s", target->name, path->str, suffix);
}

// Cython names a module after its file, and Python imports it only under that name.
static bool must_name_module(const Target *target) {
    const char *dot = strrchr(target->name, '.');
    g_autofree char *wanted = g_strconcat(dot ? dot + 1 : target->name, ".pyx", NULL);
    int count = 0;
    for (guint i = 0; i < target->sources->len; i++) {
        g_autofree char *name = g_path_get_basename(strings_at(target->sources, i));
        if (strcmp(name, wanted) == 0)
            return false;
        count += g_str_has_suffix(name, ".pyx");
    }
    return count == 1;
}

// Returns the C or C++ file that it makes.
static const char *write_cython(Steps *steps, const Target *target, const char *source) {
    Project *project = steps->project;
    const char *output =
        derived_path(project, target, source, cython_output_suffix(project, source));
    ninja_build(steps->ninja, output, "cython", VECTOR(project_from_build(project, source)),
                VECTOR(CYTHON_FACTS, OWN_FACTS), NULL);
    ninja_words(steps->ninja, "options", strings_vector(cython_options(project, target)));
    if (must_name_module(target))
        ninja_words(steps->ninja, "last",
                    VECTOR("--", project_text(project, "--module-name=%s", target->name)));
    ninja_label(steps->ninja, source);
    return output;
}

// A translation must still find what has no copy in its tree, such as "../data/table.txt". Returns
// the words of the compile's command, as JSON.
static const char *search_beside_original(Steps *steps, const char *source, const char *json) {
    Project *project = steps->project;
    if (!project_is_for(project, PLATFORM_HIP))
        return json;
    g_autofree char *folder = g_path_get_dirname(project_from_build(project, source));
    const char *const *words = VECTOR("-idirafter", folder);
    g_autofree char *more = ninja_json_words(words);
    ninja_words(steps->ninja, "beside", words);
    return project_text(project, "%s, %s", json, more);
}

static bool write_compiles(Steps *steps, Target *target) {
    Project *project = steps->project;
    const char *rules[LANGUAGE_COUNT] = {0}, *json[LANGUAGE_COUNT] = {0};
    for (guint i = 0; i < target->sources->len; i++) {
        const char *source = strings_at(target->sources, i);
        const char *input = g_str_has_suffix(source, ".pyx") ? write_cython(steps, target, source)
                                                             : mirror_path(project, source);
        Language language = language_of(input);
        if (!rules[language]) {
            Strings *words = compile_words(steps, target, language);
            if (!words)
                return false;
            rules[language] = rule_name(project, target, languages[language].name);
            ninja_rule(steps->ninja, rules[language], strings_vector(words),
                       "$beside -MD -MF $out.d -MT object -c $in -o $out",
                       "  depfile = $out.d\n  deps = gcc\n" SHOWN("Compiling"));
            g_free(words->pdata[0]);
            words->pdata[0] = g_build_filename(project->folder->path, CC, NULL);
            json[language] = project_own(project, ninja_json_words(strings_vector(words)), g_free);
        }
        const char *object = derived_path(project, target, source, ".o");
        ninja_build(steps->ninja, object, rules[language], VECTOR(input),
                    VECTOR(HOST_FACTS, language == LANGUAGE_GPU ? GPU_FACTS : NULL),
                    project_is_for(project, PLATFORM_HIP) ? TRANSLATED : NULL);
        ninja_label(steps->ninja, source);
        ninja_note_compile(steps->ninja, search_beside_original(steps, source, json[language]),
                           input, object);
        strings_add(target->objects, object);
    }
    return true;
}

static const char *soname(Project *project, const Target *target) {
    return project->version ? project_text(project, "lib%s.so.%d", target->name,
                                           version_part(project->version, 0))
                            : project_text(project, "lib%s.so", target->name);
}

// The build folder is laid out as a prefix, so that one run path serves there and once installed.
static const char *file_of(Project *project, const Target *target) {
    if (target->sources->len == 0)
        return NULL;
    if (target->type == TARGET_SHARED)
        return project_text(project, "lib/lib%s.so%s%s", target->name, project->version ? "." : "",
                            project->version ? project->version : "");
    if (target->type == TARGET_STATIC)
        return project_text(project, "lib/lib%s.a", target->name);
    if (target->type != TARGET_PYTHON)
        return project_text(project, "bin/%s", target->name);
    g_autofree char *module = g_strdelimit(g_strdup(target->name), ".", '/');
    return project_text(project, "%s/%s%s", project->python.site, module, project->python.suffix);
}

static void add_run_path(Project *project, const Target *target, Strings *words) {
    g_autofree char *folder = g_path_get_dirname(project_text(project, "/%s", target->file));
    g_autofree char *to_lib = relative_path("/lib", folder);
    strings_addf(words, "-Wl,-rpath,$ORIGIN/%s", to_lib);
    strings_add(words, "-Wl,-rpath-link,lib"); // for the libraries that those need in turn
}

// `inputs` go through a response file, since there may be thousands.
static void write_from_list(Steps *steps, const char *output, const char *rule, Strings *inputs,
                            const char *const *implicit) {
    g_autofree char *name = g_strdelimit(g_strdup(output), "/", '_');
    ninja_build(steps->ninja, output, rule, strings_vector(inputs), implicit, NULL);
    // Names of targets need no escape, and ninja reads this one both as a path and in a command.
    g_string_append_printf(steps->ninja->text, "  list = " OWN_FOLDER "/%s.list\n", name);
    ninja_label(steps->ninja, output);
}

static Strings *link_inputs(Project *project, const Target *target, const Reach *reach,
                            bool *has_shared) {
    Strings *inputs = project_strings(project);
    strings_add_all(inputs, strings_vector(target->objects));
    for (guint i = 1; i < reach->targets->len; i++) {
        const Target *other = reach->targets->pdata[i];
        strings_add_all(inputs, VECTOR(other->file));
        *has_shared |= other->file && other->type == TARGET_SHARED;
    }
    return inputs;
}

static void add_if_file(Project *project, const char *path, Strings *files) {
    g_autofree char *absolute = g_canonicalize_filename(path, project->folder->path);
    if (path_is_within(absolute, project->folder->path) ||
        g_file_test(absolute, G_FILE_TEST_IS_DIR))
        return;
    // Watched even if absent, since ninja can name only a file that exists.
    strings_add(project->watched, absolute);
    if (g_file_test(absolute, G_FILE_TEST_IS_REGULAR))
        strings_add_new(files, absolute);
}

// The values of a one-letter option, joined to it or after it.
static Strings *option_values(Project *project, Strings *flags, const char *option) {
    Strings *values = project_strings(project);
    for (const char *const *word = strings_vector(flags); *word; word++)
        if (g_str_has_prefix(*word, option))
            strings_add_all(values, VECTOR((*word)[2] ? *word + 2 : word[1]));
    return values;
}

// The files that a link's options lead to: operands, linker scripts, and what -l finds through -L.
static Strings *files_in_flags(Project *project, Strings *flags) {
    Strings *files = project_strings(project);
    for (guint i = 0; i < flags->len; i++) {
        const char *word = strings_at(flags, i);
        g_auto(GStrv) parts = g_strsplit_set(word, *word == '-' ? ",=" : "", -1);
        // A map is written by the link, not read.
        for (char **part = parts; *part && !g_str_has_suffix(*part, "-Map"); part++)
            add_if_file(project, *part + (g_str_has_prefix(*part, "-T") ? 2 : 0), files);
    }
    const Strings *folders = option_values(project, flags, "-L"),
                  *names = option_values(project, flags, "-l");
    for (guint i = 0; i < folders->len; i++) {
        for (guint j = 0; j < names->len; j++) {
            const char *folder = strings_at(folders, i), *name = strings_at(names, j);
            if (*name == ':')
                add_if_file(project, project_text(project, "%s/%s", folder, name + 1), files);
            add_if_file(project, project_text(project, "%s/lib%s.so", folder, name), files);
            add_if_file(project, project_text(project, "%s/lib%s.a", folder, name), files);
        }
    }
    return files;
}

static bool write_link(Steps *steps, const Target *target) {
    Project *project = steps->project;
    Reach reach = target_reach(project, target, FOR_LINKING, false);
    bool has_shared = false;
    Strings *inputs = link_inputs(project, target, &reach, &has_shared), *flags = reach.flags;
    if (target->type == TARGET_SHARED || target->type == TARGET_PYTHON)
        strings_add(flags, "-shared");
    if (target->type == TARGET_SHARED)
        strings_addf(flags, "-Wl,-soname,%s", soname(project, target));
    if (has_shared)
        add_run_path(project, target, flags);
    add_user_flags(project, target->link_flags, flags);
    if (!add_from_environment(flags, "LDFLAGS", steps->error))
        return false;
    Strings *files = files_in_flags(project, flags);
    for (guint i = 0; i < files->len; i++)
        strings_add_all(project->plain_inputs, VECTOR(target->file, strings_at(files, i)));
    write_from_list(steps, target->file, "link", inputs, strings_vector(files));
    ninja_words(steps->ninja, "flags", strings_vector(flags));
    return true;
}

static void plan_library_links(Project *project, const Target *target) {
    const char *names[] = {target->file + strlen("lib/"), soname(project, target),
                           project_text(project, "lib%s.so", target->name)};
    for (size_t i = 1; i < G_N_ELEMENTS(names); i++) {
        const char *link = project_text(project, "lib/%s", names[i]);
        if (strcmp(names[i], names[i - 1]) == 0)
            continue;
        project_generate(project, link, names[i - 1], true);
        install_plan(project->installs, INSTALL_LINK, names[i - 1], link);
    }
}

// A plain linker does no device link, so the installed archive has the result of one in it.
static const char *write_linked_archive(Steps *steps, const Target *target) {
    Project *project = steps->project;
    Reach reach = target_reach(project, target, FOR_LINKING, false);
    bool has_shared = false;
    const char *object = derived_path(project, target, "device-link", ".o");
    const char *archive = project_text(project, OWN_FOLDER "/install/%s", target->file);
    write_from_list(steps, object, "link", link_inputs(project, target, &reach, &has_shared), NULL);
    ninja_words(steps->ninja, "flags", VECTOR("-dlink", "-fPIC"));
    Strings *members = project_strings(project);
    strings_add_all(members, strings_vector(target->objects));
    strings_add(members, object);
    write_from_list(steps, archive, "archive", members, NULL);
    return archive;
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
