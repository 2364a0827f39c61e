#include "toolchain/host.h"

#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/settings.h"
#include "toolchain/machine.h"
#include "toolchain/remedy.h"
#include "toolchain/version.h"

enum { VERSION_TIMEOUT_MS = 5000, HEADER_LIMIT = 1 << 20 };

// The limits from each CUDA version on, for an install that lacks crt/host_config.h.
static const struct {
    const char *cuda;
    int gcc, clang;
} limits[] = {
    {"13.1", 15, 21}, {"13.0", 15, 20}, {"12.8", 14, 19}, {"12.6", 13, 18}, {"12.4", 13, 17},
    {"12.2", 12, 16}, {"12.1", 12, 15}, {"12.0", 12, 14}, {"11.8", 11, 14}, {"11.6", 11, 13},
    {"11.4", 11, 12}, {"11.2", 10, 11}, {"11.1", 10, 10}, {"11.0", 9, 9},   {"10.1", 8, 8},
};

int host_compiler_limit(const Toolchain *toolchain, bool is_clang) {
    if (!toolchain || toolchain->platform != PLATFORM_CUDA)
        return 0;
    g_autofree char *path = path_below_any(toolchain->include_dirs, "crt/host_config.h", NULL);
    g_autofree char *text = path ? file_read_text(path, HEADER_LIMIT, NULL, NULL) : NULL;
    g_autofree char *number = version_after(text, is_clang ? "__clang_major__ >= " : "__GNUC__ > ");
    if (number)
        return version_part(number, 0) - is_clang;
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++)
        if (version_compare(toolchain->version, limits[i].cuda) >= 0)
            return is_clang ? limits[i].clang : limits[i].gcc;
    return 0;
}

bool host_compiler_suits(const Toolchain *toolchain, const HostCompiler *compiler) {
    int limit = host_compiler_limit(toolchain, compiler->is_clang);
    return !limit || compiler->major <= limit;
}

void host_compiler_free(HostCompiler *compiler) {
    g_free(compiler->path);
    g_free(compiler);
}

// The real name, such as x86_64-linux-gnu-g++-12, usually has the version, and saves a process.
static HostCompiler *identify(const char *path, const char *source) {
    g_autofree char *real = path_real(path);
    const char *name = real ? strrchr(real, '/') : "";
    g_autofree char *clang = version_after(name, "/clang-");
    g_autofree char *gcc = version_after(name, "g++-");
    if (!clang && !gcc) {
        g_auto(ProcessResult) result = {0};
        process_capture(VECTOR(path, "--version"), NULL, VERSION_TIMEOUT_MS, &result, NULL);
        clang = version_after(result.out->str, "clang version ");
        if (strstr(result.out->str, "Free Software Foundation"))
            gcc = version_after(result.out->str, ") ");
    }
    HostCompiler *compiler = g_new(HostCompiler, 1);
    *compiler =
        (HostCompiler){g_strdup(path), clang != NULL, version_part(clang ? clang : gcc, 0), source};
    return compiler;
}

// conda's activation script names its compiler this way.
static char *ccbin_in(const char *variable) {
    const char *flags = g_getenv(variable);
    g_auto(GStrv) words = g_strsplit_set(flags ? flags : "", " =", -1);
    for (int i = 0; words[i]; i++)
        if (g_strv_contains(VECTOR("-ccbin", "--compiler-bindir"), words[i]))
            return g_strdup(words[i + 1]);
    return NULL;
}

static char *named_by_variable(const Toolchain *toolchain, const char **source) {
    const char *value = setting(*source = "GPUMAKE_HOST_COMPILER");
    if (value || !toolchain || toolchain->platform != PLATFORM_CUDA)
        return g_strdup(value);
    char *ccbin = ccbin_in(*source = "NVCC_APPEND_FLAGS");
    ccbin = ccbin ? ccbin : ccbin_in(*source = "NVCC_PREPEND_FLAGS");
    if (ccbin)
        return ccbin;
    value = g_getenv(*source = "CUDAHOSTCXX");
    value = value && *value ? value : g_getenv(*source = "NVCC_CCBIN");
    return value && *value ? g_strdup(value) : NULL;
}

const char *host_compiler_variable(const Toolchain *toolchain) {
    const char *source = NULL;
    g_autofree char *name = named_by_variable(toolchain, &source);
    return name ? source : NULL;
}

// Like nvcc's -ccbin, this takes a folder or a C compiler too; the C++ driver is what links.
static HostCompiler *open_named(const char *name, const char *source, GError **error) {
    g_autofree char *path = g_file_test(name, G_FILE_TEST_IS_DIR)
                                ? path_matching(name, "g++ c++ clang++")
                                : g_find_program_in_path(name);
    if (!path || g_str_has_suffix(path, "/gpumake-cc")) {
        fail(error, "%s names '%s', which is not a host compiler", source, name);
        return NULL;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GString) sibling = g_string_new(strrchr(path, '/') + 1);
    if (!strstr(sibling->str, "++") && !g_string_replace(sibling, "gcc", "g++", 1) &&
        !g_string_replace(sibling, "clang", "clang++", 1))
        g_string_replace(sibling, "cc", "c++", 1);
    g_autofree char *cxx = path_matching(folder, sibling->str);
    return identify(cxx ? cxx : path, source);
}

static HostCompiler *first_suitable(const Toolchain *toolchain, const Strings *folders,
                                    const char *patterns, HostCompiler **refused) {
    for (guint i = 0; i < folders->len; i++) {
        g_autoptr(Strings) paths = paths_matching(strings_at(folders, i), patterns);
        for (guint j = 0; j < paths->len; j++) {
            if (is_launcher_link(strings_at(paths, j)))
                continue;
            g_autoptr(HostCompiler) compiler = identify(strings_at(paths, j), NULL);
            if (compiler->major && host_compiler_suits(toolchain, compiler))
                return g_steal_pointer(&compiler);
            if (compiler->major && !*refused)
                *refused = g_steal_pointer(&compiler);
        }
    }
    return NULL;
}

static HostCompiler *find_installed(const Toolchain *toolchain, HostCompiler **refused) {
    g_autoptr(Strings) folders = search_path("PATH");
    HostCompiler *compiler = first_suitable(toolchain, folders, "g++", refused);
    if (compiler)
        return compiler;
    if (toolchain)
        g_ptr_array_extend_and_steal(folders, paths_matching(toolchain->root, "bin"));
    if (toolchain && toolchain->llvm_root)
        g_ptr_array_extend_and_steal(folders, paths_matching(toolchain->llvm_root, "bin"));
    g_ptr_array_extend_and_steal(folders,
                                 paths_matching(machine_root(), "opt/rh/*toolset-*/root/usr/bin"));
    compiler = first_suitable(toolchain, folders, "g++ g++-[0-9]* *-conda-linux-gnu-g++", refused);
    return compiler ? compiler
                    : first_suitable(toolchain, folders, "c++ clang++ clang++-[0-9]*", refused);
}

HostCompiler *host_compiler_choose(const Toolchain *toolchain, const char *named, GError **error) {
    const char *source = "-ccbin";
    g_autofree char *name = named ? g_strdup(named) : named_by_variable(toolchain, &source);
    if (name)
        return open_named(name, source, error);
    g_autoptr(HostCompiler) refused = NULL;
    HostCompiler *compiler = find_installed(toolchain, &refused);
    if (compiler)
        return compiler;
    if (!refused) {
        fail(error, "there is no g++ or clang++ on PATH");
        return NULL;
    }
    g_autofree char *limit = g_strdup_printf("%d", host_compiler_limit(toolchain, false));
    g_autofree char *command = remedy(toolchain, NEED_HOST_COMPILER, limit);
    fail(error, "%s is version %d, and CUDA %s takes gcc up to %s; to get one: %s", refused->path,
         refused->major, toolchain->version, limit, command);
    return NULL;
}
