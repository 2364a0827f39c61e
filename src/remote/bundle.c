#include "remote/bundle.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <gnu/libc-version.h>

#include "base/error.h"
#include "base/paths.h"
#include "cache/memo.h"

// The tools that a worker runs. No other word of a command may name a file outside its folder.
static const struct {
    const char *name;              // a pattern
    const char *const *path_flags; // followed by a path that is only mentioned
    const char *const *refused; // patterns of words that load code or options, or need the source
} tools[] = {
    {"cicc", VECTOR("--orig_src_file_name", "--orig_src_path_name"), VECTOR("*-load*", "*plugin*")},
    {"cudafe++", VECTOR("--orig_src_file_name", "--orig_src_path_name"), VECTOR("*plugin*")},
    // With line numbers, ptxas puts each source's date and size into its output.
    {"ptxas", (const char *const[]){NULL},
     VECTOR("*-optf*", "*-options-file*", "-g", "--device-debug", "*-line*info*")},
};

static const char *const carried_variables[] = {
    "LANG=*",    "LANGUAGE=*", "LC_*",      "TERM=*",     "COLORTERM=*",
    "COLUMNS=*", "*_COLORS=*", "NOCOLOR=*", "NO_COLOR=*", NULL};

void bundle_clear(Bundle *bundle) {
    GStrv lists[] = {bundle->argv, bundle->env, bundle->inputs, bundle->outputs, bundle->unread};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_strfreev(lists[i]);
    g_free(bundle->cwd);
    g_free(bundle->identity);
}

Digest bundle_key(void) {
    return digest_strings("bundle", VECTOR("request"));
}

Digest answer_key(void) {
    return digest_strings("bundle", VECTOR("answer"));
}

#define BUNDLE_TYPE "(aayaayaayaayaayayayibb)"
#define BUNDLE_FORMAT "(^aay^aay^aay^aay^aay^ay^ayibb)"

GBytes *bundle_pack(const Bundle *b) {
    g_autoptr(GVariant) packed = g_variant_ref_sink(
        g_variant_new(BUNDLE_FORMAT, b->argv, b->env, b->inputs, b->outputs, b->unread, b->cwd,
                      b->identity, b->pid, b->terminal, b->ignores_clock));
    return g_variant_get_data_as_bytes(packed);
}

Bundle bundle_unpack(GBytes *bytes) {
    g_autoptr(GVariant) packed =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(BUNDLE_TYPE), bytes, FALSE));
    Bundle b;
    g_variant_get(packed, BUNDLE_FORMAT, &b.argv, &b.env, &b.inputs, &b.outputs, &b.unread, &b.cwd,
                  &b.identity, &b.pid, &b.terminal, &b.ignores_clock);
    return b;
}

static bool matches_any(const char *const *patterns, const char *text) {
    while (*patterns && fnmatch(*patterns, text, 0) != 0)
        patterns++;
    return *patterns;
}

bool bundle_carries(const char *variable) {
    return matches_any(carried_variables, variable) && !strchr(variable, '/');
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
    if (!*argv || row == G_N_ELEMENTS(tools))
        return fail(error, "workers do not run '%s'", *argv ? *argv : "");
    for (char **word = argv + 1; *word; word++) {
        // An option is not taken for a flag's value, as the flag may itself be a value.
        bool mention = **word != '-' && matches_any(tools[row].path_flags, word[-1]);
        if (**word == '@' ||
            (!mention && !is_own_file(*word) &&
             (strchr(*word, '/') || strstr(*word, "..") || matches_any(tools[row].refused, *word))))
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
