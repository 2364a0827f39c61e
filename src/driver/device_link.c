#include "driver/device_link.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "driver/compile.h"
#include "driver/nvcc.h"
#include "driver/objects.h"
#include "toolchain/arch.h"
#include "toolchain/machine.h"
#include "toolchain/version.h"

// The value of -L or -l, whether it was given to the driver or to the linker.
static const char *value_as(const Argument *argument, OptionRole role, const char *option) {
    if (argument->option->role == role)
        return argument->value;
    bool is_word = argument->option->role == ROLE_LINKER_WORD;
    return is_word && g_str_has_prefix(argument->value, option) ? argument->value + strlen(option)
                                                                : NULL;
}

Strings *library_folders(const Command *command) {
    Strings *folders = strings_new();
    FOR_EACH_ARGUMENT (argument, command)
        if (value_as(argument, ROLE_LIBRARY_PATH, "-L"))
            strings_add(folders, value_as(argument, ROLE_LIBRARY_PATH, "-L"));
    return folders;
}

char *linker_library(const Strings *folders, const char *name, bool only_static) {
    for (guint i = 0; i < folders->len; i++) {
        const char *folder = strings_at(folders, i);
        for (int shared = !only_static; shared >= 0; shared--) {
            g_autofree char *path =
                *name == ':' ? g_build_filename(folder, name + 1, NULL)
                             : g_strdup_printf("%s/lib%s.%s", folder, name, shared ? "so" : "a");
            if (access(path, F_OK) == 0)
                return g_steal_pointer(&path);
        }
    }
    return NULL;
}

static void input_free(void *data) {
    GpuInput *input = data;
    g_free(input->path);
    g_ptr_array_unref(input->objects);
    g_free(input);
}

static void add_input(GPtrArray *inputs, GHashTable *seen, const char *path) {
    g_autofree char *real = path_real(path);
    // nvcc adds the device runtime itself, and its code alone calls for no device link.
    if (!real || g_str_has_suffix(real, "/libcudadevrt.a") ||
        !g_hash_table_add(seen, g_strdup(real)))
        return;
    GpuInput *input = g_new(GpuInput, 1);
    input->path = g_strdup(path);
    input->objects = gpu_objects_in_file(path, &input->is_archive);
    if (input->objects->len)
        g_ptr_array_add(inputs, input);
    else
        input_free(input);
}

GPtrArray *gpu_inputs_find(const Command *command) {
    GPtrArray *inputs = g_ptr_array_new_with_free_func(input_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Strings) folders = library_folders(command);
    g_ptr_array_extend_and_steal(folders, search_path("LIBRARY_PATH"));
    g_ptr_array_extend_and_steal(folders, paths_matching("/.", SYSTEM_LIBRARY_FOLDERS));
    bool only_static = command_is_static(command);
    FOR_EACH_ARGUMENT (argument, command) {
        OptionRole role = argument->option->role;
        const char *library = value_as(argument, ROLE_LIBRARY, "-l");
        if (library) {
            g_autofree char *path = linker_library(folders, library, only_static);
            add_input(inputs, seen, path);
        } else if (role == ROLE_INPUT) {
            add_input(inputs, seen, is_source(argument) ? argument->object : argument->value);
        } else if (role == ROLE_LINKER_WORD && !g_str_has_prefix(argument->value, "-")) {
            add_input(inputs, seen, argument->value);
        } else if (role == ROLE_LINKER_WORD && g_str_has_prefix(argument->value, "-B")) {
            only_static = g_strcmp0(argument->value, "-Bstatic") == 0 ||
                          (only_static && g_strcmp0(argument->value, "-Bdynamic") != 0);
        }
    }
    return inputs;
}

static const GpuObject *object_at(const GpuInput *input, guint index) {
    return input->objects->pdata[index];
}

bool gpu_inputs_platform(const GPtrArray *inputs, Platform *platform, GError **error) {
    *platform = inputs->len ? object_at(inputs->pdata[0], 0)->platform : PLATFORM_ANY;
    for (guint i = 1; i < inputs->len; i++)
        if (object_at(inputs->pdata[i], 0)->platform != *platform)
            return fail(error, "%s and %s hold code for different vendors; rebuild one of them",
                        ((GpuInput *)inputs->pdata[0])->path, ((GpuInput *)inputs->pdata[i])->path);
    return true;
}

static bool has_relocatable(const GpuInput *input) {
    for (guint i = 0; i < input->objects->len; i++)
        if (object_at(input, i)->relocatable)
            return true;
    return false;
}

bool device_link_is_needed(const Context *context, const GPtrArray *inputs) {
    const Command *command = context->command;
    bool needed = false;
    for (guint i = 0; i < inputs->len; i++) {
        // nvlink sees for itself what an earlier device link has covered.
        for (guint j = 0; j < ((GpuInput *)inputs->pdata[i])->objects->len; j++)
            if (object_at(inputs->pdata[i], j)->linked)
                return false;
        needed |= has_relocatable(inputs->pdata[i]);
    }
    FOR_EACH_ARGUMENT (argument, command) // with -### their objects do not exist
        needed |= is_gpu_source(argument) && command_wants_rdc(command);
    return needed && !command->last[ROLE_NO_DEVICE_LINK];
}

// The architectures of the first object, since libraries tend to have more than the program.
static const Strings *archs_inside(const GPtrArray *inputs) {
    for (int archives = 0; archives <= 1; archives++) {
        for (guint i = 0; i < inputs->len; i++) {
            const GpuInput *input = inputs->pdata[i];
            for (guint j = 0; input->is_archive == archives && j < input->objects->len; j++)
                if (object_at(input, j)->archs->len)
                    return object_at(input, j)->archs;
        }
    }
    return NULL;
}

// PTX that only accompanies machine code, or code for link-time optimization, is no target.
static Strings *archs_to_link(const Context *context, const GPtrArray *inputs, bool *has_lto) {
    const Strings *inside = archs_inside(inputs);
    bool given = context->archs->len || context->command->last[ROLE_NVCC_ARCH];
    Strings *archs = strings_from(strings_vector(context->archs));
    for (guint i = 0; inside && i < inside->len; i++) {
        const char *arch = strings_at(inside, i);
        g_autofree char *real = g_strconcat("sm_", arch_number(arch), NULL);
        g_autofree char *lto = g_strconcat("lto_", arch_number(arch), NULL);
        *has_lto |= strcmp(arch, lto) == 0 && strings_find(inside, real) < 0;
        if (!given)
            strings_add_new(archs, strings_find(inside, real) >= 0 || strings_find(inside, lto) >= 0
                                       ? real
                                       : arch);
    }
    return archs;
}

// NVIDIA's machine code serves later minor versions, and its other forms any later version.
static bool serves(const char *own, const char *arch) {
    if (g_str_has_prefix(arch, "gfx")) {
        size_t length = strcspn(arch, ":");
        return strstr(own, "generic") ||
               (strcspn(own, ":") == length && !strncmp(own, arch, length));
    }
    int have = version_part(arch_number(own), 0), want = version_part(arch_number(arch), 0);
    return have <= want && (!g_str_has_prefix(own, "sm_") || have / 10 == want / 10);
}

static bool has_code_for(const GpuObject *object, const char *arch) {
    for (guint i = 0; i < object->archs->len; i++)
        if (serves(strings_at(object->archs, i), arch))
            return true;
    return object->archs->len == 0;
}

// Both device linkers go on without such an object, and its kernels are lost. NVIDIA's own static
// libraries do have members that are for some architectures only.
static bool check_archs(const GpuInput *input, const Strings *archs, GError **error) {
    for (guint i = 0; i < input->objects->len; i++) {
        const GpuObject *object = object_at(input, i);
        if (!object->relocatable || (input->is_archive && object->platform == PLATFORM_CUDA))
            continue;
        for (guint j = 0; j < archs->len; j++)
            if (!has_code_for(object, strings_at(archs, j)))
                return fail(error, "%s has no device code for %s; compile it for that too",
                            input->path, strings_at(archs, j));
    }
    return true;
}

static bool write_bytes(const char *path, GBytes *bytes, GError **error) {
    return path && file_update(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
}

// clang does not take the device code from every archive, and nvlink none from a thin one, so the
// members are given as objects. Both compilers go by suffixes, and nvcc has its unsafe characters.
static bool add_device_inputs(Context *context, const GpuInput *input, Strings *words,
                              GError **error) {
    bool plain = g_str_has_suffix(input->path, ".o") && nvcc_check_name(input->path, NULL) &&
                 !strchr(input->path, ',');
    for (guint i = 0; i < input->objects->len; i++) {
        const GpuObject *object = object_at(input, i);
        if (!object->relocatable && object->platform == PLATFORM_HIP)
            continue;
        g_autofree char *path =
            plain && !input->is_archive
                ? g_strdup(input->path)
                : workspace_file(&context->workspace, context->command, "member.o", error);
        if ((!plain || input->is_archive) && !write_bytes(path, object->bytes, error))
            return false;
        strings_add(words, path);
    }
    return true;
}

static Strings *device_link_command(Context *context, const GPtrArray *inputs, GError **error) {
    const Command *command = context->command;
    bool is_cuda = context_platform(context) == PLATFORM_CUDA, has_lto = false;
    g_autoptr(Strings) archs = archs_to_link(context, inputs, &has_lto);
    g_autoptr(Strings) words =
        is_cuda ? nvcc_command(context, archs) : clang_command(context, archs);
    strings_add_all(words, is_cuda ? VECTOR("-dlink", "-Xcompiler=-fPIC", has_lto ? "-dlto" : NULL)
                                   : VECTOR("-fgpu-rdc", "--hip-link", "--emit-static-lib", "-O3"));
    FOR_EACH_ARGUMENT (argument, command) {
        int routes = argument->option->routes;
        if (routes & TO_DEVICE_LINK && routes & (is_cuda ? TO_NVCC : TO_CLANG))
            argument_add(argument, words);
        if (command->last[ROLE_DRY_RUN] && is_gpu_source(argument))
            strings_add(words, argument->object);
    }
    for (guint i = 0; i < inputs->len; i++)
        if (!check_archs(inputs->pdata[i], archs, error) ||
            !add_device_inputs(context, inputs->pdata[i], words, error))
            return NULL;
    return g_steal_pointer(&words);
}

// clang has no device link that stands alone. Its static library holds the result as one member.
static bool take_linked_member(const char *library, const char *output, GError **error) {
    bool is_archive;
    g_autoptr(GPtrArray) objects = gpu_objects_in_file(library, &is_archive);
    for (guint i = 0; i < objects->len; i++)
        if (((GpuObject *)objects->pdata[i])->linked)
            return write_bytes(output, ((GpuObject *)objects->pdata[i])->bytes, error);
    return fail(error, "clang's device link gave no GPU code");
}

int device_link(Context *context, const GPtrArray *inputs, const char *output, GError **error) {
    const Command *command = context->command;
    if (!toolchain_require_compiler(context->toolchain, error))
        return 1;
    bool is_cuda = context_platform(context) == PLATFORM_CUDA;
    g_autofree char *result = is_cuda
                                  ? g_strdup(output)
                                  : workspace_file(&context->workspace, command, "device.a", error);
    if (is_cuda && !nvcc_check_name(output, error))
        return 1;
    g_autoptr(Strings) words = result ? device_link_command(context, inputs, error) : NULL;
    if (!words)
        return 1;
    strings_add_all(words, VECTOR("-o", result));
    int status = job_run(words, true, command);
    if (status || is_cuda || command->last[ROLE_DRY_RUN])
        return status;
    return !take_linked_member(result, output, error);
}
