// The order in which installs are looked for, and the choice among them.
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/paths.h"
#include "base/settings.h"
#include "toolchain/gpu.h"
#include "toolchain/layout.h"
#include "toolchain/machine.h"

static const struct {
    const char *title, *program, *compiler_variable, *root_variables[6], *standard_places;
} vendors[] = {
    [PLATFORM_CUDA] = {"CUDA",
                       "nvcc",
                       "CUDACXX",
                       {"CUDAToolkit_ROOT", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT",
                        "NVHPC_CUDA_HOME"},
                       "usr/local/cuda usr/local/cuda-* opt/cuda "
                       "opt/nvidia/hpc_sdk/Linux_*/[0-9]*/cuda/[0-9]* usr"},
    [PLATFORM_HIP] = {"ROCm",
                      "hipcc",
                      NULL,
                      {"HIP_PATH", "ROCM_PATH", "ROCM_HOME"},
                      "opt/rocm opt/rocm-* opt/rocm/core-* usr/local usr"},
};

typedef struct {
    Platform platform;
    bool everything;
    GPtrArray *found;
    Strings *warnings;
} Search;

static GPtrArray *toolchains_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)toolchain_free);
}

static Toolchain *first_with_compiler(const Search *search) {
    for (guint i = 0; i < search->found->len; i++)
        if (((Toolchain *)search->found->pdata[i])->compiler)
            return search->found->pdata[i];
    return NULL;
}

static bool is_settled(const Search *search) {
    return !search->everything && first_with_compiler(search);
}

static bool is_known(const Search *search, const char *root) {
    for (guint i = 0; root && i < search->found->len; i++)
        if (strcmp(((Toolchain *)search->found->pdata[i])->root, root) == 0)
            return true;
    return false;
}

static void add(Search *search, Toolchain *toolchain, const char *reason) {
    if (toolchain && is_known(search, toolchain->root)) {
        toolchain_free(toolchain);
    } else if (toolchain) {
        toolchain->reason = g_strdup(reason);
        g_ptr_array_add(search->found, toolchain);
    }
}

static bool add_folder(const char *folder, const char *reason, void *data) {
    Search *search = data;
    add(search, layout_open(search->platform, folder), reason);
    return is_settled(search);
}

static void add_variable(Search *search, const char *variable, bool names_program) {
    const char *value = variable ? g_getenv(variable) : NULL;
    g_autofree char *real = path_real(value);
    if (!value || !*value || is_known(search, real))
        return;
    g_autofree char *program = names_program ? g_find_program_in_path(value) : NULL;
    Toolchain *toolchain = names_program ? layout_open_program(search->platform, program)
                                         : layout_open(search->platform, value);
    g_autofree char *spack = toolchain ? NULL : path_matching(value, ".spack");
    if (!toolchain && !spack) // Spack points ROCM_PATH at a part that is not HIP
        strings_addf(search->warnings, "%s is ignored: %s is not a %s install", variable, value,
                     vendors[search->platform].title);
    g_autofree char *reason = g_strconcat("named by ", variable, NULL);
    add(search, toolchain, reason);
}

// Only the program that the shell would run has a say, or the one that a launcher there would.
static void add_path(Search *search) {
    g_autoptr(Strings) folders = search_path("PATH");
    for (guint i = 0; i < folders->len; i++) {
        g_autofree char *program =
            path_matching(strings_at(folders, i), vendors[search->platform].program);
        if (!program || is_launcher_link(program))
            continue;
        g_autofree char *real = path_real(program);
        g_autofree char *prefix = g_canonicalize_filename("../..", real);
        g_autofree char *reason = g_strdup_printf("%s is on PATH", program);
        if (!is_known(search, prefix) || search->everything)
            add(search, layout_open_program(search->platform, program), reason);
        if (!search->everything)
            return;
    }
}

// Variables and PATH are always all read, to warn if they disagree. Returns how many of the
// installs found are named by a variable.
static guint run_search(Search *search) {
    Platform platform = search->platform;
    add_variable(search, vendors[platform].compiler_variable, true);
    for (const char *const *variable = vendors[platform].root_variables; *variable; variable++)
        add_variable(search, *variable, false);
    guint named = search->found->len;
    add_path(search);
    for (guint i = 1; i < search->found->len; i++) {
        const Toolchain *first = search->found->pdata[0], *other = search->found->pdata[i];
        strings_addf(search->warnings, "using %s (%s), not %s (%s)", first->root, first->reason,
                     other->root, other->reason);
    }
    if ((named && !search->everything) || is_settled(search) ||
        machine_visit_environments(add_folder, search))
        return named;
    g_autoptr(Strings) places = paths_matching(machine_root(), vendors[platform].standard_places);
    for (guint i = 0; i < places->len && !is_settled(search); i++)
        add_folder(strings_at(places, i), "in a standard place", search);
    return named;
}

static void extend_reason(Toolchain *toolchain, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void extend_reason(Toolchain *toolchain, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *more = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *before = toolchain->reason;
    toolchain->reason = g_strconcat(before, "; ", more, NULL);
}

static Toolchain *search_platform(Platform platform, Strings *warnings) {
    g_autoptr(GPtrArray) found = toolchains_new();
    Search search = {platform, false, found, warnings};
    guint named = run_search(&search), index = 0;
    if (!found->len)
        return NULL;
    if (!named && g_ptr_array_find(found, first_with_compiler(&search), &index) && index > 0)
        extend_reason(found->pdata[index], "%s comes first but has no compiler",
                      ((Toolchain *)found->pdata[0])->root);
    return g_ptr_array_steal_index(found, index);
}

static Toolchain *open_root(Platform platform, const char *root) {
    Toolchain *toolchain = layout_open(platform, root);
    if (toolchain)
        toolchain->reason = g_strdup("given as the root");
    return toolchain;
}

static Toolchain *resolve_platform(Platform platform, const char *root, Strings *warnings) {
    return root ? open_root(platform, root) : search_platform(platform, warnings);
}

static bool has_variable(Platform platform) {
    bool is_set =
        vendors[platform].compiler_variable && g_getenv(vendors[platform].compiler_variable);
    for (const char *const *variable = vendors[platform].root_variables; *variable; variable++)
        is_set |= g_getenv(*variable) != NULL;
    return is_set;
}

// With no GPU to go by, the user's variables speak, and failing those CUDA comes first.
static Platform likelier_platform(void) {
    bool amd = g_strv_contains(VECTOR("amd", "hcc"),
                               g_getenv("HIP_PLATFORM") ? g_getenv("HIP_PLATFORM") : "");
    return amd || (has_variable(PLATFORM_HIP) && !has_variable(PLATFORM_CUDA)) ? PLATFORM_HIP
                                                                               : PLATFORM_CUDA;
}

// The other vendor's install is taken if the first has none, or if nothing speaks for the first
// and only the other's can compile.
static Toolchain *resolve_either(const char *root, Strings *warnings) {
    Platform present = gpu_platform(), first = present ? present : likelier_platform();
    g_autoptr(Toolchain) toolchain = resolve_platform(first, root, warnings);
    if (toolchain && present)
        extend_reason(toolchain, "an %s GPU is present", first == PLATFORM_CUDA ? "NVIDIA" : "AMD");
    if (toolchain && (present || toolchain->compiler || has_variable(first)))
        return g_steal_pointer(&toolchain);
    g_autoptr(Toolchain) other =
        resolve_platform(first == PLATFORM_CUDA ? PLATFORM_HIP : PLATFORM_CUDA, root, warnings);
    return !toolchain || (other && other->compiler) ? g_steal_pointer(&other)
                                                    : g_steal_pointer(&toolchain);
}

static void report_absence(Platform platform, const char *root, Strings *warnings, GError **error) {
    const char *title = platform ? vendors[platform].title : "CUDA or ROCm";
    if (root) {
        fail(error, "the root %s %s a %s install", root,
             g_file_test(root, G_FILE_TEST_EXISTS) ? "is not" : "does not exist, so it is not",
             title);
        return;
    }
    g_autofree char *ignored = g_strjoinv("; ", (char **)strings_vector(warnings));
    fail(error,
         "no %s install was found through the usual variables, PATH, the active environment or "
         "the standard places%s%s ('gpumake doctor' says how to get one)",
         title, *ignored ? "; " : "", ignored);
    if (error)
        (*error)->code = ENOENT;
}

bool toolchain_is_absent(const GError *error) {
    return error->code == ENOENT;
}

Toolchain *toolchain_resolve(Platform platform, const char *root, GError **error) {
    if (!platform && !platform_parse(setting("GPUMAKE_PLATFORM"), &platform, error)) {
        g_prefix_error(error, "GPUMAKE_PLATFORM: ");
        return NULL;
    }
    root = root ? root : setting("GPUMAKE_ROOT");
    g_autoptr(Strings) warnings = strings_new();
    Toolchain *toolchain =
        platform ? resolve_platform(platform, root, warnings) : resolve_either(root, warnings);
    if (toolchain)
        strings_add_all(toolchain->warnings, strings_vector(warnings));
    else
        report_absence(platform, root, warnings, error);
    return toolchain;
}

GPtrArray *toolchain_list(Platform platform) {
    GPtrArray *all = toolchains_new();
    g_autoptr(Strings) warnings = strings_new();
    for (Platform each = PLATFORM_CUDA; each <= PLATFORM_HIP; each++) {
        Search search = {each, true, toolchains_new(), warnings};
        if (!platform || platform == each)
            run_search(&search);
        g_ptr_array_extend_and_steal(all, search.found);
    }
    return all;
}
