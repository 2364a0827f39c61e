#include "toolchain/arch.h"

#include <string.h>

#include "base/error.h"
#include "base/paths.h"
#include "base/settings.h"
#include "toolchain/gpu.h"
#include "toolchain/version.h"

// The first and the last CUDA that build for each. One not listed is left for nvcc to judge.
static const struct {
    const char *numbers, *first, *last;
} nvidia_archs[] = {
    {"30 32", "6.0", "10.2"},
    {"35 37", "6.5", "11.8"},
    {"50 52 53", "6.5", "12.9"},
    {"60 61 62", "8.0", "12.9"},
    {"70", "9.0", "12.9"},
    {"72", "10.0", "12.9"},
    {"75", "10.0"},
    {"80", "11.0"},
    {"86", "11.1"},
    {"87", "11.4"},
    {"89 90", "11.8"},
    {"90a", "12.0"},
    {"100 100a 120 120a", "12.8"},
    {"101 101a", "12.8", "12.9"},
    {"101f", "12.9", "12.9"},
    {"100f 103 103a 103f 120f 121 121a 121f", "12.9"},
    {"88 110 110a 110f", "13.0"},
};

const char *arch_number(const char *arch) {
    const char *underscore = strchr(arch, '_');
    return underscore ? underscore + 1 : arch;
}

static Platform arch_platform(const char *arch) {
    if (g_regex_match_simple("^(sm|compute)_[0-9]{2,3}[af]?$", arch, G_REGEX_RAW, 0))
        return PLATFORM_CUDA;
    if (g_regex_match_simple("^(gfx[0-9][0-9a-z-]*(:[a-z]+[+-])*|amdgcnspirv)$", arch, G_REGEX_RAW,
                             0))
        return PLATFORM_HIP;
    return PLATFORM_ANY;
}

static bool add_arch(Strings *archs, const char *text, Platform *platform, GError **error) {
    g_autoptr(GString) arch = g_string_new(text);
    if (g_ascii_isdigit(*text)) {
        g_string_replace(arch, ".", "", 1);
        g_string_prepend(arch, "sm_");
    }
    Platform vendor = arch_platform(arch->str);
    if (!vendor)
        return fail(error, "'%s' is not an architecture such as sm_90, gfx90a or native", text);
    if (*platform && vendor != *platform)
        return fail(error, "%s is for %s, but this build is for %s; one build has one vendor", text,
                    platform_name(vendor), platform_name(*platform));
    *platform = vendor;
    strings_add_new(archs, arch->str);
    return true;
}

static void add_present(Strings *archs, const Gpus *gpus, Platform *platform) {
    for (guint i = 0; i < gpus->list->len; i++) {
        const Gpu *gpu = gpus->list->pdata[i];
        if (gpu->arch && (!*platform || gpu->platform == *platform)) {
            *platform = gpu->platform;
            strings_add_new(archs, gpu->arch);
        }
    }
}

static bool add_native(Strings *archs, Platform *platform, GError **error) {
    g_autoptr(Gpus) gpus = gpus_find(false);
    g_autoptr(Strings) present = strings_new();
    add_present(present, gpus, platform);
    for (guint i = 0; i < present->len; i++)
        strings_add_new(archs, strings_at(present, i));
    return present->len ||
           fail(error,
                "'native' needs a GPU, and %s; name an architecture, as in --offload-arch=%s "
                "(--arch, for other commands than cc)",
                gpus->problem ? gpus->problem : "none was found",
                *platform == PLATFORM_HIP ? "gfx90a" : "sm_90");
}

Strings *archs_parse(const char *list, Platform *platform, GError **error) {
    g_autoptr(Strings) archs = strings_new();
    g_auto(GStrv) items = g_strsplit_set(list, ",; ", -1);
    bool native = false;
    for (int i = 0; items[i]; i++) {
        if (strcmp(items[i], "native") == 0)
            native = true;
        else if (*items[i] && !add_arch(archs, items[i], platform, error))
            return NULL;
    }
    if (native && !*platform && !platform_parse(setting("GPUMAKE_PLATFORM"), platform, error))
        return NULL;
    if (native && !add_native(archs, platform, error))
        return NULL;
    if (!archs->len) {
        fail(error, "the list of architectures is empty");
        return NULL;
    }
    return g_steal_pointer(&archs);
}

Strings *archs_default(Platform *platform, GError **error) {
    const char *list = setting("GPUMAKE_ARCH");
    if (list) {
        Strings *archs = archs_parse(list, platform, error);
        g_prefix_error(error, "GPUMAKE_ARCH: ");
        return archs;
    }
    if (!*platform && !platform_parse(setting("GPUMAKE_PLATFORM"), platform, error))
        return NULL;
    g_autoptr(Gpus) gpus = gpus_find(false);
    Strings *archs = strings_new();
    add_present(archs, gpus, platform);
    return archs;
}

static bool check_nvidia(const char *version, const char *arch, const char **needed,
                         GError **error) {
    for (size_t i = 0; version && i < G_N_ELEMENTS(nvidia_archs); i++) {
        g_auto(GStrv) numbers = g_strsplit(nvidia_archs[i].numbers, " ", -1);
        const char *first = nvidia_archs[i].first, *last = nvidia_archs[i].last;
        bool too_old = version_compare(version, first) < 0;
        if (!g_strv_contains((const char *const *)numbers, arch_number(arch)) ||
            (!too_old && (!last || version_compare_parts(version, last, 2) <= 0)))
            continue;
        if (needed)
            *needed = too_old ? first : last;
        return fail(error, "%s needs CUDA %s or %s, and this is CUDA %s", arch,
                    too_old ? first : last, too_old ? "newer" : "older", version);
    }
    return true;
}

bool arch_check(const Toolchain *toolchain, const char *arch, const char **needed, GError **error) {
    if (toolchain->platform == PLATFORM_CUDA)
        return check_nvidia(toolchain->version, arch, needed, error);
    if (!toolchain->bitcode || !g_str_has_prefix(arch, "gfx"))
        return true;
    const char *isa = arch + strlen("gfx");
    int length = (int)strcspn(isa, ":");
    g_autofree char *names = g_strdup_printf(
        "oclc_isa_version_%.*s.bc oclc_isa_version_%.*s.amdgcn.bc", length, isa, length, isa);
    g_autofree char *file = path_matching(toolchain->bitcode, names);
    return file || fail(error, "%s needs a newer ROCm: there is no bitcode for it in %s", arch,
                        toolchain->bitcode);
}
