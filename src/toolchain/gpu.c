#include "toolchain/gpu.h"

#include <string.h>

#include "base/files.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/settings.h"
#include "toolchain/machine.h"
#include "toolchain/version.h"

#define NVIDIA_DEVICES "dev/nvidiactl dev/nvgpu dev/nvhost-gpu"
#define WSL_DRIVER "usr/lib/wsl/lib/libcuda.so.1"

enum { DRIVER_TIMEOUT_S = 5, LONGEST_TIMEOUT_S = 3600, FILE_LIMIT = 1 << 20 };

static void gpu_free(void *data) {
    Gpu *gpu = data;
    g_free(gpu->name);
    g_free(gpu->arch);
    g_free(gpu);
}

void gpus_free(Gpus *gpus) {
    g_ptr_array_unref(gpus->list);
    g_free(gpus->driver_version);
    g_free(gpus->driver_cuda);
    g_free(gpus->problem);
    g_free(gpus);
}

static Gpus *gpus_new(void) {
    Gpus *gpus = g_new0(Gpus, 1);
    gpus->list = g_ptr_array_new_with_free_func(gpu_free);
    return gpus;
}

static void add_gpu(Gpus *gpus, Platform platform, const char *name, const char *arch) {
    Gpu *gpu = g_new(Gpu, 1);
    *gpu = (Gpu){platform, g_strdup(name), g_strdup(arch)};
    g_ptr_array_add(gpus->list, gpu);
}

static int property(const char *properties, const char *key) {
    g_autofree char *lines = g_strconcat("\n", properties, NULL);
    g_autofree char *marker = g_strconcat("\n", key, " ", NULL);
    g_autofree char *value = version_after(lines, marker);
    return version_part(value, 0);
}

static void add_amd_node(Gpus *gpus, const char *node) {
    g_autofree char *properties = read_below(node, "properties");
    int target = property(properties, "gfx_target_version");
    if (!target && !property(properties, "simd_count"))
        return;
    g_autofree char *arch =
        target ? g_strdup_printf("gfx%d%d%x", target / 10000, target / 100 % 100, target % 100)
               : NULL;
    g_autofree char *card = g_strdup_printf("sys/class/drm/renderD%d/device/product_name",
                                            property(properties, "drm_render_minor"));
    g_autofree char *product = read_below(machine_root(), card);
    g_autofree char *family = read_below(node, "name");
    g_autofree char *name = g_strjoin(" ", "AMD", family && *family ? family : "GPU", NULL);
    add_gpu(gpus, PLATFORM_HIP, product && *product ? product : name, arch);
}

static void add_amd_gpus(Gpus *gpus) {
    g_autoptr(Strings) nodes = paths_matching(machine_root(), "sys/class/kfd/kfd/topology/nodes/*");
    for (guint i = nodes->len; i-- > 0;)
        add_amd_node(gpus, strings_at(nodes, i));
}

static bool nvidia_shows_device(void) {
    return machine_has(NVIDIA_DEVICES) || (machine_has("dev/dxg") && machine_has(WSL_DRIVER)) ||
           machine_has("proc/driver/nvidia/gpus/*");
}

Platform gpu_platform(void) {
    if (nvidia_shows_device())
        return PLATFORM_CUDA;
    g_autoptr(Gpus) gpus = gpus_new();
    add_amd_gpus(gpus);
    return gpus->list->len ? PLATFORM_HIP : PLATFORM_ANY;
}

// The wording differs between releases: the version is the first word of digits and dots.
static char *kernel_module_version(void) {
    g_autofree char *text =
        read_below(machine_root(), "proc/driver/nvidia/version sys/module/nvidia/version");
    g_auto(GStrv) words = g_strsplit_set(text ? text : "", " \n", -1);
    for (int i = 0; words[i]; i++)
        if (strchr(words[i], '.') && !words[i][strspn(words[i], "0123456789.")])
            return g_strdup(words[i]);
    return NULL;
}

// A stub library prints warnings of its own, so the child marks its lines.
static void read_answer(Gpus *gpus, const char *answer) {
    g_auto(GStrv) lines = g_strsplit(answer, "\n", -1);
    for (int i = 0; lines[i]; i++) {
        g_auto(GStrv) fields = g_strsplit(lines[i], "\t", 3);
        guint count = g_strv_length(fields);
        if (count == 3 && strcmp(fields[0], "gpu") == 0)
            add_gpu(gpus, PLATFORM_CUDA, fields[2], fields[1]);
        else if (count == 2 && strcmp(fields[0], "cuda") == 0 && !gpus->driver_cuda)
            gpus->driver_cuda = g_strdup(fields[1]);
        else if (count == 2 && strcmp(fields[0], "problem") == 0 && !gpus->problem)
            gpus->problem = g_strdup(fields[1]);
    }
}

// The file for the driver's answer, named by all that could change it; NULL if none is to be kept.
static char *answer_path(const Gpus *gpus) {
    g_autofree char *boot = read_below(machine_root(), "proc/sys/kernel/random/boot_id");
    if (!boot)
        return NULL;
    g_autoptr(Strings) facts = paths_matching(machine_root(), "dev/nvidia[0-9]*");
    strings_addf(facts, "%s %s", boot, gpus->driver_version ? gpus->driver_version : "");
    for (const char *const *name = VECTOR("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER",
                                          "NVIDIA_VISIBLE_DEVICES", "LD_LIBRARY_PATH");
         *name; name++)
        strings_add(facts, g_getenv(*name) ? g_getenv(*name) : "unset");
    g_autofree char *text = g_strjoinv("\n", (char **)strings_vector(facts));
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return g_strdup_printf("%s/gpumake-gpus/%.32s", g_get_user_runtime_dir(), key);
}

// One that forwards calls to another machine's GPU needs no device here.
static bool has_own_driver_library(void) {
    g_autoptr(Strings) folders = search_path("LD_LIBRARY_PATH");
    g_autofree char *library = path_below_any(folders, "libcuda.so.1 libnvidia-ml.so.1", NULL);
    return library != NULL;
}

static void add_nvidia_gpus(Gpus *gpus, bool thorough, bool keep) {
    g_autofree char *path = keep ? answer_path(gpus) : NULL;
    g_autofree char *kept = path ? file_read_text(path, FILE_LIMIT, NULL, NULL) : NULL;
    if (kept)
        read_answer(gpus, kept);
    if (gpus->list->len)
        return;
    // The management library is the quicker, but it ignores CUDA_VISIBLE_DEVICES.
    const char *mode = thorough || g_getenv("CUDA_VISIBLE_DEVICES") ? "cuda" : "any";
    int seconds = (int)CLAMP(setting_number("GPUMAKE_DRIVER_TIMEOUT", DRIVER_TIMEOUT_S), 1,
                             LONGEST_TIMEOUT_S);
    g_auto(ProcessResult) result = {0};
    process_capture(VECTOR("/proc/self/exe", "find", "--ask-driver", mode), NULL, seconds * 1000,
                    &result, NULL);
    read_answer(gpus, result.out->str);
    if (gpus->problem)
        return;
    if (result.timed_out)
        gpus->problem = g_strdup_printf("NVIDIA's driver did not answer within %d s", seconds);
    else if (result.status != 0)
        gpus->problem = g_strdup_printf("NVIDIA's driver crashed (status %d)", result.status);
    else if (path && gpus->list->len)
        file_update(path, result.out->str, result.out->len, NULL);
}

Gpus *gpus_find(bool thorough) {
    Gpus *gpus = gpus_new();
    bool has_device = nvidia_shows_device();
    if (has_device || has_own_driver_library()) {
        gpus->driver_version = kernel_module_version();
        add_nvidia_gpus(gpus, thorough, has_device && !thorough);
    }
    add_amd_gpus(gpus);
    return gpus;
}
