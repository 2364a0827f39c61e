#include "toolchain/toolchain.h"

#include <string.h>

#include "base/binary.h"
#include "base/error.h"
#include "base/paths.h"
#include "base/process.h"
#include "toolchain/remedy.h"
#include "toolchain/version.h"

enum { VERSION_TIMEOUT_MS = 5000 };

const char *platform_name(Platform platform) {
    return (const char *[]){NULL, "cuda", "hip"}[platform];
}

bool platform_parse(const char *name, Platform *platform, GError **error) {
    g_autofree char *lower = name ? g_ascii_strdown(name, -1) : NULL;
    if (!name)
        *platform = PLATFORM_ANY;
    else if (g_strv_contains(VECTOR("cuda", "nvidia"), lower))
        *platform = PLATFORM_CUDA;
    else if (g_strv_contains(VECTOR("hip", "rocm", "amd"), lower))
        *platform = PLATFORM_HIP;
    else
        return fail(error, "the platform is cuda or hip, not '%s'", name);
    return true;
}

void toolchain_free(Toolchain *toolchain) {
    char *texts[] = {toolchain->root,      toolchain->reason,  toolchain->version,
                     toolchain->compiler,  toolchain->bitcode, toolchain->hip_root,
                     toolchain->llvm_root, toolchain->hipcc,   toolchain->hipcc_path};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_ptr_array_unref(toolchain->include_dirs);
    g_ptr_array_unref(toolchain->library_dirs);
    g_ptr_array_unref(toolchain->warnings);
    g_clear_pointer(&toolchain->components, g_hash_table_unref);
    g_free(toolchain);
}

bool toolchain_require_compiler(const Toolchain *toolchain, GError **error) {
    if (toolchain->compiler)
        return true;
    g_autofree char *command = remedy(toolchain, NEED_COMPILER, NULL);
    return fail(error, "there is no compiler (%s) in %s (%s); to get one: %s",
                toolchain->platform == PLATFORM_CUDA ? "nvcc" : "clang++", toolchain->root,
                toolchain->layout, command);
}

static void find_nvcc_banner(const char *name, Span contents, void *banner) {
    if (strcmp(name, ".rodata") == 0 && !*(char **)banner)
        *(char **)banner = span_find(contents, "Cuda compilation tools, release ", 64);
}

// Starting nvcc takes as long as all the rest of `find`, and clang ten times that. nvcc holds the
// text that it would print, and up to 15 clang has a folder named by its whole version.
static char *version_from_files(const Toolchain *toolchain) {
    if (toolchain->platform == PLATFORM_CUDA) {
        g_autoptr(GBytes) program = file_map(toolchain->compiler);
        g_autofree char *banner = NULL;
        elf_visit_sections(span_of(program), ET_NONE, find_nvcc_banner, &banner);
        return version_after(banner, ", V");
    }
    g_autoptr(Strings) resources = paths_matching(toolchain->llvm_root, "lib/clang/*.*.*");
    return resources->len == 1 ? version_after(strrchr(strings_at(resources, 0), '/'), "/") : NULL;
}

char *toolchain_compiler_version(const Toolchain *toolchain) {
    char *version = version_from_files(toolchain);
    if (version || !toolchain->compiler)
        return version;
    g_auto(ProcessResult) result = {0};
    process_capture(VECTOR(toolchain->compiler, "--version"), NULL, VERSION_TIMEOUT_MS, &result,
                    NULL);
    return version_after(result.out->str,
                         toolchain->platform == PLATFORM_CUDA ? ", V" : "clang version ");
}

void toolchain_add_clang_flags(const Toolchain *toolchain, Strings *flags) {
    strings_addf(flags, "--rocm-path=%s", toolchain->root);
    // Debian's clang 15 refuses a --hip-path that has no .hipVersion, so it is given only if
    // needed.
    if (strcmp(toolchain->hip_root, toolchain->root) != 0 &&
        version_compare(toolchain->version, "4.3") >= 0)
        strings_addf(flags, "--hip-path=%s", toolchain->hip_root);
    if (version_length(toolchain->version) == 3 && version_compare(toolchain->version, "3.8") >= 0)
        strings_addf(flags, "--hip-version=%s", toolchain->version);
    if (toolchain->bitcode)
        strings_addf(flags, "--hip-device-lib-path=%s", toolchain->bitcode);
    // conda's clang has a sysroot of its own, which does not suit headers from outside conda.
    g_autofree char *conda = path_matching(toolchain->llvm_root, "conda-meta");
    if (conda && toolchain->packager != PACKAGER_CONDA)
        strings_add_all(flags, VECTOR("--sysroot=/", "--gcc-toolchain=/usr"));
}

const char *toolchain_hip_macro(const Toolchain *toolchain) {
    bool old = toolchain->version && version_compare(toolchain->version, "4.1") < 0;
    return old ? "-D__HIP_PLATFORM_HCC__" : "-D__HIP_PLATFORM_AMD__";
}

void toolchain_print_warnings(Toolchain *toolchain) {
    for (guint i = 0; i < toolchain->warnings->len; i++)
        complain("warning: %s", strings_at(toolchain->warnings, i));
    g_ptr_array_set_size(toolchain->warnings, 0);
}
