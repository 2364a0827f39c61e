// The steps that turn a target's sources into objects.
#include <string.h>

#include "base/paths.h"
#include "project/python.h"
#include "project/resolve.h"
#include "project/step_writer.h"
#include "project/usage.h"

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

bool write_compiles(Steps *steps, Target *target) {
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
