#include "driver/compile.h"

#include <string.h>

#include "driver/nvcc.h"
#include "driver/words.h"
#include "toolchain/machine.h"
#include "toolchain/version.h"

// The standard that a toolkit's own libraries need, from each version on.
static const struct {
    Platform platform;
    const char *version, *standard;
} default_standards[] = {
    {PLATFORM_CUDA, "11", "c++17"},
    {PLATFORM_CUDA, "0", "c++14"},
    {PLATFORM_HIP, "5", "c++17"},
    {PLATFORM_HIP, "0", "c++14"},
};

const char *standard_given(const Command *command, const Argument *source) {
    const char *standard = NULL;
    FOR_EACH_ARGUMENT (argument, command)
        if (argument->option->role == ROLE_STANDARD &&
            (strstr(argument->value, "++") == NULL) == (source->kind == INPUT_C))
            standard = argument->value;
    return standard;
}

static const char *standard_for(const Context *context, const Argument *source) {
    const char *standard = standard_given(context->command, source);
    for (size_t i = 0; !standard && is_gpu_source(source) && i < G_N_ELEMENTS(default_standards);
         i++)
        if (default_standards[i].platform == context->toolchain->platform &&
            version_compare(context->toolchain->version, default_standards[i].version) >= 0)
            standard = default_standards[i].standard;
    return standard;
}

static char *with_suffix(const char *path, const char *suffix) {
    const char *dot = strrchr(path, '.');
    int length = dot && !strchr(dot, '/') ? (int)(dot - path) : (int)strlen(path);
    return g_strdup_printf("%.*s%s", length, path, suffix);
}

static void append_target(GString *targets, const char *name, bool quote) {
    g_string_append(targets, targets->len ? " " : "");
    for (; *name; name++) {
        if (quote && strchr(" \t#$", *name))
            g_string_append_c(targets, *name == '$' ? '$' : '\\');
        g_string_append_c(targets, *name);
    }
}

// gcc's defaults are spelled out, since nvcc's differ and the object may be a temporary one.
static void add_dependency_names(const Command *command, const Argument *source, Strings *words) {
    bool alongside = command->last[ROLE_DEPENDENCIES] && !command->last[ROLE_ONLY_DEPENDENCIES];
    const char *output = command_value(command, ROLE_OUTPUT);
    g_autofree char *name = g_path_get_basename(source->value);
    g_autofree char *object = output ? g_strdup(output) : with_suffix(name, ".o");
    g_autofree char *beside = with_suffix(object, ".d");
    const char *file = command_value(command, ROLE_DEPENDENCY_FILE);
    if (file || alongside)
        strings_add_all(words, VECTOR("-MF", file ? file : beside));
    g_autoptr(GString) targets = g_string_new("");
    FOR_EACH_ARGUMENT (argument, command)
        if (argument->option->role == ROLE_DEPENDENCY_TARGET)
            append_target(targets, argument->value, g_str_has_prefix(argument->word, "-MQ"));
    if (!targets->len && alongside && !command->last[ROLE_TEXT])
        append_target(targets, object, true);
    if (targets->len)
        strings_add_all(words, VECTOR("-MT", targets->str));
}

void add_host_preamble(const Context *context, Strings *words) {
    Toolchain *toolchain = context->toolchain;
    if (context->host->is_clang)
        strings_add(words, "-Qunused-arguments");
    for (guint i = 0; toolchain && i < toolchain->include_dirs->len; i++)
        if (!machine_searches(strings_at(toolchain->include_dirs, i)))
            strings_add_all(words, VECTOR("-isystem", strings_at(toolchain->include_dirs, i)));
    if (context_platform(context) == PLATFORM_HIP)
        strings_add(words, toolchain_hip_macro(toolchain));
}

static Strings *host_command(const Context *context, const Argument *source, const char *standard) {
    Strings *words = strings_from(VECTOR(context->host->path));
    if (standard)
        strings_addf(words, "-std=%s", standard);
    FOR_EACH_ARGUMENT (argument, context->command)
        if (argument->option->routes & TO_HOST)
            argument_add(argument, words);
    add_host_preamble(context, words);
    if (source->language)
        strings_add_all(words, VECTOR("-x", source->language));
    return words;
}

Strings *clang_command(const Context *context, const Strings *archs) {
    Strings *words = strings_from(VECTOR(context->toolchain->compiler, "-Qunused-arguments"));
    toolchain_add_clang_flags(context->toolchain, words);
    for (guint i = 0; i < archs->len; i++)
        strings_addf(words, "--offload-arch=%s", strings_at(archs, i));
    return words;
}

void clang_add_argument(const Argument *argument, Strings *words) {
    const Option *option = argument->option;
    g_autoptr(Strings) own = strings_new();
    // nvcc keeps -Xcompiler from device code, whose results these would change.
    bool is_arithmetic = option->role == ROLE_ARITHMETIC;
    int routes = argument->for_host && is_arithmetic ? TO_CLANG_HOST : option->routes;
    argument_add(argument, routes & TO_CLANG ? words : own);
    for (guint i = 0; routes & TO_CLANG_HOST && i < own->len; i++)
        strings_add_all(words, VECTOR("-Xarch_host", strings_at(own, i)));
    if (option->if_false) {
        bool is_true = strcmp(argument->value, "true") == 0 || strcmp(argument->value, "1") == 0;
        const char *text = is_true ? option->for_clang : option->if_false;
        g_ptr_array_extend_and_steal(words, words_split(text, NULL));
    } else if (option->for_clang) {
        g_autofree char *text = g_strconcat(option->for_clang, argument->value, NULL);
        g_ptr_array_extend_and_steal(words, words_split(text, NULL));
    }
}

static Strings *hip_command(const Context *context, const Argument *source, const char *standard) {
    const Command *command = context->command;
    Strings *words = clang_command(context, context->archs);
    strings_addf(words, "-std=%s", standard);
    // The flags were chosen for the host compiler, which may know other warnings.
    strings_add_all(words,
                    VECTOR("-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument"));
    // nvcc and gcc only warn of these, so CUDA code has them.
    strings_add_all(words, VECTOR("-Wno-error=c++11-narrowing", "-Wno-error=register",
                                  "-Wno-error=reserved-user-defined-literal"));
    if (command_wants_rdc(command))
        strings_add(words, "-fgpu-rdc");
    if (source->kind == INPUT_CUDA) // nvcc includes its runtime's header unasked
        strings_add_all(words, VECTOR("-include", "hip/hip_runtime.h"));
    FOR_EACH_ARGUMENT (argument, command)
        clang_add_argument(argument, words);
    // nvcc too optimizes device code unless it is told not to. This comes last, to win over a level
    // from -Xcompiler, which clang refuses after -Xarch_host.
    const Argument *level = command->last[ROLE_OPTIMIZE];
    if (!level || level->for_host)
        strings_add_all(words, VECTOR("-Xarch_device", "-O3"));
    strings_add_all(words, VECTOR("-x", "hip"));
    return words;
}

// The words from the source on, which all three compilers take alike.
static Strings *ending(Context *context, const Argument *source, bool for_nvcc, GError **error) {
    const Command *command = context->command;
    const Argument *const *last = command->last;
    g_autoptr(Strings) words = strings_from(VECTOR(source->value));
    g_autofree char *output =
        g_strdup(source->object ? source->object : command_value(command, ROLE_OUTPUT));
    bool other_mode = last[ROLE_TEXT] || last[ROLE_ONLY_DEPENDENCIES] || last[ROLE_DEVICE_OUTPUT];
    if (for_nvcc && last[ROLE_SYNTAX] && !other_mode) {
        g_free(output);
        if (!(output = workspace_file(&context->workspace, command, "syntax.o", error)))
            return NULL;
    }
    if (!other_mode)
        strings_add(words, "-c");
    if (output)
        strings_add_all(words, VECTOR("-o", output));
    add_dependency_names(command, source, words);
    return g_steal_pointer(&words);
}

Strings *compile_command(Context *context, const Argument *source, GError **error) {
    const char *standard = standard_for(context, source);
    bool for_nvcc = is_gpu_source(source) && context_platform(context) == PLATFORM_CUDA;
    g_autoptr(Strings) end = ending(context, source, for_nvcc, error);
    if (!end)
        return NULL;
    if (for_nvcc)
        return nvcc_compile_command(context, source, standard, end, error);
    Strings *words = is_gpu_source(source) ? hip_command(context, source, standard)
                                           : host_command(context, source, standard);
    strings_add_all(words, strings_vector(end));
    return words;
}
