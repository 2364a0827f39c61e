// An option's value is read twice on its way through nvcc: by nvcc, which splits it at commas and
// removes backslashes, and by the shell that nvcc runs each step in.
#include "driver/nvcc.h"

#include <string.h>

#include "base/error.h"
#include "base/paths.h"
#include "base/quoting.h"
#include "toolchain/arch.h"
#include "toolchain/machine.h"
#include "toolchain/version.h"

// nvcc puts file names between double quotes for a shell, and has no way to escape these. In what
// it gives the preprocessor, it also spoils an apostrophe.
#define UNSAFE_IN_FILE "$`\"\\"
#define UNSAFE_IN_INCLUDE UNSAFE_IN_FILE "'"

static const struct {
    const char *gcc, *nvcc;
} standard_years[] = {{"98", "03"}, {"0x", "11"}, {"1y", "14"},
                      {"1z", "17"}, {"2a", "20"}, {"2b", "23"}};

static char *list_item(const char *text) {
    return backslash_escape(text, "\\,\"");
}

static void add_for_host(Strings *words, const char *word) {
    g_autofree char *for_shell = shell_word(word);
    g_autofree char *item = list_item(for_shell);
    strings_addf(words, "-Xcompiler=%s", item);
}

static void add_argument_for_host(Strings *words, const Argument *argument) {
    g_autoptr(Strings) own = strings_new();
    argument_add(argument, own);
    for (guint i = 0; i < own->len; i++)
        add_for_host(words, strings_at(own, i));
}

static bool check_name(const char *name, const char *unsafe, GError **error) {
    return !strpbrk(name, unsafe) ||
           fail(error, "nvcc cannot take a file name with any of %s in it: %s", unsafe, name);
}

bool nvcc_check_name(const char *name, GError **error) {
    return check_name(name, UNSAFE_IN_FILE, error);
}

// The highest architecture also gets PTX, as with nvcc's -arch, so that later GPUs can run it.
static void add_archs(Strings *words, const Strings *archs) {
    const char *highest = NULL;
    for (guint i = 0; i < archs->len; i++) {
        const char *number = arch_number(strings_at(archs, i));
        if (!highest || version_compare(number, highest) > 0)
            highest = number;
    }
    for (guint i = 0; i < archs->len; i++) {
        const char *arch = strings_at(archs, i), *number = arch_number(arch);
        if (archs->len == 1 && !g_ascii_isalpha(arch[strlen(arch) - 1]))
            strings_addf(words, "-arch=%s", arch);
        else if (number == highest && g_str_has_prefix(arch, "sm_"))
            strings_addf(words, "-gencode=arch=compute_%s,code=[%s,compute_%s]", number, arch,
                         number);
        else
            strings_addf(words, "-gencode=arch=compute_%s,code=%s", number, arch);
    }
}

Strings *nvcc_command(const Context *context, const Strings *archs) {
    Strings *words = strings_from(VECTOR(context->toolchain->compiler));
    // nvcc warns of a second -ccbin, and reads these variables itself.
    const char *source = context->host->source;
    if (!source || !g_str_has_suffix(source, "PEND_FLAGS"))
        strings_addf(words, "-ccbin=%s", context->host->path);
    add_archs(words, archs);
    return words;
}

static void add_standard(Strings *words, const char *standard) {
    const char *year = strstr(standard, "++") + 2;
    for (size_t i = 0; i < G_N_ELEMENTS(standard_years); i++)
        if (strcmp(year, standard_years[i].gcc) == 0)
            year = standard_years[i].nvcc;
    strings_addf(words, "-std=c++%s", year);
    if (g_str_has_prefix(standard, "gnu"))
        strings_addf(words, "-Xcompiler=-std=gnu++%s", year);
}

// nvcc does not keep -D and -U in their order, so only the last word on each macro is passed.
static void add_macros(Strings *words, const Command *command) {
    g_autoptr(GHashTable) final = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    FOR_EACH_ARGUMENT (argument, command) {
        if (argument->option->role != ROLE_MACRO)
            continue;
        char *name = g_strndup(argument->value, strcspn(argument->value, "=("));
        g_hash_table_remove(kept, g_hash_table_lookup(final, name));
        g_hash_table_replace(final, name, argument);
        g_hash_table_add(kept, argument);
    }
    FOR_EACH_ARGUMENT (argument, command) {
        if (!g_hash_table_contains(kept, argument))
            continue;
        // nvcc escapes double quotes for the shell, and nothing else.
        g_autofree char *for_shell = backslash_escape(argument->value, "\\$`");
        g_autofree char *item = list_item(for_shell);
        strings_addf(words, "%.2s%s", argument->option->names, item);
    }
}

static void add_path(Strings *words, const char *option, const char *path) {
    strings_addf(words, "%.*s", (int)strcspn(option, " "), option);
    strings_addf(words, strchr(path, ',') ? "\"%s\"" : "%s", path);
}

// If nvcc cannot take one of the folders, all go to the host compiler, which keeps their order.
static bool add_include_paths(Strings *words, const Command *command, GError **error) {
    bool bypass = false;
    FOR_EACH_ARGUMENT (argument, command)
        bypass |= argument->option->role == ROLE_INCLUDE_PATH &&
                  strpbrk(argument->value, UNSAFE_IN_INCLUDE);
    FOR_EACH_ARGUMENT (argument, command) {
        if (argument->option->role != ROLE_INCLUDE_PATH)
            continue;
        bool is_file = g_str_has_prefix(argument->option->names, "-include");
        if (is_file && !check_name(argument->value, UNSAFE_IN_INCLUDE, error))
            return false;
        if (bypass && !is_file)
            add_argument_for_host(words, argument);
        else
            add_path(words, argument->option->names, argument->value);
    }
    return true;
}

// nvcc knows the folders below its own root.
static void add_foreign_headers(Strings *words, const Toolchain *headers, const Toolchain *cuda) {
    bool own_root = path_is_within(cuda->compiler, cuda->root);
    for (guint i = 0; i < headers->include_dirs->len; i++) {
        const char *folder = strings_at(headers->include_dirs, i);
        if (!machine_searches(folder) &&
            !(headers == cuda && own_root && path_is_within(folder, cuda->root)))
            add_path(words, "-isystem", folder);
    }
}

// nvcc takes one -g and one numeric -O, and gives them to the host compiler after the others.
static bool is_nvccs_own(const Command *command, const Argument *argument) {
    OptionRole role = argument->option->role;
    if (role == ROLE_DEBUG || role == ROLE_OPTIMIZE)
        return command->last[role] == argument &&
               g_strv_contains(VECTOR("-g", "--debug", "-O0", "-O1", "-O2", "-O3"), argument->word);
    return argument->option->routes & TO_NVCC;
}

static void add_options(Strings *words, const Command *command) {
    FOR_EACH_ARGUMENT (argument, command) {
        OptionRole role = argument->option->role;
        if (role == ROLE_MACRO || role == ROLE_INCLUDE_PATH)
            continue;
        if (is_nvccs_own(command, argument))
            argument_add(argument, words);
        else if (argument->option->routes & TO_XCOMPILER)
            add_argument_for_host(words, argument);
    }
}

static bool add_ending(Strings *words, const Strings *ending, GError **error) {
    for (guint i = 0; i < ending->len; i++) {
        const char *word = strings_at(ending, i);
        bool is_target = i > 0 && strcmp(strings_at(ending, i - 1), "-MT") == 0;
        if (!is_target && !nvcc_check_name(word, error))
            return false;
        strings_add(words, word);
    }
    return true;
}

Strings *nvcc_compile_command(const Context *context, const Argument *source, const char *standard,
                              const Strings *ending, GError **error) {
    const Command *command = context->command;
    if (command->last[ROLE_TEXT] && strcmp(command->last[ROLE_TEXT]->word, "-S") == 0) {
        fail(error, "nvcc has no -S; -ptx gives the device code as text");
        return NULL;
    }
    // Its temporary files take the source's name, and are passed on in lists.
    g_autofree char *name = g_path_get_basename(source->value);
    if (!check_name(name, ",", error))
        return NULL;
    g_autoptr(Strings) words = nvcc_command(context, context->archs);
    add_standard(words, standard);
    if (command_wants_rdc(command))
        strings_add(words, "-rdc=true");
    add_options(words, command);
    add_macros(words, command);
    if (!add_include_paths(words, command, error))
        return NULL;
    add_foreign_headers(words, context->toolchain, context->toolchain);
    if (source->kind == INPUT_HIP) {
        strings_add_all(words, VECTOR("-D__HIP_PLATFORM_NVIDIA__", "-D__HIP_PLATFORM_NVCC__"));
        add_foreign_headers(words, context->hip, context->toolchain);
    }
    if (!g_str_has_suffix(source->value, ".cu"))
        strings_add_all(words, VECTOR("-x", "cu"));
    return add_ending(words, ending, error) ? g_steal_pointer(&words) : NULL;
}
