// Decides whether a command compiles HIP, and reads the commands that clang's driver lists for it.
#include "plan/hip.h"

#include "base/error.h"
#include "base/quoting.h"
#include "plan/hip_builder.h"

// Patterns of the words of a command.
static const char *const *const hip_words = VECTOR("hip", "-xhip", "--language=hip", "*.hip", "@*");
static const char *const *const hipcc_sources =
    VECTOR("*.cu", "*.cuh", "*.cpp", "*.cxx", "*.cc", "*.C");
static const char *const *const not_compiles =
    VECTOR("-###", "-E", "-M", "-MM", "-fsyntax-only", "--version", "--short-version", "--help*",
           "--cxxflags", "--ldflags", "-cc1*", "-print-*", "--print-*", "-dumpversion");
// The driver itself writes a file, with its options or its commands' times.
static const char *const *const driver_outputs =
    VECTOR("-MJ*", "-gen-cdb-fragment-path", "-fproc-stat-report*");
static const char *const *const architectures =
    VECTOR("--offload-arch=*", "--amdgpu-target=*", "--cuda-gpu-arch=*");

static bool has_any(const char *const *argv, const char *const *patterns) {
    for (argv++; *argv; argv++)
        if (fits_any(patterns, *argv))
            return true;
    return false;
}

static Plan *not_a_compile(GError **error) {
    g_set_error_literal(error, PLAN_NOT_A_COMPILE, 0, "not a HIP compile");
    return NULL;
}

// Before the first command come the driver's warnings. A command's first word is LD_LIBRARY_PATH.
static bool read_listing(Plan *plan, char *listing, GPtrArray *commands, GError **error) {
    g_string_append(plan->warnings, strsep(&listing, LISTED_COMMAND));
    for (char *text; (text = strsep(&listing, LISTED_COMMAND));) {
        const char *libraries = strsep(&text, LISTED_WORD_END), *word = NULL;
        if (*libraries)
            plan->env = g_environ_setenv(plan->env, "LD_LIBRARY_PATH", libraries, TRUE);
        Strings *words = strings_new();
        g_ptr_array_add(commands, words);
        while ((word = strsep(&text, LISTED_WORD_END)) && text)
            strings_add(words, word);
        if (!words->len || !word || *word)
            return fail(error, "the compiler prints messages between its steps");
    }
    return true;
}

static const char *value_after(const Strings *words, const char *flag) {
    return step_option(&(Step){.argv = (Strings *)words}, flag);
}

static bool compiles_hip(const GPtrArray *commands) {
    for (guint i = 0; i < commands->len; i++)
        if (g_strcmp0(value_after(commands->pdata[i], "-x"), "hip") == 0)
            return true;
    return false;
}

// Every pass over a source writes the same dependency file, so the last one's stands.
static bool has_last_word(const GPtrArray *commands, guint index) {
    const char *file = value_after(commands->pdata[index], "-dependency-file");
    while (file && ++index < commands->len)
        if (g_strcmp0(value_after(commands->pdata[index], "-dependency-file"), file) == 0)
            return false;
    return true;
}

// The link runs every time. If it fails, the plain compiler is run for its report, without the
// warnings that have been printed already.
static bool add_link(Plan *plan, Strings *words, const char *const *argv, GError **error) {
    g_autoptr(GString) link = g_string_new("");
    for (guint i = 0; i < words->len; i++) {
        const char *word = strings_at(words, i);
        Artifact *object = strstr(word, VIRTUAL_PATH) ? plan_find_artifact(plan, word) : NULL;
        g_autofree char *quoted = shell_word(word);
        if (object) {
            object->linked = true;
            g_free(object->name);
            object->name = g_strdup_printf(VIRTUAL_PATH "-%u.o", object->index);
            g_string_append_printf(link, "\"%s\" ", object->name);
        } else if (strstr(word, VIRTUAL_PATH) || *word == '@') {
            return fail(error, "the link uses a file in an unknown way");
        } else {
            g_string_append_printf(link, "%s ", quoted);
        }
    }
    g_autofree char *plain = shell_join(argv);
    strings_addf(plan->commands,
                 "{ messages=$(%s2>&1 >&3 3>&-); } 3>&1 || exec %s -w\n"
                 "[ -z \"$messages\" ] || printf '%%s\\n' \"$messages\" >&2",
                 link->str, plain);
    g_free(plan->output);
    plan->output = g_strdup(value_after(words, "-o"));
    return true;
}

static bool add_commands(Plan *plan, const GPtrArray *commands, const char *const *argv,
                         GError **error) {
    for (guint i = 0; i < commands->len; i++) {
        Strings *words = commands->pdata[i];
        bool links =
            i + 1 == commands->len && !hip_is_step(words) && value_after(words, "-m") != NULL;
        if (links ? !add_link(plan, words, argv, error)
                  : !hip_add_command(plan, words, has_last_word(commands, i), error))
            return false;
    }
    return plan->output || fail(error, "the compiler listed no output");
}

static bool can_list(const char *const *argv, GError **error) {
    for (const char *const *word = argv; *word; word++) {
        if (**word == '@' && !g_file_test(*word + 1, G_FILE_TEST_IS_REGULAR))
            return fail(error, "a response file is not a regular file"); // a pipe is read only once
        if (fits_any(driver_outputs, *word))
            return fail(error, "the option %s is left to clang", *word);
    }
    return true;
}

static Plan *plan_of(const char *const *argv, Ask *ask, bool repeatable, GError **error) {
    if (has_any(argv, not_compiles))
        return not_a_compile(error);
    if (!can_list(argv, error))
        return NULL;
    g_autoptr(Strings) question = strings_from(VECTOR(argv[0], LIST_OPTION));
    strings_add_all(question, argv + 1);
    g_autofree char *listing =
        ask(strings_vector(question), repeatable && !has_any(argv, VECTOR("*=native")), error);
    g_autoptr(Plan) plan = plan_new();
    g_autoptr(GPtrArray) commands =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    if (!listing || !read_listing(plan, listing, commands, error))
        return NULL;
    if (!compiles_hip(commands))
        return not_a_compile(error);
    // The driver stops at the first error, adds messages of its own, and removes some outputs.
    plan->fails_plainly = true;
    return add_commands(plan, commands, argv, error) ? g_steal_pointer(&plan) : NULL;
}

Plan *clang_plan(const char *const *argv, Ask *ask, GError **error) {
    return has_any(argv, hip_words) ? plan_of(argv, ask, true, error) : not_a_compile(error);
}

// Without an architecture, hipcc asks the machine for its GPUs, which no fact covers.
Plan *hipcc_plan(const char *const *argv, Ask *ask, GError **error) {
    if (!has_any(argv, hip_words) && !has_any(argv, hipcc_sources))
        return not_a_compile(error);
    return plan_of(argv, ask, has_any(argv, architectures) || g_getenv("HCC_AMDGPU_TARGET"), error);
}
