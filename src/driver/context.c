#include "driver/context.h"

#include "base/error.h"
#include "base/paths.h"
#include "base/settings.h"
#include "toolchain/arch.h"
#include "toolchain/gpu.h"
#include "toolchain/version.h"

// HIP's NVIDIA headers use names that later toolkits removed. From each CUDA on, HIP up to this
// version is known not to compile.
static const struct { const char *cuda, *hip; } outdated_hip[] = {{"13", "6"}, {"12", "5.2"}};

static bool has_source(const Command *command, InputKind kind) {
    FOR_EACH_ARGUMENT (argument, command)
        if (is_source(argument) && argument->kind == kind)
            return true;
    return false;
}

static Strings *asked_archs(const Command *command, Platform *platform, GError **error) {
    g_autoptr(GString) list = g_string_new("");
    FOR_EACH_ARGUMENT (argument, command)
        if (argument->option->role == ROLE_ARCH)
            g_string_append_printf(list, "%s,", argument->value);
    if (list->len)
        return archs_parse(list->str, platform, error);
    return setting("GPUMAKE_ARCH") && !*platform ? archs_default(platform, error) : strings_new();
}

// What the command line says of the vendor when it names no architecture.
static Platform implied_platform(const Command *command) {
    if (command->last[ROLE_CUDA_ROOT] || command->last[ROLE_ROCM_ROOT])
        return !command->last[ROLE_ROCM_ROOT]   ? PLATFORM_CUDA
               : !command->last[ROLE_CUDA_ROOT] ? PLATFORM_HIP
                                                : PLATFORM_ANY;
    bool undecided = !setting("GPUMAKE_PLATFORM") && !setting("GPUMAKE_ROOT");
    return undecided && has_source(command, INPUT_HIP) && !gpu_platform() ? PLATFORM_HIP
                                                                          : PLATFORM_ANY;
}

static bool choose_toolchain(Context *context, Platform linked, bool required, GError **error) {
    const Command *command = context->command;
    Platform platform = command->last[ROLE_NVCC_ARCH] ? PLATFORM_CUDA : PLATFORM_ANY;
    if (!(context->archs = asked_archs(command, &platform, error)))
        return false;
    if (platform && linked && platform != linked)
        return fail(error, "the objects hold %s code, but the architectures are for %s",
                    platform_name(linked), platform_name(platform));
    platform = platform ? platform : linked ? linked : implied_platform(command);
    const char *root = platform ? command_value(command, platform == PLATFORM_CUDA ? ROLE_CUDA_ROOT
                                                                                   : ROLE_ROCM_ROOT)
                                : NULL;
    g_autoptr(GError) missing = NULL;
    context->toolchain = toolchain_resolve(platform, root, &missing);
    if (!context->toolchain && (required || linked || !toolchain_is_absent(missing)))
        return fail(error, "%s", missing->message);
    return true;
}

static bool choose_archs(Context *context, GError **error) {
    Platform platform = context->toolchain->platform;
    if (!context->archs->len && !context->command->last[ROLE_NVCC_ARCH]) {
        g_ptr_array_unref(context->archs);
        if (!(context->archs = archs_default(&platform, error)))
            return false;
    }
    // nvcc's default includes PTX, which later GPUs can run. clang's runs on one old GPU.
    if (!context->archs->len && platform == PLATFORM_HIP)
        return fail(error, "there is no AMD GPU to take the architecture from; name one, as in "
                           "--offload-arch=gfx90a");
    for (guint i = 0; i < context->archs->len; i++)
        if (!arch_check(context->toolchain, strings_at(context->archs, i), NULL, error))
            return false;
    return true;
}

static bool find_hip_for_nvidia(Context *context, GError **error) {
    const char *root = command_value(context->command, ROLE_ROCM_ROOT);
    g_autoptr(GPtrArray) installs = root ? NULL : toolchain_list(PLATFORM_HIP);
    context->hip = root            ? toolchain_resolve(PLATFORM_HIP, root, NULL)
                   : installs->len ? g_ptr_array_steal_index(installs, 0)
                                   : NULL;
    const Toolchain *hip = context->hip;
    g_autofree char *headers =
        hip ? path_below_any(hip->include_dirs, "hip/nvidia_detail hip/nvcc_detail", NULL) : NULL;
    if (!hip || !headers)
        return fail(error, "HIP sources need HIP's NVIDIA headers (hip/nvidia_detail) to build for "
                           "NVIDIA, and none were found; name their install with --rocm-path");
    const char *cuda = context->toolchain->version;
    for (size_t i = 0; i < G_N_ELEMENTS(outdated_hip); i++) {
        const char *last = outdated_hip[i].hip;
        if (version_compare(cuda, outdated_hip[i].cuda) >= 0 &&
            version_compare_parts(hip->version, last, version_length(last)) <= 0)
            return fail(error,
                        "the NVIDIA headers of HIP %s in %s do not support CUDA %s; name a HIP "
                        "newer than %s with --rocm-path, or an older CUDA with --cuda-path",
                        hip->version ? hip->version : "of unknown version", hip->root, cuda, last);
    }
    return true;
}

static bool prepare_gpu_compiles(Context *context, GError **error) {
    const Toolchain *toolchain = context->toolchain;
    if (!toolchain_require_compiler(toolchain, error) || !choose_archs(context, error))
        return false;
    if (toolchain->platform == PLATFORM_CUDA)
        return !has_source(context->command, INPUT_HIP) || find_hip_for_nvidia(context, error);
    if (context->command->last[ROLE_DEVICE_OUTPUT])
        return fail(error, "%s is for NVIDIA only",
                    context->command->last[ROLE_DEVICE_OUTPUT]->word);
    // clang would prefer these to the paths on its command line.
    g_unsetenv("HIP_PATH");
    g_unsetenv("HIP_DEVICE_LIB_PATH");
    return true;
}

bool context_prepare(Context *context, Platform linked, GError **error) {
    const Command *command = context->command;
    bool compiles = has_source(command, INPUT_CUDA) || has_source(command, INPUT_HIP);
    if (!choose_toolchain(context, linked, compiles, error) ||
        (compiles && !prepare_gpu_compiles(context, error)))
        return false;
    if (context->toolchain && command->last[ROLE_VERBOSE])
        toolchain_print_warnings(context->toolchain);
    const char *named = command_value(command, ROLE_HOST_COMPILER);
    // A toolkit's limit on the host compiler does not stop what nvcc has no part in.
    bool unlimited =
        command_has(command, VECTOR("-allow-unsupported-compiler", "--allow-unsupported-compiler"));
    bool limited = (compiles || linked) && !unlimited;
    context->host = host_compiler_choose(context->toolchain, named, limited ? error : NULL);
    if (!context->host && !limited)
        context->host = host_compiler_choose(NULL, named, error);
    return context->host;
}

void context_clear(Context *context) {
    g_clear_pointer(&context->command, command_free);
    g_clear_pointer(&context->toolchain, toolchain_free);
    g_clear_pointer(&context->hip, toolchain_free);
    g_clear_pointer(&context->host, host_compiler_free);
    g_clear_pointer(&context->archs, g_ptr_array_unref);
    workspace_close(&context->workspace);
}
