#include "driver/link.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "driver/compile.h"
#include "driver/device_link.h"
#include "driver/words.h"
#include "toolchain/component.h"
#include "toolchain/library.h"
#include "toolchain/machine.h"

// gcc passes its arguments on in one variable, and Linux limits each to 128 KiB.
enum { LONGEST_PLAIN_COMMAND = 64 << 10 };

typedef struct {
    Context *context;
    Strings *words;
    Strings *run_paths; // flags; they come after the user's own
    Strings *folders;   // from -L
    bool has_runtime;   // the user named it
} Link;

static void add_file(Link *link, const char *path) {
    strings_add(link->words, path);
    library_add_run_path(path, link->run_paths);
}

static char *toolchain_library(Toolchain *toolchain, const char *name) {
    const CatalogEntry *entry = catalog_entry_for_library(toolchain->platform, name);
    const Component *component = entry ? component_find(toolchain, entry->name) : NULL;
    g_autofree char *stem = g_strdup_printf("/lib%s.", name);
    for (guint i = 0; component && i < component->libraries->len; i++)
        if (g_str_has_prefix(strrchr(strings_at(component->libraries, i), '/'), stem))
            return g_strdup(strings_at(component->libraries, i));
    // In /usr the linker looks by itself, and what it finds there is not the toolchain's alone.
    if (toolchain->packager == PACKAGER_SYSTEM)
        return NULL;
    char *path = library_find(toolchain->library_dirs, name, NULL);
    g_autofree char *stub = g_strdup_printf("stubs/lib%s.so", name);
    return path ? path : path_below_any(toolchain->library_dirs, stub, NULL);
}

// The toolchain's libraries are given by path, which also serves wheels, where none has the plain
// name that -l needs. One that the user's -L finds is left to the linker.
static void add_library(Link *link, const Argument *argument) {
    Toolchain *toolchain = link->context->toolchain;
    const char *name = argument->value;
    g_autofree char *own = linker_library(link->folders, name, false);
    g_autofree char *path = toolchain ? toolchain_library(toolchain, name) : NULL;
    g_autofree char *real_own = path_real(own), *real_path = path_real(path);
    link->has_runtime |= g_str_has_prefix(name, "cudart") || g_str_has_prefix(name, ":libcudart");
    if (path && (!own || g_strcmp0(real_own, real_path) == 0))
        add_file(link, path);
    else
        argument_add(argument, link->words);
}

static char *without_stubs(const char *list) {
    g_auto(GStrv) folders = g_strsplit(list, ":", -1);
    g_autoptr(Strings) kept = strings_new();
    for (int i = 0; folders[i]; i++) {
        if (is_stubs_folder(folders[i]))
            complain("warning: %s is left off the run path: its libraries cannot run", folders[i]);
        else
            strings_add(kept, folders[i]);
    }
    return g_strjoinv(":", (char **)strings_vector(kept));
}

// Adds the linker's word at `at`, and the next if that is its run path. Returns the count taken.
static guint add_linker_word(Link *link, Argument *const *at, guint left) {
    const char *word = at[0]->value + (g_str_has_prefix(at[0]->value, "--") ? 1 : 0);
    bool separate = (strcmp(word, "-rpath") == 0 || strcmp(word, "-R") == 0) && left > 1 &&
                    at[1]->option->role == ROLE_LINKER_WORD;
    const char *list = separate                            ? at[1]->value
                       : g_str_has_prefix(word, "-rpath=") ? word + strlen("-rpath=")
                                                           : NULL;
    g_autofree char *kept = list ? without_stubs(list) : NULL;
    if (!kept || strcmp(kept, list) == 0) {
        for (int i = 0; i <= separate; i++)
            argument_add(at[i], link->words);
    } else if (*kept) {
        strings_add_all(link->words, VECTOR("-Xlinker", "-rpath", "-Xlinker", kept));
    }
    return 1 + separate;
}

static void add_input(Link *link, const Argument *input) {
    if (is_source(input) && !input->object && input->language)
        strings_add_all(link->words, VECTOR("-x", input->language, input->value, "-x", "none"));
    else
        strings_add(link->words, input->object ? input->object : input->value);
    link->has_runtime |= strstr(input->value, "libcudart") != NULL;
}

static void add_arguments(Link *link, bool compiles) {
    const GPtrArray *arguments = link->context->command->arguments;
    int routes = compiles ? TO_LINK | TO_HOST : TO_LINK;
    for (guint i = 0; i < arguments->len; i++) {
        Argument *const *at = (Argument *const *)arguments->pdata + i;
        OptionRole role = (*at)->option->role;
        if (role == ROLE_INPUT)
            add_input(link, *at);
        else if (role == ROLE_LIBRARY)
            add_library(link, *at);
        else if (role == ROLE_LINKER_WORD)
            i += add_linker_word(link, at, arguments->len - i) - 1;
        else if ((*at)->option->routes & routes)
            argument_add(*at, link->words);
    }
}

static void add_if_present(Link *link, const char *path) {
    if (path && !(command_is_static(link->context->command) && !g_str_has_suffix(path, ".a")))
        add_file(link, path);
}

static void add_toolchain_library(Link *link, const char *name) {
    const Toolchain *toolchain = link->context->toolchain;
    g_autofree char *path = library_find(toolchain->library_dirs, name, toolchain->version);
    add_if_present(link, path);
}

static void add_component(Link *link, const char *name) {
    const Component *component = component_find(link->context->toolchain, name);
    add_if_present(link, component->libraries->len ? strings_at(component->libraries, 0) : NULL);
}

// The runtime is static unless asked otherwise, as with nvcc.
static void add_cuda_runtime(Link *link, bool device_linked) {
    const Toolchain *toolchain = link->context->toolchain;
    const char *kind = command_value(link->context->command, ROLE_CUDART);
    if (device_linked)
        add_toolchain_library(link, "cudadevrt");
    g_autofree char *archive = path_below_any(toolchain->library_dirs, "libcudart_static.a", NULL);
    bool shared = !archive || g_strcmp0(kind, "shared") == 0;
    if (!link->has_runtime && g_strcmp0(kind, "none") != 0)
        add_toolchain_library(link, shared ? "cudart" : "cudart_static");
    add_component(link, "cuda");
    strings_add_all(link->words, VECTOR("-lrt", "-lpthread", "-ldl"));
}

// Host code from clang may call its own OpenMP library, and its routines for half precision.
static void add_hip_runtime(Link *link, bool has_gpu_code) {
    const char *llvm = link->context->toolchain->llvm_root;
    add_component(link, "hip");
    if (!has_gpu_code)
        return;
    g_autoptr(Strings) folders = paths_matching(llvm, "lib lib/*-linux-gnu");
    g_ptr_array_extend_and_steal(folders, paths_matching("/.", SYSTEM_LIBRARY_FOLDERS));
    g_autofree char *openmp = command_has(link->context->command, VECTOR("-fopenmp"))
                                  ? path_below_any(folders, "libomp.so libomp.so.5", NULL)
                                  : NULL;
    g_autofree char *builtins =
        path_matching(llvm, "lib/clang/*/lib/linux/libclang_rt.builtins-" CPU_NAME ".a "
                            "lib/clang/*/lib/" CPU_NAME "-*/libclang_rt.builtins.a");
    add_if_present(link, openmp);
    // After libgcc, so that gcc's own code keeps gcc's routines.
    if (builtins && !link->context->host->is_clang)
        strings_add_all(link->words, VECTOR("-lgcc", builtins));
}

// Nothing of this enters a program that does not call it.
static void add_runtime(Link *link, bool has_gpu_code, bool device_linked) {
    strings_add(link->words, "-Wl,--push-state,--as-needed");
    if (context_platform(link->context) == PLATFORM_CUDA)
        add_cuda_runtime(link, device_linked);
    else
        add_hip_runtime(link, has_gpu_code);
    strings_add(link->words, "-Wl,--pop-state");
}

static int run_link(Context *context, Strings *words, GError **error) {
    g_autofree char *text = words_to_response(strings_vector(words) + 1);
    if (strlen(text) <= LONGEST_PLAIN_COMMAND || context->command->last[ROLE_DRY_RUN])
        return job_run(words, false, context->command);
    g_autofree char *path =
        workspace_file(&context->workspace, context->command, "link.rsp", error);
    if (!path || !file_update(path, text, strlen(text), error))
        return 1;
    g_autoptr(Strings) shorter = strings_from(VECTOR(strings_at(words, 0)));
    strings_addf(shorter, "@%s", path);
    return job_run(shorter, false, context->command);
}

static bool is_partial(const Command *command) {
    return command_has(command, VECTOR("-r"));
}

static int link_program(Context *context, const char *device_object, bool has_gpu_code,
                        GError **error) {
    const Command *command = context->command;
    g_autoptr(Strings) words = strings_from(VECTOR(context->host->path));
    g_autoptr(Strings) run_paths = strings_new();
    g_autoptr(Strings) folders = library_folders(command);
    Link link = {context, words, run_paths, folders};
    const Argument *source = NULL;
    FOR_EACH_ARGUMENT (argument, command) {
        source = is_source(argument) && !argument->object ? argument : source;
        has_gpu_code |= is_gpu_source(argument);
    }
    // It comes first, since it calls for the members of archives that hold its device code. Old
    // clang does not mark it as content with a stack that cannot be executed.
    if (device_object)
        strings_add_all(words, VECTOR(device_object, context_platform(context) == PLATFORM_HIP
                                                         ? "-Wl,-z,noexecstack"
                                                         : NULL));
    add_arguments(&link, source || !command->last[ROLE_INPUT]);
    if (source && standard_given(command, source))
        strings_addf(words, "-std=%s", standard_given(command, source));
    if (source || context->host->is_clang)
        add_host_preamble(context, words);
    bool has_input = command->last[ROLE_INPUT] || command->last[ROLE_LIBRARY] || has_gpu_code;
    if (context->toolchain && has_input && !is_partial(command))
        add_runtime(&link, has_gpu_code, device_object);
    strings_add_all(words, strings_vector(run_paths));
    if (command->last[ROLE_OUTPUT])
        strings_add_all(words, VECTOR("-o", command_value(command, ROLE_OUTPUT)));
    return run_link(context, words, error);
}

// The device link is left to whatever links the archive.
static int make_archive(Context *context, GError **error) {
    const char *output = command_value(context->command, ROLE_OUTPUT);
    output = output ? output : "a.a";
    g_autoptr(Strings) words = strings_from(VECTOR("ar", "qcsD", output));
    FOR_EACH_ARGUMENT (argument, context->command)
        if (argument->option->role == ROLE_INPUT)
            strings_add(words, argument->object ? argument->object : argument->value);
    if (!context->command->last[ROLE_DRY_RUN])
        unlink(output);
    return run_link(context, words, error);
}

int link_run(Context *context, GError **error) {
    const Command *command = context->command;
    if (command->last[ROLE_ARCHIVE])
        return make_archive(context, error);
    g_autoptr(GPtrArray) inputs = gpu_inputs_find(command);
    bool needed = device_link_is_needed(context, inputs) && !is_partial(command);
    const char *output = command_value(command, ROLE_OUTPUT);
    if (command->last[ROLE_DEVICE_LINK])
        return needed ? device_link(context, inputs, output ? output : "a_dlink.o", error)
                      : !fail(error,
                              "no input was compiled with -fgpu-rdc, so there is no device link");
    g_autofree char *object =
        needed ? workspace_file(&context->workspace, command, "device.o", error) : NULL;
    int status = !needed ? 0 : object ? device_link(context, inputs, object, error) : 1;
    return status ? status : link_program(context, object, inputs->len > 0, error);
}
