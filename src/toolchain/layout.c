#include "toolchain/layout.h"

#include <fnmatch.h>
#include <string.h>

#include "base/paths.h"
#include "base/process.h"
#include "toolchain/component.h"
#include "toolchain/machine.h"

enum { WRAPPER_TIMEOUT_MS = 5000 };

// Every field after the name holds patterns below the root. In those for folders, $T is the folder
// of this CPU's target and $V the root's own name. The first row whose marker exists describes the
// root.
typedef struct {
    Platform platform;
    Packager packager;
    const char *name, *marker, *includes, *libraries, *bitcode;
} Layout;

#define TOOLKIT_INCLUDES "$T/include $T/include/cccl"
#define TOOLKIT_LIBRARIES "$T/lib $T/lib64"
#define SYSTEM_LIBRARIES "lib/" MULTIARCH " lib64 lib"
#define MATH "../../math_libs/$V/"
#define WHEELS(part)                                                                               \
    "cuda_*/" part " cublas/" part " cufft/" part " curand/" part " cusolver/" part                \
    " cusparse/" part " nv*/" part

static const Layout layouts[] = {
    {PLATFORM_CUDA, PACKAGER_CONDA, "conda", "conda-meta", TOOLKIT_INCLUDES, "$T/lib",
     "nvvm/libdevice"},
    {PLATFORM_CUDA, PACKAGER_PIP, "pip wheels", "../../nvidia/cu[0-9][0-9]", "include include/cccl",
     "lib", "nvvm/libdevice"},
    {PLATFORM_CUDA, PACKAGER_PIP, "pip wheels", "cuda_runtime cuda_nvcc", WHEELS("include"),
     WHEELS("lib"), "cuda_nvcc/nvvm/libdevice"},
    {PLATFORM_CUDA, PACKAGER_VENDOR, "HPC SDK", "../../math_libs",
     TOOLKIT_INCLUDES " " MATH "$T/include " MATH "include ../../math_libs/include",
     TOOLKIT_LIBRARIES " " MATH "$T/lib " MATH "lib64 ../../math_libs/lib64", "nvvm/libdevice"},
    {PLATFORM_CUDA, PACKAGER_SPACK, "Spack", ".spack", TOOLKIT_INCLUDES, TOOLKIT_LIBRARIES,
     "nvvm/libdevice"},
    {PLATFORM_CUDA, PACKAGER_SYSTEM, "system packages",
     "lib/nvidia-cuda-toolkit lib/cuda include/cuda/cuda.h lib/" MULTIARCH "/libcudart.so",
     "include include/cccl include/cuda", SYSTEM_LIBRARIES,
     "lib/cuda/nvvm/libdevice lib/nvidia-cuda-toolkit/libdevice"},
    {PLATFORM_CUDA, PACKAGER_VENDOR, "NVIDIA's installer", ".", TOOLKIT_INCLUDES, TOOLKIT_LIBRARIES,
     "nvvm/libdevice"},

    {PLATFORM_HIP, PACKAGER_CONDA, "conda", "conda-meta", "include", "lib"},
    {PLATFORM_HIP, PACKAGER_PIP, "pip wheels", "../_rocm_sdk_core", "include",
     "lib ../_rocm_sdk_libraries*/lib"},
    {PLATFORM_HIP, PACKAGER_SPACK, "Spack", ".spack", "include", "lib lib64"},
    {PLATFORM_HIP, PACKAGER_SYSTEM, "system packages",
     "lib/" MULTIARCH "/libamdhip64.so lib64/libamdhip64.so", "include", SYSTEM_LIBRARIES},
    {PLATFORM_HIP, PACKAGER_VENDOR, "AMD's installer", ".", "include hip/include", "lib hip/lib"},
};

// Where the root lies from a folder that users give for it. Every row that fits is tried in turn.
#define CUDA_WHEELS(site) site "nvidia/cu[0-9][0-9] " site "nvidia"
#define ROCM_WHEELS(site) site "_rocm_sdk_devel " site "_rocm_sdk_core"
static const struct {
    Platform platform;
    const char *folder, *roots;
} approaches[] = {
    {PLATFORM_CUDA, "*/targets/*-linux", "../.."},
    {PLATFORM_CUDA, "*/usr/lib/cuda", "../.."},
    {PLATFORM_CUDA, "*/lib/nvidia-cuda-toolkit", "../.."},
    {PLATFORM_CUDA, "*/nvidia/cuda_*", ".."},
    {PLATFORM_CUDA, "*/nvidia", "cu[0-9][0-9]"},
    {PLATFORM_CUDA, "*/compilers", "../cuda/[0-9]*"},
    {PLATFORM_CUDA, "*/cuda", "[0-9]*.[0-9]*"},
    {PLATFORM_CUDA, "*", "."},
    {PLATFORM_CUDA, "*",
     "cuda/[0-9]* " CUDA_WHEELS("") " " CUDA_WHEELS("lib/python3*/site-packages/")},
    {PLATFORM_HIP, "*/hip", "../llvm/.. ../.info/.."},
    {PLATFORM_HIP, "*/_rocm_sdk_core", "../_rocm_sdk_devel"},
    {PLATFORM_HIP, "*", "."},
    {PLATFORM_HIP, "*", "core " ROCM_WHEELS("") " " ROCM_WHEELS("lib/python3*/site-packages/")},
};

// A root needs one of these files, or nvcc.
static const struct {
    const char *headers, *libraries, *version_from;
} essentials[] = {
    [PLATFORM_CUDA] = {"cuda_runtime_api.h cuda.h", "libcudart.so*", "cudart cuda"},
    [PLATFORM_HIP] = {"hip/hip_version.h hip/hip_runtime.h", "libamdhip64.so* libhip_hcc.so*",
                      "hip"},
};

static Strings *folders_of(const char *root, const char *patterns) {
    g_autofree char *target = path_matching(root, CUDA_TARGETS " targets/*-linux");
    g_autofree char *name = g_path_get_basename(root);
    g_autoptr(GString) text = g_string_new(patterns);
    g_string_replace(text, "$T", target ? target + strlen(root) + 1 : ".", 0);
    g_string_replace(text, "$V", name, 0);
    g_autoptr(Strings) matches = paths_matching(root, text->str);
    Strings *folders = strings_new();
    for (guint i = 0; i < matches->len; i++) {
        g_autofree char *real = path_real(strings_at(matches, i));
        if (real)
            strings_add_new(folders, real);
    }
    return folders;
}

static const Layout *layout_of(Platform platform, const char *root) {
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        g_autofree char *marker =
            layouts[i].platform == platform ? path_matching(root, layouts[i].marker) : NULL;
        if (marker)
            return &layouts[i];
    }
    return NULL;
}

// A script that does nothing but run nvcc shows where it is. Any other is run, and nvcc asked,
// which takes about 10 ms.
static char *nvcc_behind(const char *script, const char *text) {
    g_auto(GStrv) words = NULL;
    if (g_shell_parse_argv(text, NULL, &words, NULL) && g_strv_length(words) == 3 &&
        strcmp(words[0], "exec") == 0 && *words[1] == '/' && g_str_has_suffix(words[1], "/nvcc") &&
        !is_launcher_link(words[1]))
        return path_real(words[1]);
    static const char marker[] = "#$ _HERE_=";
    g_auto(ProcessResult) result = {0};
    process_capture(VECTOR(script, "-v", "no-such-input"), NULL, WRAPPER_TIMEOUT_MS, &result, NULL);
    const char *here = strstr(result.err->str, marker);
    if (!here)
        return NULL;
    here += strlen(marker);
    g_autofree char *wrapped = g_strdup_printf("%.*s/nvcc", (int)strcspn(here, "\n"), here);
    return path_real(wrapped);
}

// nvcc reads nvcc.profile from the folder that it was started in, so it is always run by its real
// path.
static char *real_nvcc(const char *program) {
    g_autofree char *real = program && !is_launcher_link(program) ? path_real(program) : NULL;
    g_autofree char *text = script_text(real);
    char *wrapped = text ? nvcc_behind(real, text) : NULL;
    return wrapped ? wrapped : g_steal_pointer(&real);
}

static bool has_essentials(const Toolchain *toolchain) {
    Platform platform = toolchain->platform;
    g_autofree char *file =
        path_below_any(toolchain->include_dirs, essentials[platform].headers, NULL);
    // Listing the system's library folder is slow, and a runtime alone in it is no toolchain.
    if (!file && !g_str_has_suffix(toolchain->root, "/usr"))
        file = path_below_any(toolchain->library_dirs, essentials[platform].libraries, NULL);
    return file || toolchain->compiler;
}

static void read_version(Toolchain *toolchain) {
    g_auto(GStrv) names = g_strsplit(essentials[toolchain->platform].version_from, " ", -1);
    for (int i = 0; names[i] && !toolchain->version; i++)
        toolchain->version = component_version_in(toolchain, names[i]);
    if (!toolchain->version && toolchain->platform == PLATFORM_CUDA)
        toolchain->version = toolchain_compiler_version(toolchain);
}

static Toolchain *describe(Platform platform, const char *root) {
    const Layout *layout = layout_of(platform, root);
    if (!layout)
        return NULL;
    g_autoptr(Toolchain) toolchain = g_new(Toolchain, 1);
    *toolchain = (Toolchain){.platform = platform,
                             .packager = layout->packager,
                             .layout = layout->name,
                             .root = g_strdup(root),
                             .bitcode = path_matching(root, layout->bitcode),
                             .include_dirs = folders_of(root, layout->includes),
                             .library_dirs = folders_of(root, layout->libraries),
                             .warnings = strings_new()};
    if (platform == PLATFORM_CUDA) {
        g_autofree char *nvcc = path_matching(root, "lib/nvidia-cuda-toolkit/bin/nvcc bin/nvcc");
        toolchain->compiler = real_nvcc(nvcc);
    }
    if (!has_essentials(toolchain))
        return NULL;
    read_version(toolchain);
    if (platform == PLATFORM_HIP)
        layout_complete_rocm(toolchain);
    return g_steal_pointer(&toolchain);
}

static char *prefix_of(const char *program) {
    return program ? g_canonicalize_filename("../..", program) : NULL;
}

static Toolchain *open_folder(Platform platform, const char *folder) {
    g_autofree char *real = path_real(folder);
    for (size_t i = 0; real && i < G_N_ELEMENTS(approaches); i++) {
        if (approaches[i].platform != platform || fnmatch(approaches[i].folder, real, 0) != 0)
            continue;
        g_autoptr(Strings) roots = paths_matching(real, approaches[i].roots);
        for (guint j = 0; j < roots->len; j++) {
            g_autofree char *root = path_real(strings_at(roots, j));
            Toolchain *toolchain = root ? describe(platform, root) : NULL;
            if (toolchain)
                return toolchain;
        }
    }
    return NULL;
}

// nvcc uses the headers beside its real self. A folder that only leads to it, as /usr/local often
// does, gives way to that install, unless nvcc stands alone there, as in a view of Spack or Nix.
Toolchain *layout_open(Platform platform, const char *folder) {
    g_autoptr(Toolchain) toolchain = open_folder(platform, folder);
    if (toolchain && platform == PLATFORM_CUDA && toolchain->compiler) {
        g_autofree char *home = prefix_of(toolchain->compiler);
        g_autoptr(Toolchain) own =
            strcmp(home, toolchain->root) != 0 ? open_folder(platform, home) : NULL;
        if (own && component_find(own, "cudart")->found)
            return g_steal_pointer(&own);
    }
    return g_steal_pointer(&toolchain);
}

Toolchain *layout_open_program(Platform platform, const char *program) {
    g_autofree char *real = platform == PLATFORM_CUDA ? real_nvcc(program) : path_real(program);
    g_autofree char *prefix = prefix_of(real);
    return layout_open(platform, prefix);
}
