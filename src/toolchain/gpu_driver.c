// Asks NVIDIA's libraries about the GPUs. This runs in a child, since they can hang or crash. It
// prints lines of tab-separated fields: "gpu ARCH NAME", "cuda VERSION" and "problem TEXT".
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "base/paths.h"
#include "toolchain/gpu.h"
#include "toolchain/machine.h"

enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76, ERROR_NO_DEVICE = 100, NAME_SIZE = 256 };

static const struct {
    int code;
    const char *meaning;
} driver_errors[] = {
    {34, "is a stub, which is only for linking"},
    {802, "says that the system is not ready; the fabric manager may not be running"},
    {803, "and the kernel module are of different versions"},
    {804, "is from a compatibility package that does not support this GPU"},
};

// A missing function gives -1. TYPES is the function's list of parameter types.
#define CALL(library, name, TYPES, ...)                                                            \
    (dlsym(library, name) ? ((int(*) TYPES)dlsym(library, name))(__VA_ARGS__) : -1)

// On WSL the libraries are in a folder of their own, which the loader's cache may not know.
static void *open_library(const char *name) {
    void *library = dlopen(name, RTLD_LAZY);
    g_autofree char *pattern = g_strconcat("usr/lib/wsl/lib/", name, NULL);
    g_autofree char *wsl = library ? NULL : path_matching(machine_root(), pattern);
    return wsl ? dlopen(wsl, RTLD_LAZY) : library;
}

static void add_gpu(GString *answer, int major, int minor, char *name) {
    g_string_append_printf(answer, "gpu\tsm_%d%d\t%s\n", major, minor,
                           g_strdelimit(name, "\t\n", ' '));
}

static void print_cuda_version(int code) {
    printf("\ncuda\t%d.%d\n", code / 1000, code % 1000 / 10);
}

static bool ask_management_library(GString *answer) {
    void *nvml = open_library("libnvidia-ml.so.1");
    unsigned count = 0;
    if (!nvml || CALL(nvml, "nvmlInit_v2", (void), ) != 0 ||
        CALL(nvml, "nvmlDeviceGetCount_v2", (unsigned *), &count) != 0 || count == 0)
        return false;
    for (unsigned i = 0; i < count; i++) {
        void *device = NULL;
        int major = 0, minor = 0;
        char name[NAME_SIZE] = "";
        if (CALL(nvml, "nvmlDeviceGetHandleByIndex_v2", (unsigned, void **), i, &device) ||
            CALL(nvml, "nvmlDeviceGetCudaComputeCapability", (void *, int *, int *), device, &major,
                 &minor) ||
            CALL(nvml, "nvmlDeviceGetName", (void *, char *, unsigned), device, name,
                 NAME_SIZE - 1))
            return false;
        add_gpu(answer, major, minor, name);
    }
    int version = 0;
    if (CALL(nvml, "nvmlSystemGetCudaDriverVersion_v2", (int *), &version) == 0)
        print_cuda_version(version);
    return true;
}

static void print_driver_error(void *cuda, int code) {
    struct link_map *map = NULL;
    const char *path = dlinfo(cuda, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "libcuda.so.1";
    const char *meaning = "failed";
    for (size_t i = 0; i < G_N_ELEMENTS(driver_errors); i++)
        if (driver_errors[i].code == code)
            meaning = driver_errors[i].meaning;
    printf("\nproblem\tthe driver library %s %s (error %d)\n", path, meaning, code);
}

static void ask_driver_library(GString *answer) {
    void *cuda = open_library("libcuda.so.1");
    if (!cuda) {
        puts("\nproblem\tthere is an NVIDIA device, but no driver library libcuda.so.1");
        ask_management_library(answer);
        return;
    }
    int version = 0, count = 0;
    if (CALL(cuda, "cuDriverGetVersion", (int *), &version) == 0)
        print_cuda_version(version);
    fflush(stdout);
    int code = CALL(cuda, "cuInit", (unsigned), 0);
    code = code ? code : CALL(cuda, "cuDeviceGetCount", (int *), &count);
    for (int i = 0; i < count && !code; i++) {
        int device = 0, major = 0, minor = 0;
        char name[NAME_SIZE] = "";
        code = CALL(cuda, "cuDeviceGet", (int *, int), &device, i);
        code = code ? code
                    : CALL(cuda, "cuDeviceGetAttribute", (int *, int, int), &major,
                           CAPABILITY_MAJOR, device);
        code = code ? code
                    : CALL(cuda, "cuDeviceGetAttribute", (int *, int, int), &minor,
                           CAPABILITY_MINOR, device);
        code = code
                   ? code
                   : CALL(cuda, "cuDeviceGetName", (char *, int, int), name, NAME_SIZE - 1, device);
        if (!code)
            add_gpu(answer, major, minor, name);
    }
    if (code && code != ERROR_NO_DEVICE)
        print_driver_error(cuda, code);
}

int gpu_ask_driver(const char *mode) {
    g_autoptr(GString) answer = g_string_new("");
    if (strcmp(mode, "cuda") == 0 || !ask_management_library(answer))
        ask_driver_library(g_string_truncate(answer, 0));
    printf("\n%s", answer->str);
    return 0;
}
