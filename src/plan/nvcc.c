// Reads the listing of `nvcc --dryrun`.
#include "plan/nvcc.h"

#include "base/error.h"
#include "plan/nvcc_builder.h"
#include "plan/words.h"

static const char LISTED[] = "#$ ";
static const char THREADS_IN_TEXT[] = "(?<!\\S)(?:-t|--threads)[=\\s]*\\d+(?!\\S)";
static const char DEPENDENCY_FILTER[] = "-- Filter Dependencies -- > ";
// GCC appends to the files that these name, so a step that is tried and given up would show there.
static const char *const dependency_variables[] = {"DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES",
                                                   NULL};

// nvcc's temporary names hold its process id, where VIRTUAL_NAME has its first zeros.
static void make_names_virtual(char *listing) {
    static const char start[] = "tmpxft_";
    for (char *at = listing; (at = strstr(at, start));) {
        at += strlen(start);
        if (strspn(at, "0123456789abcdef") == 8 && g_str_has_prefix(at + 8, "_00000000"))
            memset(at, '0', 8);
    }
}

static bool set_variable(Plan *plan, const char *line) {
    size_t length = strspn(line, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");
    if (!length || line[length] != '=')
        return false;
    g_autofree char *name = g_strndup(line, length);
    plan->env = g_environ_setenv(plan->env, name, line + length + 1, TRUE);
    return true;
}

// Linking is left as nvcc lists it.
static void add_link_command(Plan *plan, const char *line) {
    strings_add(plan->commands, line);
    for (guint i = 0; i < plan->artifacts->len; i++) {
        Artifact *artifact = plan->artifacts->pdata[i];
        artifact->linked |= !artifact->destination && strstr(line, artifact->name);
    }
}

static bool read_line(Builder *builder, const char *line, GError **error) {
    Plan *plan = builder->plan;
    if (set_variable(plan, line))
        return true;
    if (g_str_has_prefix(line, "rm " VIRTUAL_PATH))
        return true;
    if (g_str_has_prefix(line, DEPENDENCY_FILTER))
        return nvcc_add_dependency_file(builder, line + strlen(DEPENDENCY_FILTER), error);
    bool links = !builder->request->given[NVCC_STOPS_EARLY];
    g_autoptr(Strings) words = shell_split(line, plan->env, plan->commands->len ? NULL : error);
    const Tool *tool = words ? nvcc_tool_of(builder, words) : NULL;
    if (tool)
        return nvcc_add_step(builder, tool, words, error);
    if (!words && !plan->commands->len)
        return false;
    if (!links || *line == '-' || g_str_has_prefix(line, "rm "))
        return fail(error, "unknown step: %.*s", (int)strcspn(line, " "), line);
    add_link_command(plan, line);
    return true;
}

static bool read_listing(Builder *builder, char *listing, GError **error) {
    make_names_virtual(listing);
    bool listed = false;
    for (char *line, *rest = listing; (line = strsep(&rest, "\n")) && (rest || *line);) {
        if (g_str_has_prefix(line, LISTED)) {
            listed = true;
            if (!read_line(builder, line + strlen(LISTED), error))
                return false;
        } else if (listed && !g_str_has_prefix(line, "nvcc warning")) {
            return fail(error, "nvcc listed a step over several lines");
        } else {
            g_string_append_printf(builder->plan->warnings, "%s\n", line);
        }
    }
    return builder->plan->steps->len || fail(error, "nvcc listed no step");
}

// An option that gpumake does not know is harmless if nvcc just hands it to another tool.
static bool is_forwarded(const Plan *plan, const char *option) {
    for (guint i = 0; i < plan->steps->len; i++)
        if (strings_find(((Step *)plan->steps->pdata[i])->argv, option) >= 0)
            return true;
    for (guint i = 0; i < plan->commands->len; i++)
        if (strstr(strings_at(plan->commands, i), option))
            return true;
    return false;
}

static bool check_options(const Builder *builder, GError **error) {
    const Strings *unknown = builder->request->unknown;
    for (guint i = 0; i < unknown->len; i++)
        if (!is_forwarded(builder->plan, strings_at(unknown, i)))
            return fail(error, "unknown option %s", strings_at(unknown, i));
    return true;
}

static char *main_output(const Plan *plan, const NvccRequest *request) {
    if (plan->commands->len)
        return g_strdup(request->given[NVCC_OUTPUT] ? request->given[NVCC_OUTPUT] : "a.out");
    for (guint i = plan->artifacts->len; i-- > 0;) {
        const Artifact *artifact = plan->artifacts->pdata[i];
        if (artifact->destination)
            return g_strdup(artifact->destination);
    }
    return NULL;
}

static bool accept(const NvccRequest *request, GError **error) {
    if (request->given[NVCC_NOT_A_COMPILE] || !request->has_source) {
        g_set_error_literal(error, PLAN_NOT_A_COMPILE, 0, "not a compile");
        return false;
    }
    for (const char *const *name = dependency_variables; *name; name++)
        if (g_getenv(*name))
            return fail(error, "%s is set", *name);
    return !request->given[NVCC_REFUSED] ||
           fail(error, "the option %s is left to nvcc", request->given[NVCC_REFUSED]);
}

// With threads, nvcc lists its steps in an order of chance, so it is asked without them.
static char *ask_for_steps(const char *const *argv, const NvccRequest *request, Ask *ask,
                           GError **error) {
    g_autoptr(Strings) question = strings_from(VECTOR(argv[0], "--dryrun"));
    for (const char *const *word = argv + 1; *word; word++)
        if (!g_ptr_array_find(request->thread_words, *word, NULL))
            strings_add(question, *word);
    g_autoptr(Strings) saved = strings_new();
    for (const char *const *name = nvcc_flag_variables; *name; name++) {
        const char *flags = request->given[NVCC_THREADS] ? g_getenv(*name) : NULL;
        if (!flags)
            continue;
        strings_add_all(saved, VECTOR(*name, flags));
        g_auto(GStrv) parts = g_regex_split_simple(THREADS_IN_TEXT, flags, G_REGEX_RAW, 0);
        g_autofree char *rest = g_strjoinv("", parts);
        g_setenv(*name, rest, TRUE);
    }
    char *listing = ask(strings_vector(question), !request->native, error);
    for (guint i = 0; i < saved->len; i += 2)
        g_setenv(strings_at(saved, i), strings_at(saved, i + 1), TRUE);
    return listing;
}

Plan *nvcc_plan(const char *const *argv, Ask *ask, GError **error) {
    g_auto(NvccRequest) request = {0};
    if (!nvcc_request_parse(&request, argv + 1, error) || !accept(&request, error))
        return NULL;
    g_autofree char *listing = ask_for_steps(argv, &request, ask, error);
    if (!listing)
        return NULL;

    g_autoptr(Plan) plan = plan_new();
    g_autoptr(Strings) sources = strings_new();
    g_autoptr(GPtrArray) preprocessed = g_ptr_array_new();
    Builder builder = {plan, &request, sources, preprocessed};
    if (!read_listing(&builder, listing, error) || !check_options(&builder, error))
        return NULL;
    plan->output = main_output(plan, &request);
    if (!plan->output) {
        fail(error, "nvcc listed no output");
        return NULL;
    }
    // With threads, nvcc goes on with the other architectures after an error.
    const char *threads = request.given[NVCC_THREADS];
    plan->fails_plainly = threads && strcmp(threads, "1") != 0;
    return g_steal_pointer(&plan);
}
