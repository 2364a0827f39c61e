#include <string.h>

#include "base/paths.h"
#include "base/quoting.h"
#include "toolchain/doctor.h"
#include "toolchain/host.h"
#include "toolchain/machine.h"
#include "toolchain/remedy.h"
#include "toolchain/version.h"

// The driver that each CUDA was released with, newest first.
static const struct {
    const char *cuda, *driver;
} paired_drivers[] = {
    {"13.3", "610"}, {"13.2", "595"}, {"13.1", "590"}, {"13.0", "580"}, {"12.9", "575"},
    {"12.8", "570"}, {"12.6", "560"}, {"12.5", "555"}, {"12.4", "550"}, {"12.3", "545"},
    {"12.2", "535"}, {"12.1", "530"}, {"12.0", "525"}, {"11.8", "520"}, {"11.7", "515"},
    {"11.6", "510"}, {"11.5", "495"}, {"11.4", "470"}, {"11.3", "465"}, {"11.2", "460"},
    {"11.1", "455"}, {"11.0", "450"}, {"10.2", "440"}, {"10.1", "418"}, {"0", "0"},
};

static void check_driver(Examination *exam) {
    const char *version = exam->toolchain->version, *kernel = exam->gpus->driver_version;
    size_t wanted = 0, installed = 0;
    while (version_compare(paired_drivers[wanted].cuda, version) > 0)
        wanted++;
    while (version_compare(paired_drivers[installed].driver, kernel) > 0)
        installed++;
    // The library's own word counts, since a compatibility package may be newer than the kernel
    // module. A Jetson's module has the board's release for a version.
    const char *supported = exam->gpus->driver_cuda;
    if (!supported && kernel && !machine_has("etc/nv_tegra_release"))
        supported = paired_drivers[installed].cuda;
    if (!supported || version_compare_parts(supported, version, 2) >= 0)
        return;
    bool same_family =
        version_part(supported, 0) == version_part(version, 0) && version_part(version, 0) >= 11;
    doctor_note(exam, same_family ? SEVERITY_WARNING : SEVERITY_ERROR, "driver-too-old",
                remedy(exam->toolchain, NEED_DRIVER, paired_drivers[wanted].driver),
                "the driver%s%s supports CUDA up to %s, and CUDA %s needs driver %s%s",
                kernel ? " " : "", kernel ? kernel : "", supported, version,
                paired_drivers[wanted].driver,
                same_family ? " to load PTX; machine code for this GPU does run" : "");
}

static void check_host_compiler(Examination *exam) {
    const Toolchain *toolchain = exam->toolchain;
    g_autoptr(GError) error = NULL;
    g_autoptr(HostCompiler) chosen = host_compiler_choose(toolchain, NULL, &error);
    g_autoptr(HostCompiler) plain = host_compiler_choose(NULL, NULL, NULL);
    const HostCompiler *unfit = chosen && chosen->source ? chosen : plain;
    g_autofree char *limit = g_strdup_printf("%d", host_compiler_limit(toolchain, false));
    if (!unfit || host_compiler_suits(toolchain, unfit)) {
        const char *variable = host_compiler_variable(toolchain);
        if (!chosen)
            doctor_note(exam, SEVERITY_ERROR, "host-compiler",
                        variable ? g_strconcat("unset ", variable, NULL)
                                 : remedy(toolchain, NEED_HOST_COMPILER, limit),
                        "%s", error->message);
        return;
    }
    bool worked_round = chosen && !chosen->source;
    g_autofree char *path = worked_round ? shell_word(chosen->path) : NULL;
    doctor_note(exam, worked_round ? SEVERITY_WARNING : SEVERITY_ERROR, "host-compiler",
                worked_round    ? g_strdup_printf("export NVCC_CCBIN=%s CUDAHOSTCXX=%s", path, path)
                : unfit->source ? g_strconcat("unset ", unfit->source, NULL)
                                : remedy(toolchain, NEED_HOST_COMPILER, limit),
                "%s is version %d, and CUDA %s takes %s up to %d%s%s", unfit->path, unfit->major,
                toolchain->version, unfit->is_clang ? "clang" : "gcc",
                host_compiler_limit(toolchain, unfit->is_clang),
                worked_round ? "; gpumake cc uses, but plain nvcc does not, " : "",
                worked_round ? chosen->path : "");
}

static char *wheel_version(const Toolchain *toolchain, const char *wheel) {
    g_autofree char *pattern = g_strdup_printf("../../%s-*.dist-info", wheel);
    g_autofree char *folder = path_matching(toolchain->root, pattern);
    return folder ? version_after(strrchr(folder, '/'), "-") : NULL;
}

// Wheels are versioned one by one, so pip readily makes a set that does not work together.
static void check_compiler_parts(Examination *exam) {
    const Toolchain *toolchain = exam->toolchain;
    g_autofree char *nvcc = wheel_version(toolchain, "nvidia_cuda_nvcc");
    g_autofree char *nvvm = wheel_version(toolchain, "nvidia_nvvm");
    if (nvcc && version_compare_parts(nvvm, nvcc, 2) > 0)
        doctor_note(exam, SEVERITY_ERROR, "wheel-mismatch", remedy(toolchain, NEED_BITCODE, nvcc),
                    "the wheel nvidia-nvvm %s is newer than nvidia-cuda-nvcc %s, whose ptxas will "
                    "refuse its PTX",
                    nvvm, nvcc);
    g_autofree char *compiler = toolchain_compiler_version(toolchain);
    if (compiler && version_compare_parts(compiler, toolchain->version, 2) != 0)
        doctor_note(exam, SEVERITY_WARNING, "compiler-header-mismatch",
                    remedy(toolchain, NEED_RUNTIME, compiler),
                    "nvcc is version %s, but the runtime's headers are version %s", compiler,
                    toolchain->version);
}

void doctor_examine_cuda(Examination *exam) {
    if (!exam->toolchain->version)
        return;
    check_driver(exam);
    if (exam->toolchain->compiler) {
        check_host_compiler(exam);
        check_compiler_parts(exam);
    }
}
