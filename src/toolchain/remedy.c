#include "toolchain/remedy.h"

#include "toolchain/machine.h"
#include "toolchain/version.h"

// $V is the detail as MAJOR.MINOR, $D the same with a dash, and $0 the detail as given. A NULL
// command falls back on apt's or dnf's.
static const struct {
    Need need;
    Platform platform;
    const char *apt, *dnf, *distribution, *conda, *pip, *spack;
} remedies[] = {
    {NEED_COMPILER, PLATFORM_CUDA, "cuda-nvcc-$D", NULL, "nvidia-cuda-toolkit",
     "cuda-nvcc cuda-version=$V", "'cuda-toolkit[nvcc,cudart,cccl]==$V.*'", "cuda@$V"},
    {NEED_COMPILER, PLATFORM_HIP, "rocm-llvm", NULL, "hipcc", "hipcc",
     "'rocm[devel]' && rocm-sdk init", "llvm-amdgpu"},
    {NEED_RUNTIME, PLATFORM_CUDA, "cuda-cudart-dev-$D", "cuda-cudart-devel-$D", "nvidia-cuda-dev",
     "cuda-cudart-dev cuda-version=$V", "'nvidia-cuda-runtime==$V.*' 'nvidia-cuda-crt==$V.*'",
     "cuda@$V"},
    {NEED_RUNTIME, PLATFORM_HIP, "hip-dev", "hip-devel", "libamdhip64-dev", "hip-devel",
     "'rocm[devel]' && rocm-sdk init", "hip"},
    {NEED_BITCODE, PLATFORM_CUDA, "--reinstall cuda-nvcc-$D", "cuda-nvcc-$D",
     "--reinstall nvidia-cuda-toolkit", "cuda-nvvm cuda-version=$V", "'nvidia-nvvm==$V.*'",
     "cuda@$V"},
    {NEED_BITCODE, PLATFORM_HIP, "rocm-device-libs", NULL, NULL, "rocm-device-libs",
     "--force-reinstall rocm", "rocm-device-libs"},
    {NEED_TOOLKIT, PLATFORM_CUDA, "cuda-toolkit-$D", NULL, NULL,
     "cuda-nvcc cuda-cudart-dev cuda-version=$V", "'cuda-toolkit[nvcc,cudart,cccl]==$V.*'",
     "cuda@$V"},
    {NEED_TOOLKIT, PLATFORM_HIP, "rocm-hip-sdk", NULL, NULL, "hipcc hip-devel rocm-device-libs",
     "--upgrade 'rocm[devel]'", "hip"},
    {NEED_HOST_COMPILER, PLATFORM_ANY, "g++-$0", "gcc-toolset-$0-gcc-c++", NULL, "gxx=$0"},
    {NEED_CXX_HEADERS, PLATFORM_ANY, "libstdc++-$0-dev", "libstdc++-devel"},
    {NEED_DRIVER, PLATFORM_CUDA, "nvidia-driver-$0", "cuda-drivers"},
    {NEED_DRIVER, PLATFORM_HIP, "amdgpu-dkms", NULL, "firmware-amd-graphics"},
    {NEED_MATCHING_LIBRARY, PLATFORM_ANY, "--reinstall \"$(dpkg -S $0 | cut -d: -f1)\"",
     "--refresh \"$(rpm -qf --qf '%{NAME}' $0)\"", NULL, "--update-all"},
    {NEED_NUMA, PLATFORM_ANY, "libnuma-dev", "numactl-devel"},
    {NEED_PROGRAM, PLATFORM_ANY, "$0"},
};

static char *command_for(size_t row, Packager packager) {
    if (packager == PACKAGER_CONDA && remedies[row].conda)
        return g_strconcat("conda install -c conda-forge ", remedies[row].conda, NULL);
    if (packager == PACKAGER_PIP && remedies[row].pip)
        return g_strconcat("pip install ", remedies[row].pip, NULL);
    if (packager == PACKAGER_SPACK && remedies[row].spack)
        return g_strdup_printf("spack install %s && spack load %s", remedies[row].spack,
                               remedies[row].spack);
    const char *apt = remedies[row].apt, *dnf = remedies[row].dnf;
    if (machine_has("etc/redhat-release"))
        return g_strconcat("sudo dnf install ", dnf ? dnf : apt, NULL);
    if (packager == PACKAGER_SYSTEM && remedies[row].distribution)
        apt = remedies[row].distribution;
    return g_strconcat("sudo apt install ", apt, NULL);
}

char *remedy(const Toolchain *toolchain, Need need, const char *detail) {
    size_t row = 0;
    while (remedies[row].need != need ||
           (remedies[row].platform && remedies[row].platform != toolchain->platform))
        row++;
    detail = detail ? detail : toolchain->version;
    int major = version_part(detail, 0), minor = version_part(detail, 1);
    Packager packager = toolchain->packager;
    // Before CUDA 13 no wheel holds nvcc, and conda is the way to that version without root.
    if (packager == PACKAGER_PIP && toolchain->platform == PLATFORM_CUDA && major < 13 &&
        (need == NEED_COMPILER || need == NEED_TOOLKIT))
        packager = PACKAGER_CONDA;
    g_autofree char *command = command_for(row, packager);
    g_autofree char *dotted = g_strdup_printf("%d.%d", major, minor);
    GString *text = g_string_new(command);
    g_string_replace(text, "$V", dotted, 0);
    g_string_replace(text, "$D", g_strdelimit(dotted, ".", '-'), 0);
    g_string_replace(text, "$0", detail ? detail : "", 0);
    return g_string_free(text, FALSE);
}
