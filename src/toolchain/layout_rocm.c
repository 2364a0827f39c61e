// ROCm's compiler and bitcode, which may each lie in a prefix of their own.
#include "toolchain/layout.h"

#include <string.h>

#include "base/binary.h"
#include "base/paths.h"
#include "toolchain/machine.h"
#include "toolchain/version.h"

#define CLANG_FOLDERS "lib/llvm/bin llvm/bin lib64/rocm/llvm/bin bin"
#define BITCODE_BY_CLANG                                                                           \
    "lib/clang/*/lib/amdgcn/bitcode lib/clang/*/amdgcn/bitcode amdgcn/bitcode lib/amdgcn/bitcode"
#define BITCODE_BY_ROOT                                                                            \
    "amdgcn/bitcode lib/amdgcn/bitcode lib/" MULTIARCH "/amdgcn/bitcode lib64/amdgcn/bitcode lib"

// Debian's hipcc names the one clang that suits its bitcode, and that is not the default clang++.
static char *clang_names(const Toolchain *toolchain) {
    static const char marker[] = "clang++-";
    g_autofree char *path = path_matching(toolchain->root, "bin/hipcc.pl bin/hipcc.bin bin/hipcc");
    g_autoptr(GBytes) file = toolchain->packager == PACKAGER_SYSTEM ? file_map(path) : NULL;
    g_autofree char *name = span_find(span_of(file), marker, 16);
    g_autofree char *number = version_after(name, marker);
    return number ? g_strdup_printf("clang++-%s clang++", number) : g_strdup("clang++");
}

static void add_variable(Strings *folders, const char *variable, const char *patterns) {
    g_autoptr(Strings) entries = search_path(variable);
    for (guint i = 0; i < entries->len; i++)
        g_ptr_array_extend_and_steal(folders, paths_matching(strings_at(entries, i), patterns));
}

static char *find_clang(Toolchain *toolchain) {
    const char *named = g_getenv("HIPCXX");
    char *clang = named && strstr(named, "clang") ? g_find_program_in_path(named) : NULL;
    if (clang) {
        toolchain->hipcc_path = g_path_get_dirname(clang);
        return clang;
    }
    g_autoptr(Strings) folders = strings_new();
    add_variable(folders, "HIP_CLANG_PATH", ".");
    guint given = folders->len;
    g_ptr_array_extend_and_steal(folders, paths_matching(toolchain->root, CLANG_FOLDERS));
    add_variable(folders, "LLVM_PATH", "bin");
    if (toolchain->packager == PACKAGER_SPACK)
        add_variable(folders, "CMAKE_PREFIX_PATH", "bin");
    g_autofree char *names = clang_names(toolchain);
    const char *folder = NULL;
    clang = path_below_any(folders, names, &folder);
    toolchain->hipcc_path = g_strdup(folder);
    named = g_getenv("HIP_CLANG_PATH");
    if (named && *named && (!given || folder != strings_at(folders, 0)))
        strings_addf(toolchain->warnings, "HIP_CLANG_PATH is ignored: %s has no clang++", named);
    return clang;
}

static char *find_bitcode(const Toolchain *toolchain) {
    g_autoptr(Strings) folders = strings_new();
    add_variable(folders, "HIP_DEVICE_LIB_PATH", ".");
    add_variable(folders, "DEVICE_LIB_PATH", ".");
    g_ptr_array_extend_and_steal(folders, paths_matching(toolchain->llvm_root, BITCODE_BY_CLANG));
    g_ptr_array_extend_and_steal(folders, paths_matching(toolchain->root, BITCODE_BY_ROOT));
    if (toolchain->packager == PACKAGER_SPACK)
        add_variable(folders, "CMAKE_PREFIX_PATH", "amdgcn/bitcode lib");
    const char *folder = NULL;
    g_free(path_below_any(folders, "ocml.bc ocml.amdgcn.bc", &folder));
    return path_real(folder);
}

void layout_complete_rocm(Toolchain *toolchain) {
    g_autofree char *clang = find_clang(toolchain);
    g_autofree char *real = path_real(clang);
    if (real) {
        // clang takes lld and its other tools from the folder that it is called in, and its mode
        // from its name.
        toolchain->llvm_root = g_canonicalize_filename("../..", real);
        toolchain->compiler = path_matching(toolchain->llvm_root, "bin/clang++");
        if (!toolchain->compiler)
            toolchain->compiler = g_steal_pointer(&clang);
    }
    toolchain->bitcode = find_bitcode(toolchain);
    toolchain->hipcc = path_matching(toolchain->root, "bin/hipcc hip/bin/hipcc");
    bool old = version_compare(toolchain->version, "5.2") < 0;
    toolchain->hip_root = path_matching(toolchain->root, old ? "hip/include/.. ." : ".");
}
