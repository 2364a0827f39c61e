#include <string.h>

#include "base/paths.h"
#include "base/quoting.h"
#include "toolchain/component.h"
#include "toolchain/doctor.h"
#include "toolchain/machine.h"
#include "toolchain/remedy.h"
#include "toolchain/version.h"

// The names that AMD's installer and Spack give to the folder of a release.
#define RELEASE_FOLDER                                                                             \
    "^(rocm|hip|hip-rocclr|llvm-amdgpu|rocm-device-libs|hsa-rocr-dev|hsakmt-roct|comgr|rocminfo)-" \
    "(?=[0-9]+\\.[0-9])"

// The ROCm release that a file or folder lies in, or NULL if nothing around it says.
static char *release_of(const char *path) {
    g_autofree char *folder = path_real(path);
    for (char *slash; folder && (slash = strrchr(folder, '/')); *slash = '\0') {
        g_autofree char *text = read_below(folder, ".info/version");
        g_auto(GStrv) halves = g_regex_split_simple(RELEASE_FOLDER, slash + 1, G_REGEX_RAW, 0);
        guint count = g_strv_length(halves);
        if (text || count > 1)
            return version_after(text ? text : halves[count - 1], "");
    }
    return NULL;
}

static void check_release(Examination *exam, const char *release, const char *part,
                          const char *path) {
    g_autofree char *own = release_of(path);
    if (!own || version_compare_parts(own, release, 2) == 0)
        return;
    g_autofree char *root = shell_word(exam->toolchain->root);
    doctor_note(exam, SEVERITY_ERROR, "mixed-releases",
                g_strdup_printf("unset HIPCXX HIP_CLANG_PATH LLVM_PATH HIP_DEVICE_LIB_PATH "
                                "DEVICE_LIB_PATH HSA_PATH ROCMINFO_PATH COMGR_PATH; "
                                "eval \"$(gpumake env --platform hip --root %s)\"",
                                root),
                "%s (%s) is from ROCm %s, but HIP in %s is from ROCm %s", part, path, own,
                exam->toolchain->root, release);
}

static void check_releases(Examination *exam) {
    Toolchain *toolchain = exam->toolchain;
    g_autofree char *release = release_of(toolchain->root);
    if (!release)
        return;
    check_release(exam, release, "clang", toolchain->compiler);
    check_release(exam, release, "the bitcode", toolchain->bitcode);
    for (const char *const *name = VECTOR("HSA_PATH", "ROCMINFO_PATH", "COMGR_PATH"); *name; name++)
        check_release(exam, release, *name, g_getenv(*name));
    for (const CatalogEntry *entry = catalog; entry->name; entry++) {
        const Component *component = component_find(toolchain, entry->name);
        if (component->libraries->len)
            check_release(exam, release, entry->name, strings_at(component->libraries, 0));
    }
    // Up to 6, the two share their major version. The minor differs in some releases.
    int major = version_part(toolchain->version, 0);
    if (major && major < 7 && major != version_part(release, 0))
        doctor_note(exam, SEVERITY_ERROR, "mixed-releases",
                    remedy(toolchain, NEED_TOOLKIT, release), "%s is ROCm %s, but holds HIP %s",
                    toolchain->root, release, toolchain->version);
}

// The runtime loads it. From 3.7 to 4.2 hipcc also links it, which takes the development package.
static void check_numa(Examination *exam) {
    const Toolchain *toolchain = exam->toolchain;
    bool is_linked = version_compare_parts(toolchain->version, "4.2", 2) <= 0;
    g_autoptr(Strings) folders = search_path("LD_LIBRARY_PATH");
    strings_add_all(folders, strings_vector(toolchain->library_dirs));
    g_ptr_array_extend_and_steal(folders, paths_matching(machine_root(), SYSTEM_LIBRARY_FOLDERS));
    g_autofree char *library = path_below_any(
        folders, is_linked ? "libnuma.so" : "libnuma.so.1 rocm_sysdeps/lib/*numa.so*", NULL);
    // Spack builds find their own copy through their run paths.
    if (!library && version_compare(toolchain->version, "3.7") >= 0 &&
        toolchain->packager != PACKAGER_SPACK)
        doctor_note(exam, SEVERITY_ERROR, "no-libnuma", remedy(toolchain, NEED_NUMA, NULL),
                    "HIP needs libnuma, which is missing");
}

// clang takes the C++ library's headers from the newest GCC that it finds, and tries no other.
static void check_cxx_headers(Examination *exam) {
    g_autoptr(Strings) starts =
        paths_matching(machine_root(), "usr/lib*/gcc/" CPU_NAME "-*/[0-9]*/crtbegin.o");
    g_autofree char *newest = NULL;
    for (guint i = 0; i < starts->len; i++) {
        g_autofree char *folder = g_path_get_dirname(strings_at(starts, i));
        const char *version = strrchr(folder, '/') + 1;
        if (version_compare(version, newest) > 0) {
            g_free(newest);
            newest = g_strdup(version);
        }
    }
    g_autofree char *header = g_strconcat("usr/include/c++/", newest, "/cmath", NULL);
    if (newest && exam->toolchain->packager != PACKAGER_CONDA && !machine_has(header))
        doctor_note(exam, SEVERITY_ERROR, "no-cxx-headers",
                    remedy(exam->toolchain, NEED_CXX_HEADERS, newest),
                    "clang will not find <cmath>: it uses GCC %s, whose C++ headers "
                    "(libstdc++-%s-dev) are missing",
                    newest, newest);
}

void doctor_examine_rocm(Examination *exam) {
    check_releases(exam);
    check_numa(exam);
    check_cxx_headers(exam);
}
