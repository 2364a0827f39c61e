#include "toolchain/environment.h"

#include <string.h>

#include "base/paths.h"
#include "base/quoting.h"
#include "toolchain/arch.h"
#include "toolchain/component.h"
#include "toolchain/host.h"
#include "toolchain/report.h"
#include "toolchain/version.h"

typedef enum { SHELL_SH, SHELL_FISH, CMAKE, SPACK } Syntax;

typedef struct {
    Syntax syntax;
    GString *out;
} Output;

static char *quoted(Syntax syntax, const char *value) {
    if (syntax == SHELL_SH)
        return shell_word(value);
    g_autofree char *inner = backslash_escape(value, syntax == CMAKE ? "\\\"$" : "\\'");
    return g_strdup_printf(syntax == CMAKE ? "\"%s\"" : "'%s'", inner);
}

// A missing or empty value is left out.
static void set(Output *output, const char *name, const char *value) {
    if (!value || !*value)
        return;
    g_autofree char *text = quoted(output->syntax, value);
    if (output->syntax == CMAKE)
        g_string_append_printf(output->out, "set(%s %s CACHE STRING \"\")\n", name, text);
    else
        g_string_append_printf(output->out,
                               output->syntax == SHELL_SH ? "export %s=%s\n" : "set -gx %s %s\n",
                               name, text);
}

// An empty entry would mean the current folder, so none is left behind an unset variable.
static void prepend(Output *output, const char *name, const char *folder) {
    g_autofree char *text = quoted(output->syntax, folder);
    if (output->syntax == SHELL_SH)
        g_string_append_printf(output->out, "export %s=%s\"${%s:+:$%s}\"\n", name, text, name,
                               name);
    else
        g_string_append_printf(output->out, "set -gx %s %s $%s\n", name, text, name);
}

static void put_on_path(Output *output, const Toolchain *toolchain, const char *program) {
    if (!program || toolchain->packager == PACKAGER_SYSTEM)
        return;
    g_autofree char *folder = g_path_get_dirname(program);
    g_autoptr(Strings) path = search_path("PATH");
    if (strings_find(path, folder) != 0)
        prepend(output, "PATH", folder);
}

// CMake's spelling, "90;100-virtual", or PyTorch's, "9.0;10.0+PTX".
static char *cuda_arch_list(const Strings *archs, bool for_torch) {
    GString *list = g_string_new("");
    for (guint i = 0; i < archs->len; i++) {
        const char *arch = strings_at(archs, i), *number = arch_number(arch);
        int major = (int)strspn(number, G_CSET_DIGITS) - 1;
        const char *ptx = for_torch ? "+PTX" : "-virtual";
        g_string_append_printf(list, "%s%.*s%s%s%s", i ? ";" : "", major, number,
                               for_torch ? "." : "", number + major,
                               g_str_has_prefix(arch, "sm_") ? "" : ptx);
    }
    return g_string_free(list, FALSE);
}

// nvcc looks for the runtime in lib64, which the wheels do not have.
static const char *unlisted_library_dir(const Toolchain *toolchain) {
    bool is_needed = toolchain->packager == PACKAGER_PIP && toolchain->compiler;
    return is_needed && toolchain->library_dirs->len ? strings_at(toolchain->library_dirs, 0)
                                                     : NULL;
}

static void write_cuda(Output *output, Toolchain *toolchain, const Strings *archs) {
    g_autoptr(GError) error = NULL;
    g_autoptr(HostCompiler) host =
        toolchain->compiler ? host_compiler_choose(toolchain, NULL, &error) : NULL;
    if (error)
        strings_addf(toolchain->warnings, "no host compiler is set: %s", error->message);
    g_autofree char *arch_list = cuda_arch_list(archs, false);
    const char *library_dir = unlisted_library_dir(toolchain);
    bool cmake = output->syntax == CMAKE;
    set(output, "CUDAToolkit_ROOT", toolchain->root);
    set(output, cmake ? "CMAKE_CUDA_COMPILER" : "CUDACXX", toolchain->compiler);
    set(output, cmake ? "CMAKE_CUDA_HOST_COMPILER" : "CUDAHOSTCXX", host ? host->path : NULL);
    set(output, cmake ? "CMAKE_CUDA_ARCHITECTURES" : "CUDAARCHS", arch_list);
    if (cmake) {
        const Component *runtime = component_find(toolchain, "cudart");
        g_autofree char *flag = g_strconcat("-L", library_dir, NULL);
        g_autofree char *flags = shell_word(flag);
        set(output, "CUDA_TOOLKIT_ROOT_DIR", toolchain->root);
        set(output, "CUDA_CUDART", runtime->found ? strings_at(runtime->libraries, 0) : NULL);
        set(output, "CMAKE_CUDA_FLAGS", library_dir ? flags : NULL);
        return;
    }
    g_autofree char *torch_list = cuda_arch_list(archs, true);
    for (const char *const *name = VECTOR("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"); *name; name++)
        set(output, *name, toolchain->root);
    set(output, "NVHPC_CUDA_HOME", g_getenv("NVHPC_CUDA_HOME") ? toolchain->root : NULL);
    set(output, "NVCC_CCBIN", host ? host->path : NULL);
    set(output, "TORCH_CUDA_ARCH_LIST", torch_list);
    put_on_path(output, toolchain, toolchain->compiler);
    if (library_dir)
        prepend(output, "LIBRARY_PATH", library_dir);
}

// The prefix of a part of ROCm: below the root, else where the user's variable says, as in Spack.
static char *part_prefix(const Toolchain *toolchain, const char *patterns, const char *variable) {
    char *own = path_matching(toolchain->root, patterns);
    const char *given = g_getenv(variable);
    return own ? own : g_strdup(given && *given ? given : toolchain->root);
}

static char *hsa_prefix(const Toolchain *toolchain) {
    return part_prefix(toolchain, "hsa include/hsa/../..", "HSA_PATH");
}

static char *rocminfo_prefix(const Toolchain *toolchain) {
    g_autofree char *program = path_matching(toolchain->root, "bin/rocminfo");
    return part_prefix(toolchain, program ? "." : NULL, "ROCMINFO_PATH");
}

// The user's other flags are kept. hipcc gives them all to a shell.
static char *hipcc_flags(const Toolchain *toolchain) {
    const char *before = g_getenv("HIPCC_COMPILE_FLAGS_APPEND");
    g_auto(GStrv) words = NULL;
    g_autoptr(Strings) flags = strings_new();
    if (before && *before)
        g_shell_parse_argv(before, NULL, &words, NULL);
    for (int i = 0; words && words[i]; i++)
        if (!g_str_has_prefix(words[i], "--rocm-path="))
            strings_add(flags, words[i]);
    if (version_compare(toolchain->version, "3.8") >= 0)
        strings_addf(flags, "--rocm-path=%s", toolchain->root);
    return shell_join(strings_vector(flags));
}

static void write_rocm_cmake(Output *output, const Toolchain *toolchain, Strings *archs, bool old) {
    g_autofree char *arch_list = g_strjoinv(";", (char **)strings_vector(archs));
    g_autoptr(Strings) flags = strings_new();
    toolchain_add_clang_flags(toolchain, flags);
    g_autofree char *flag_line = shell_join(strings_vector(flags));
    set(output, "HIP_PLATFORM", old ? "rocclr" : "amd");
    set(output, "HIP_RUNTIME", old ? "ROCclr" : "rocclr");
    set(output, "HIP_ROOT_DIR", toolchain->hip_root);
    set(output, "CMAKE_PREFIX_PATH", toolchain->root);
    set(output, "CMAKE_HIP_PLATFORM", "amd");
    set(output, "CMAKE_HIP_COMPILER", toolchain->compiler);
    set(output, "CMAKE_HIP_COMPILER_ROCM_ROOT", toolchain->root);
    set(output, "CMAKE_HIP_FLAGS", flag_line);
    for (const char *const *name =
             VECTOR("CMAKE_HIP_ARCHITECTURES", "GPU_TARGETS", "AMDGPU_TARGETS");
         *name; name++)
        set(output, *name, arch_list);
}

static void write_rocm(Output *output, const Toolchain *toolchain, Strings *archs) {
    bool old = toolchain->version && version_compare(toolchain->version, "4.1") < 0;
    // hipcc gives $HSA_PATH/include to -isystem, and /usr/include there breaks #include_next.
    g_autofree char *hsa = output->syntax != CMAKE && strcmp(toolchain->root, "/usr") == 0
                               ? path_matching(toolchain->root, "include/hsa")
                               : hsa_prefix(toolchain);
    set(output, "ROCM_PATH", toolchain->root);
    set(output, "HIP_PATH", toolchain->hip_root);
    set(output, "HIP_COMPILER", "clang");
    set(output, "HSA_PATH", hsa);
    if (output->syntax == CMAKE) {
        write_rocm_cmake(output, toolchain, archs, old);
        return;
    }
    g_autofree char *rocminfo = rocminfo_prefix(toolchain);
    g_autofree char *flags = hipcc_flags(toolchain);
    g_autofree char *arch_list = g_strjoinv(",", (char **)strings_vector(archs));
    set(output, "ROCM_HOME", toolchain->root);
    set(output, "HIP_PLATFORM", old ? "hcc" : "amd");
    set(output, "HIP_CLANG_PATH", toolchain->hipcc_path);
    set(output, "ROCMINFO_PATH", rocminfo);
    set(output, "DEVICE_LIB_PATH", toolchain->bitcode);
    set(output, "HIP_DEVICE_LIB_PATH", toolchain->bitcode);
    set(output, "LLVM_PATH", toolchain->llvm_root);
    set(output, "HIPCC_COMPILE_FLAGS_APPEND", flags);
    set(output, "HCC_AMDGPU_TARGET", arch_list);
    put_on_path(output, toolchain, toolchain->hipcc);
}

static void add_external(GString *out, const char *package, const char *version,
                         const char *prefix) {
    if (!version || !prefix)
        return;
    // A JSON string is a YAML string too.
    json_auto_t *text = json_text(prefix);
    g_autofree char *path = json_dumps(text, JSON_ENCODE_ANY);
    g_string_append_printf(out,
                           "  %s:\n    buildable: false\n    externals:\n"
                           "    - spec: \"%s@%s\"\n      prefix: %s\n",
                           package, package, version, path);
}

// Spack numbers every part of ROCm by the release, and NVIDIA's add-ons by their own versions.
static void add_libraries(GString *out, Toolchain *toolchain, const char *release) {
    for (const CatalogEntry *entry = catalog; entry->name; entry++) {
        const Component *component = component_find(toolchain, entry->name);
        bool is_package =
            release ? !(entry->traits & IS_CORE) : entry->traits & IS_ADD_ON && entry->libraries;
        if (!is_package || !component->found)
            continue;
        g_autofree char *prefix = g_strdup(strings_at(component->include_dirs, 0));
        char *include = g_strrstr(prefix, "/include");
        if (include)
            *include = '\0';
        add_external(out, entry->spack_name ? entry->spack_name : entry->name,
                     release ? release : component->version, prefix);
    }
}

static void write_spack(Toolchain *toolchain, GString *out) {
    g_string_append(out, "packages:\n");
    if (toolchain->platform == PLATFORM_CUDA) {
        g_autofree char *version = toolchain_compiler_version(toolchain);
        add_external(out, "cuda", version ? version : toolchain->version, toolchain->root);
        add_libraries(out, toolchain, NULL);
        return;
    }
    const char *rocm = component_find(toolchain, "rocm")->version;
    g_autofree char *release = rocm
                                   ? g_strdup(rocm)
                                   : g_strdup_printf("%d.%d.0", version_part(toolchain->version, 0),
                                                     version_part(toolchain->version, 1));
    g_autofree char *hsa = hsa_prefix(toolchain);
    g_autofree char *rocminfo = rocminfo_prefix(toolchain);
    add_external(out, "hip", release, toolchain->hip_root);
    add_external(out, "llvm-amdgpu", release, toolchain->llvm_root);
    add_external(out, "hsa-rocr-dev", release, hsa);
    add_external(out, "rocminfo", release, rocminfo);
    add_libraries(out, toolchain, release);
}

static const char *const formats[] = {[SHELL_SH] = "sh", "fish", "cmake", "spack", NULL};

bool environment_has_format(const char *format) {
    return g_strv_contains(formats, format);
}

char *environment_text(Toolchain *toolchain, Strings *archs, const char *format) {
    Output output = {SHELL_SH, g_string_new("")};
    while (strcmp(formats[output.syntax], format) != 0)
        output.syntax++;
    if (output.syntax == SPACK)
        write_spack(toolchain, output.out);
    else if (toolchain->platform == PLATFORM_CUDA)
        write_cuda(&output, toolchain, archs);
    else
        write_rocm(&output, toolchain, archs);
    return g_string_free(output.out, FALSE);
}
