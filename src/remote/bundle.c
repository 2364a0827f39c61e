#include "remote/bundle.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <gnu/libc-version.h>

#include "base/error.h"
#include "base/paths.h"
#include "cache/memo.h"
#include "remote/loan.h"

#define NONE ((const char *const[]){NULL})
#define SOURCE_NAMES VECTOR("--orig_src_file_name", "--orig_src_path_name")

// The tools that a worker runs, in patterns. Outside the step's folder, a command may name only
// what the tool mentions or reads.
static const struct {
    const char *name, *first_word;
    const char *const *path_flags; // followed by such a path
    const char *const *path_words; // with one inside
    const char *const *refused; // they load code or options, or need more of a file than its bytes
} tools[] = {
    {"cicc", "*", SOURCE_NAMES, NONE, VECTOR("*-load*", "*plugin*")},
    {"cudafe++", "*", SOURCE_NAMES, NONE, VECTOR("*plugin*")},
    // With line numbers, ptxas puts each source's date and size into its output.
    {"ptxas", "*", NONE, NONE,
     VECTOR("*-optf*", "*-options-file*", "-g", "--device-debug", "*-line*info*")},
    {"clang*", "-cc1",
     VECTOR("-[DI]", "-MT", "-i*", "-c*-isystem", "-resource-dir", "-mlink-builtin-bitcode", "hip"),
     VECTOR("-[DI]*", "-isystem*", "-f*-compilation-dir=*", "-f*-prefix-map=*"),
     VECTOR("*-load*", "*plugin*", "*-pch", "*vfsoverlay*", "-fmodule*", "*-absolute-paths")},
};

static const char *const carried_variables[] = {
    "LANG=*",    "LANGUAGE=*", "LC_*",      "TERM=*",     "COLORTERM=*",
    "COLUMNS=*", "*_COLORS=*", "NOCOLOR=*", "NO_COLOR=*", NULL};

void bundle_clear(Bundle *bundle) {
    GStrv lists[] = {bundle->argv, bundle->env, bundle->inputs, bundle->outputs, bundle->unread};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_strfreev(lists[i]);
    g_free(bundle->cwd);
    g_free(bundle->real_cwd);
    g_clear_pointer(&bundle->loan, g_variant_unref);
    g_free(bundle->identity);
}

Digest bundle_key(void) {
    return digest_strings("bundle", VECTOR("request"));
}

Digest answer_key(void) {
    return digest_strings("bundle", VECTOR("answer"));
}

#define BUNDLE_TYPE "(aayaayaayaayaayayayayibb" LOAN_TYPE ")"
#define BUNDLE_FORMAT "(^aay^aay^aay^aay^aay^ay^ay^ayibb@" LOAN_TYPE ")"

GBytes *bundle_pack(const Bundle *b) {
    g_autoptr(GVariant) packed = g_variant_ref_sink(
        g_variant_new(BUNDLE_FORMAT, b->argv, b->env, b->inputs, b->outputs, b->unread, b->cwd,
                      b->real_cwd, b->identity, b->pid, b->terminal, b->ignores_clock, b->loan));
    return g_variant_get_data_as_bytes(packed);
}

Bundle bundle_unpack(GBytes *bytes) {
    g_autoptr(GVariant) packed =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(BUNDLE_TYPE), bytes, FALSE));
    Bundle b;
    g_variant_get(packed, BUNDLE_FORMAT, &b.argv, &b.env, &b.inputs, &b.outputs, &b.unread, &b.cwd,
                  &b.real_cwd, &b.identity, &b.pid, &b.terminal, &b.ignores_clock, &b.loan);
    return b;
}

bool bundle_write(int fd, Digest key, const EntryHead *head, const Job *job, char **paths) {
    guint count = g_strv_length(paths);
    g_autoptr(Strings) real = strings_new();
    g_autofree EntryFile *files = g_new(EntryFile, count);
    for (guint i = 0; i < count; i++) {
        g_ptr_array_add(real, job_path(job, paths[i]));
        files[i].path = strings_at(real, i);
        if (!digest_file(files[i].path, &files[i].digest))
            return false;
    }
    return entry_write(fd, &key, head, files, count);
}

bool bundle_carries(const char *variable) {
    return fits_any(carried_variables, variable) && !strchr(variable, '/');
}

static bool is_own_file(const char *path) {
    return g_str_has_prefix(path, VIRTUAL_PATH) && !strchr(path + strlen(VIRTUAL_PATH), '/');
}

static bool check_files(char **paths, GError **error) {
    for (; *paths; paths++)
        if (!is_own_file(*paths))
            return fail(error, "%s is not a file of the step", *paths);
    return true;
}

static bool check_command(char **argv, GError **error) {
    size_t row = 0;
    while (*argv && row < G_N_ELEMENTS(tools) && fnmatch(tools[row].name, *argv, FNM_PATHNAME) != 0)
        row++;
    if (!*argv || row == G_N_ELEMENTS(tools) || !argv[1] ||
        fnmatch(tools[row].first_word, argv[1], 0) != 0)
        return fail(error, "workers do not run '%s'", *argv ? *argv : "");
    for (char **word = argv + 1; *word; word++) {
        // An option is not taken for a flag's value, as the flag may itself be a value.
        bool mention = **word == '-' ? fits_any(tools[row].path_words, *word)
                                     : fits_any(tools[row].path_flags, word[-1]);
        if (**word == '@' ||
            (!mention && !is_own_file(*word) &&
             (strchr(*word, '/') || strstr(*word, "..") || fits_any(tools[row].refused, *word))))
            return fail(error, "workers do not take the argument '%s'", *word);
    }
    return true;
}

bool bundle_check(const Bundle *bundle, GError **error) {
    for (char **variable = bundle->env; *variable; variable++)
        if (!bundle_carries(*variable))
            return fail(error, "workers do not take %s", *variable);
    return check_command(bundle->argv, error) && check_files(bundle->inputs, error) &&
           check_files(bundle->outputs, error) && check_files(bundle->unread, error);
}

char *tool_identity(const char *program) {
    Digest parts[2];
    Dl_info libc;
    if (!memo_file_digest(program, &parts[0], NULL) || !dladdr(gnu_get_libc_version(), &libc) ||
        !memo_file_digest(libc.dli_fname, &parts[1], NULL))
        return NULL;
    Digest both = digest_bytes(parts, sizeof parts);
    return g_strdup(digest_text(&both).text);
}

Places tool_places(const char *program, const char *cwd) {
    g_autofree char *real = path_real(program);
    return (Places){{[2 * PLACE_WORKING] = g_strdup(cwd),
                     [2 * PLACE_TOOLKIT] = real ? g_path_get_dirname(real) : NULL}};
}
