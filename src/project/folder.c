#include "project/folder.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/output.h"
#include "base/paths.h"
#include "project/manifest.h"
#include "toolchain/arch.h"

// File times come from a clock that ticks this coarsely, so a later change may get the same time.
enum { TICK_MICROSECONDS = 10000 };

static const char *const choice_names[CHOICE_COUNT] = {
    "arch", "platform", "root", "type", "python", "without", "directives", "vendor"};

static char *own_path(const BuildFolder *folder, const char *name) {
    return g_build_filename(folder->path, OWN_FOLDER, name, NULL);
}

static bool exists(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return access(path, F_OK) == 0;
}

Strings *build_folder_load(const BuildFolder *folder, const char *name) {
    g_autofree char *path = own_path(folder, name);
    g_autofree char *bytes = NULL;
    gsize length = 0;
    g_file_get_contents(path, &bytes, &length, NULL);
    Strings *list = strings_new();
    for (gsize at = 0; at < length; at += strlen(bytes + at) + 1)
        strings_add(list, bytes + at);
    return list;
}

bool build_folder_save(const BuildFolder *folder, const char *name, const Strings *list,
                       GError **error) {
    g_autofree char *path = own_path(folder, name);
    g_autoptr(GString) bytes = g_string_new("");
    for (guint i = 0; i < list->len; i++)
        g_string_append_c(g_string_append(bytes, strings_at(list, i)), '\0');
    return output_write(path, bytes->str, bytes->len, 0666, error);
}

bool build_folder_find(BuildFolder *folder, const char *start, const char *path, GError **error) {
    g_autofree char *first = path_real(start ? start : ".");
    if (!first)
        return fail_errno(error, "cannot enter %s", start ? start : "this folder");
    folder->root = g_strdup(first);
    while (!exists(folder->root, MANIFEST_NAME)) {
        if (strcmp(folder->root, "/") == 0)
            return fail(
                error, "there is no " MANIFEST_NAME " in %s or above it; 'gpumake init' writes one",
                first);
        char *parent = g_path_get_dirname(folder->root);
        g_free(folder->root);
        folder->root = parent;
    }
    folder->path = g_canonicalize_filename(path ? path : "build", path ? first : folder->root);
    return true;
}

void build_folder_clear(BuildFolder *folder) {
    g_free(folder->root);
    g_free(folder->path);
    for (int i = 0; i < CHOICE_COUNT; i++)
        g_free(folder->choices[i]);
}

static bool is_ours(const BuildFolder *folder) {
    return exists(folder->path, OWN_FOLDER "/CACHEDIR.TAG");
}

static bool claim(const BuildFolder *folder, GError **error) {
    static const char tag[] = "Signature: 8a477f597d28d172789f06886806bc55\n";
    static const char *const signs[] = {MANIFEST_NAME, "build.ninja", "CMakeCache.txt",
                                        "compile_commands.json"};
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (exists(folder->path, signs[i]) && !is_ours(folder))
            return fail(error,
                        "%s has a %s that gpumake did not make; name another build folder with -B",
                        folder->path, signs[i]);
    g_autofree char *path = own_path(folder, "CACHEDIR.TAG");
    return output_write(path, tag, strlen(tag), 0666, error);
}

// A record lock passes to ninja through exec, but not to the processes that ninja starts.
static void lock(const BuildFolder *folder) {
    g_autofree char *path = own_path(folder, "lock");
    int fd = open(path, O_WRONLY | O_CREAT, 0666);
    struct flock whole = {.l_type = F_WRLCK}, holder = whole;
    if (fcntl(fd, F_GETLK, &holder) == 0 && holder.l_type != F_UNLCK)
        complain("waiting for another build in %s", folder->path);
    fcntl(fd, F_SETLKW, &whole);
}

static void set_choice(BuildFolder *folder, Choice choice, const char *value) {
    g_free(folder->choices[choice]);
    folder->choices[choice] = value && *value ? g_strdup(value) : NULL;
}

bool build_folder_open(BuildFolder *folder, GError **error) {
    if (!is_ours(folder) && !claim(folder, error))
        return false;
    char *real = path_real(folder->path);
    if (!real)
        return fail_errno(error, "cannot enter %s", folder->path);
    g_free(folder->path);
    folder->path = real;
    lock(folder);
    g_autoptr(Strings) saved = build_folder_load(folder, "options");
    for (guint i = 0; i + 1 < saved->len; i += 2)
        for (Choice choice = 0; choice < CHOICE_COUNT; choice++)
            if (strcmp(strings_at(saved, i), choice_names[choice]) == 0)
                set_choice(folder, choice, strings_at(saved, i + 1));
    return true;
}

bool build_folder_choose(BuildFolder *folder, char *const *choices, GError **error) {
    const char *arch = choices[CHOICE_ARCH], *vendor = choices[CHOICE_PLATFORM];
    if (!vendor && arch && *arch && g_strcmp0(arch, folder->choices[CHOICE_ARCH]) != 0) {
        Platform platform = PLATFORM_ANY;
        g_autoptr(Strings) archs = archs_parse(arch, &platform, error);
        if (!archs)
            return false;
        vendor = platform_name(platform);
    }
    // What was chosen for one vendor would be wrong for the other.
    if (vendor && g_strcmp0(vendor, folder->choices[CHOICE_VENDOR]) != 0)
        for (Choice choice = CHOICE_ARCH; choice <= CHOICE_ROOT; choice++)
            set_choice(folder, choice, NULL);
    for (Choice choice = 0; choice < CHOICE_COUNT; choice++)
        if (choices[choice])
            set_choice(folder, choice, choices[choice]);
    return true;
}

static Strings *choice_list(const BuildFolder *folder) {
    Strings *list = strings_new();
    for (Choice choice = 0; choice < CHOICE_COUNT; choice++)
        if (folder->choices[choice])
            strings_add_all(list, VECTOR(choice_names[choice], folder->choices[choice]));
    return list;
}

static char *signature(const BuildFolder *folder) {
    g_autoptr(Strings) list = choice_list(folder);
    strings_add_all(list, VECTOR(folder->root, folder->path, own_program_path()));
    return g_strjoinv("\n", (char **)strings_vector(list));
}

// A digest of the variables that can bear on which tools are found, or on their flags. Some, such
// as the address of a shared cache, may hold a secret, so they are not stored as they are.
static char *environment_digest(void) {
    static const char *const marks[] = {"PATH",       "HOME",        "ROOT",  "PREFIX", "FLAGS",
                                        "CUDA",       "NVCC",        "HIP",   "ROCM",   "GPUMAKE",
                                        "PKG_CONFIG", "VIRTUAL_ENV", "PYENV", "_DIR="};
    guint64 sum = 0;
    for (char **variable = environ; *variable; variable++) {
        size_t i = 0, length = strcspn(*variable, "=") + 1;
        while (i < G_N_ELEMENTS(marks) && !g_strstr_len(*variable, (gssize)length, marks[i]))
            i++;
        guint64 hash = 0xCBF29CE484222325;
        for (const char *c = *variable; i < G_N_ELEMENTS(marks) && *c; c++)
            hash = (hash ^ (guchar)*c) * 0x100000001B3;
        sum += i < G_N_ELEMENTS(marks) ? hash : 0;
    }
    return g_strdup_printf("%" G_GINT64_MODIFIER "x", sum);
}

// `changed` gets the time of the last change, in microseconds. A link in the build folder counts
// itself, since what it leads to is built again and again.
static char *state_of(const BuildFolder *folder, const char *path, gint64 *changed) {
    bool own = path_is_within(path, folder->path);
    struct stat info = {0};
    (own ? lstat : stat)(path, &info);
    *changed = info.st_ctim.tv_sec * G_USEC_PER_SEC + info.st_ctim.tv_nsec / 1000;
    return g_strdup_printf("%ju %jd %jd", (uintmax_t)info.st_ino, (intmax_t)info.st_size,
                           (intmax_t)*changed);
}

bool build_folder_is_current(const BuildFolder *folder, bool environment_counts) {
    g_autoptr(Strings) stamp = build_folder_load(folder, "stamp");
    g_autofree char *own = signature(folder), *environment = environment_digest();
    if (stamp->len < 2 || strcmp(strings_at(stamp, 0), own) != 0 ||
        (environment_counts && strcmp(strings_at(stamp, 1), environment) != 0))
        return false;
    for (guint i = 2; i + 1 < stamp->len; i += 2) {
        gint64 changed;
        g_autofree char *state = state_of(folder, strings_at(stamp, i), &changed);
        if (strcmp(state, strings_at(stamp, i + 1)) != 0)
            return false;
    }
    return true;
}

bool build_folder_mark_current(const BuildFolder *folder, const Strings *watched, gint64 started,
                               GError **error) {
    g_autoptr(Strings) stamp = strings_new();
    g_ptr_array_add(stamp, signature(folder));
    g_ptr_array_add(stamp, environment_digest());
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < watched->len; i++) {
        const char *path = strings_at(watched, i);
        if (!g_hash_table_add(seen, (char *)path))
            continue;
        gint64 changed;
        g_autofree char *state = state_of(folder, path, &changed);
        bool settled = changed < started - TICK_MICROSECONDS || path_is_within(path, folder->path);
        strings_add_all(stamp, VECTOR(path, settled ? state : "changing"));
    }
    g_autoptr(Strings) choices = choice_list(folder);
    return build_folder_save(folder, "options", choices, error) &&
           build_folder_save(folder, "stamp", stamp, error);
}

static void remove_product(const BuildFolder *folder, const char *name) {
    g_autofree char *path = g_canonicalize_filename(name, folder->path);
    if (!path_is_within(path, folder->path))
        return;
    unlink(path);
    do
        *strrchr(path, '/') = '\0';
    while (strlen(path) > strlen(folder->path) && rmdir(path) == 0);
}

bool build_folder_set_products(const BuildFolder *folder, Strings *products, GError **error) {
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < products->len; i++)
        g_hash_table_add(wanted, products->pdata[i]);
    g_autoptr(Strings) old = build_folder_load(folder, "products");
    for (guint i = 0; i < old->len; i++)
        if (!g_hash_table_contains(wanted, strings_at(old, i)))
            remove_product(folder, strings_at(old, i));
    return build_folder_save(folder, "products", products, error);
}

bool build_folder_clean(const BuildFolder *folder, GError **error) {
    if (!is_ours(folder))
        return true;
    lock(folder);
    g_autoptr(Strings) none = strings_new();
    g_autofree char *own = own_path(folder, NULL);
    if (!build_folder_set_products(folder, none, error))
        return false;
    if (!file_remove_tree(own))
        return fail(error, "cannot remove all of %s", own);
    rmdir(folder->path);
    return true;
}
