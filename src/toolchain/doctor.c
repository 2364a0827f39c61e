// The checks that hold for both vendors.
#include "toolchain/doctor.h"

#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/quoting.h"
#include "toolchain/arch.h"
#include "toolchain/component.h"
#include "toolchain/library.h"
#include "toolchain/machine.h"
#include "toolchain/remedy.h"
#include "toolchain/report.h"
#include "toolchain/version.h"

static const struct {
    const char *title, *oldest, *current, *runtime, *pci_vendor, *driver;
} vendors[] = {
    [PLATFORM_CUDA] = {"CUDA", "10.2", "13.0", "cudart", "0x10de", "580"},
    [PLATFORM_HIP] = {"ROCm", "3.5", NULL, "hip", "0x1002"},
};

void doctor_note(Examination *exam, Severity severity, const char *id, char *fix,
                 const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    json_array_append_new(exam->problems,
                          json_pack("{ss ss so so}", "id", id, "severity",
                                    severity == SEVERITY_ERROR ? "error" : "warning", "message",
                                    json_text(message), "fix", json_text(fix)));
    g_free(fix);
}

static bool has_card(Platform platform) {
    g_autoptr(Strings) devices = paths_matching(machine_root(), "sys/bus/pci/devices/*");
    for (guint i = 0; i < devices->len; i++) {
        g_autofree char *vendor = read_below(strings_at(devices, i), "vendor");
        g_autofree char *class = read_below(strings_at(devices, i), "class");
        if (g_strcmp0(vendor, vendors[platform].pci_vendor) == 0 && class &&
            (g_str_has_prefix(class, "0x03") || g_str_has_prefix(class, "0x12")))
            return true;
    }
    return false;
}

static bool has_gpu(const Gpus *gpus, Platform platform) {
    for (guint i = 0; i < gpus->list->len; i++)
        if (((Gpu *)gpus->list->pdata[i])->platform == platform)
            return true;
    return false;
}

static void check_driver_is_there(Examination *exam, const Toolchain *toolchain) {
    Platform platform = toolchain->platform;
    const char *problem = platform == PLATFORM_CUDA ? exam->gpus->problem : NULL;
    g_autofree char *kfd = path_matching(machine_root(), "dev/kfd");
    if (problem && strstr(problem, "stub"))
        doctor_note(exam, SEVERITY_ERROR, "driver",
                    g_strdup("take that folder off LD_LIBRARY_PATH or out of /etc/ld.so.conf.d, "
                             "then: sudo ldconfig"),
                    "%s", problem);
    else if (problem)
        doctor_note(exam, SEVERITY_ERROR, "driver",
                    strstr(problem, "no driver library")
                        ? remedy(toolchain, NEED_DRIVER, vendors[platform].driver)
                        : g_strdup("sudo reboot"),
                    "%s", problem);
    else if (gpu_platform() != platform && !has_gpu(exam->gpus, platform) && has_card(platform))
        doctor_note(
            exam, SEVERITY_WARNING, "driver",
            remedy(toolchain, NEED_DRIVER, vendors[platform].driver),
            "there is a card for %s, but no driver shows it (in a container, pass the GPU in)",
            vendors[platform].title);
    else if (platform == PLATFORM_HIP && kfd && access(kfd, R_OK | W_OK) != 0)
        doctor_note(exam, SEVERITY_ERROR, "driver",
                    g_strdup("sudo usermod -aG render,video \"$USER\""),
                    "this user may not open %s", kfd);
}

static void check_library_path(Examination *exam) {
    g_autoptr(Strings) entries = search_path("LD_LIBRARY_PATH");
    g_autoptr(Strings) stubs = strings_new();
    for (guint i = entries->len; i-- > 0;)
        if (is_stubs_folder(strings_at(entries, i)))
            g_ptr_array_insert(stubs, 0, g_ptr_array_steal_index(entries, i));
    g_autofree char *rest = g_strjoinv(":", (char **)strings_vector(entries));
    g_autofree char *quoted = shell_word(rest);
    for (guint i = 0; i < stubs->len; i++)
        doctor_note(exam, SEVERITY_ERROR, "stubs",
                    *rest ? g_strconcat("export LD_LIBRARY_PATH=", quoted, NULL)
                          : g_strdup("unset LD_LIBRARY_PATH"),
                    "LD_LIBRARY_PATH has %s, whose libraries are only for linking and cannot run",
                    strings_at(stubs, i));
}

static void check_parts(Examination *exam) {
    Toolchain *toolchain = exam->toolchain;
    Platform platform = toolchain->platform;
    if (toolchain->version && version_compare(toolchain->version, vendors[platform].oldest) < 0)
        doctor_note(exam, SEVERITY_ERROR, "too-old",
                    remedy(toolchain, NEED_TOOLKIT, vendors[platform].current),
                    "%s %s is older than %s, the oldest that gpumake supports",
                    vendors[platform].title, toolchain->version, vendors[platform].oldest);
    if (!toolchain->compiler)
        doctor_note(exam, SEVERITY_ERROR, "no-compiler", remedy(toolchain, NEED_COMPILER, NULL),
                    "there is no compiler (%s) in %s",
                    platform == PLATFORM_CUDA ? "nvcc" : "clang++", toolchain->root);
    else if (!toolchain->bitcode)
        doctor_note(exam, SEVERITY_ERROR, "no-bitcode", remedy(toolchain, NEED_BITCODE, NULL),
                    "the device libraries (bitcode) are missing from %s", toolchain->root);
    const Component *runtime = component_find(toolchain, vendors[platform].runtime);
    if (!runtime->found)
        doctor_note(exam, SEVERITY_ERROR, "no-runtime", remedy(toolchain, NEED_RUNTIME, NULL),
                    "the runtime is incomplete: %s",
                    runtime->source ? runtime->source : "its headers are missing");
}

// A name with under three parts is a soname, which keeps only the major version.
static void check_libraries(Examination *exam) {
    for (const CatalogEntry *entry = catalog; entry->name; entry++) {
        const Component *component = component_find(exam->toolchain, entry->name);
        if (!(entry->traits & LIBRARY_HAS_VERSION) || !component->found || !component->version)
            continue;
        const char *library = strings_at(component->libraries, 0);
        g_autofree char *version = library_version(library);
        int parts = version_length(version) < 3 ? 1 : 2;
        g_autofree char *quoted = shell_word(library);
        if (version && version_compare_parts(version, component->version, parts) != 0)
            doctor_note(exam, SEVERITY_ERROR, "header-library-mismatch",
                        remedy(exam->toolchain, NEED_MATCHING_LIBRARY, quoted),
                        "the %s header in %s is version %s, but %s is version %s", entry->name,
                        strings_at(component->include_dirs, 0), component->version, library,
                        version);
    }
}

static void check_cards(Examination *exam) {
    Toolchain *toolchain = exam->toolchain;
    g_autoptr(Strings) seen = strings_new();
    for (guint i = 0; i < exam->gpus->list->len; i++) {
        const Gpu *gpu = exam->gpus->list->pdata[i];
        if (gpu->platform != toolchain->platform || !gpu->arch ||
            strings_find(seen, gpu->arch) >= 0)
            continue;
        strings_add(seen, gpu->arch);
        g_autoptr(GError) error = NULL;
        const char *needed = NULL;
        if (!arch_check(toolchain, gpu->arch, &needed, &error))
            doctor_note(exam, SEVERITY_ERROR, "unsupported-gpu",
                        remedy(toolchain, NEED_TOOLKIT, needed), "%s: %s", gpu->name,
                        error->message);
    }
}

// The program that a script's first line names, if it is not installed.
static char *missing_interpreter(const char *script) {
    g_autofree char *text = script_text(script);
    g_autofree char *line = text ? g_strndup(text, strcspn(text, "\n")) : NULL;
    g_auto(GStrv) words = NULL;
    if (!line || !g_shell_parse_argv(line + strlen("#!"), NULL, &words, NULL))
        return NULL;
    char **name = words;
    if (g_str_has_suffix(*name, "/env"))
        for (name++; *name && **name == '-';)
            name++;
    g_autofree char *found = *name ? g_find_program_in_path(*name) : NULL;
    return found ? NULL : g_strdup(*name);
}

static void check_scripts(Examination *exam) {
    const Toolchain *toolchain = exam->toolchain;
    g_autoptr(Strings) scripts = paths_matching(
        toolchain->root, toolchain->platform == PLATFORM_CUDA
                             ? "bin/nvcc"
                             : "bin/hipcc bin/hipconfig bin/rocm_agent_enumerator hip/bin/hipcc "
                               "hip/bin/hipconfig");
    for (guint i = 0; i < scripts->len; i++) {
        g_autofree char *interpreter = missing_interpreter(strings_at(scripts, i));
        if (!interpreter)
            continue;
        g_autofree char *name = g_path_get_basename(interpreter);
        g_autofree char *elsewhere = g_find_program_in_path(name);
        g_autofree char *package = shell_word(name);
        doctor_note(exam, SEVERITY_ERROR, "no-interpreter",
                    elsewhere ? shell_join(VECTOR("sudo", "ln", "-s", elsewhere, interpreter))
                              : remedy(toolchain, NEED_PROGRAM, package),
                    "%s needs %s, which is missing", strings_at(scripts, i), interpreter);
    }
}

static void examine_bare_machine(Examination *exam, Platform platform) {
    platform = platform ? platform : gpu_platform();
    if (!platform)
        platform =
            has_card(PLATFORM_HIP) && !has_card(PLATFORM_CUDA) ? PLATFORM_HIP : PLATFORM_CUDA;
    Toolchain wanted = {platform, platform == PLATFORM_CUDA ? PACKAGER_PIP : PACKAGER_SYSTEM};
    const char *version = exam->gpus->driver_cuda;
    doctor_note(exam, SEVERITY_ERROR, "no-toolchain",
                platform == PLATFORM_CUDA
                    ? remedy(&wanted, NEED_TOOLKIT, version ? version : vendors[platform].current)
                    : remedy(&wanted, NEED_COMPILER, NULL),
                "no %s install was found", vendors[platform].title);
    check_driver_is_there(exam, &wanted);
}

void doctor_examine(Examination *exam, Platform wanted) {
    Toolchain *toolchain = exam->toolchain;
    check_library_path(exam);
    if (!toolchain) {
        examine_bare_machine(exam, wanted);
        return;
    }
    check_parts(exam);
    check_libraries(exam);
    check_scripts(exam);
    check_driver_is_there(exam, toolchain);
    check_cards(exam);
    (toolchain->platform == PLATFORM_CUDA ? doctor_examine_cuda : doctor_examine_rocm)(exam);
    g_autofree char *root = shell_word(toolchain->root);
    for (guint i = 0; i < toolchain->warnings->len; i++) {
        const char *warning = strings_at(toolchain->warnings, i);
        const char *ignored = strstr(warning, " is ignored");
        doctor_note(exam, SEVERITY_WARNING, "variables",
                    ignored ? g_strdup_printf("unset %.*s", (int)(ignored - warning), warning)
                            : g_strdup_printf("eval \"$(gpumake env --platform %s --root %s)\"",
                                              platform_name(toolchain->platform), root),
                    "%s", warning);
    }
}
