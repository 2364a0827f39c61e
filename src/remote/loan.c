// An item is a path, the kind of fact about it, the number of the first item that is the same file
// or folder, and that file's contents. Compilers tell by the inode that two paths are one.
#include "remote/loan.h"

#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "base/paths.h"
#include "preload/channel.h"

typedef struct {
    GVariantBuilder items;
    guint count;
    GHashTable *firsts; // device and inode, to 1 + the item's number
} Lender;

static bool is_lent(const FactCursor *fact) {
    return fact->kind == FACT_MISSING ||
           (fact->kind == FACT_TYPE && fact->value.bytes[0] == S_IFDIR >> 12) ||
           (fact->kind == FACT_FILE && !program_is_native(fact->name));
}

static guint first_of(Lender *lender, const FactCursor *fact) {
    struct stat info;
    if (fact->kind == FACT_MISSING || stat(fact->name, &info) != 0)
        return lender->count;
    // With the value, a file that was replaced meanwhile cannot pass for another.
    g_autofree char *identity = g_strdup_printf(
        "%lu %lu %s", (gulong)info.st_dev, (gulong)info.st_ino, digest_text(&fact->value).text);
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(lender->firsts, identity));
    if (!known)
        g_hash_table_insert(lender->firsts, g_steal_pointer(&identity),
                            GUINT_TO_POINTER(known = lender->count + 1));
    return known - 1;
}

static bool lend(Lender *lender, const FactCursor *fact, GError **error) {
    guint first = first_of(lender, fact);
    g_autofree char *contents = NULL;
    size_t size = 0;
    if (fact->kind == FACT_FILE && first == lender->count) {
        bool read = g_file_get_contents(fact->name, &contents, &size, NULL);
        Digest digest = digest_bytes(contents, size);
        if (!read || !digest_equal(&digest, &fact->value))
            return fail(error, "%s changed during the compile", fact->name);
    }
    g_variant_builder_add(&lender->items, "(^ayyu@ay)", fact->name, fact->kind, first,
                          g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, contents, size, 1));
    lender->count++;
    return true;
}

GVariant *loan_of(GBytes *facts, GError **error) {
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Lender lender = {.firsts = firsts};
    g_variant_builder_init(&lender.items, G_VARIANT_TYPE(LOAN_TYPE));
    bool ok = true;
    for (FactCursor fact = facts_cursor(facts); ok && facts_next(&fact);)
        ok = fact.kind == FACT_SAME ? fail(error, "the tool resolves links")
                                    : !is_lent(&fact) || lend(&lender, &fact, error);
    g_autoptr(GVariant) loan = g_variant_ref_sink(g_variant_builder_end(&lender.items));
    return ok ? g_steal_pointer(&loan) : NULL;
}

static bool lay_out_item(GVariant *item, guint number, const char *folder) {
    const char *name;
    guint8 kind;
    guint first;
    g_autoptr(GVariant) contents = NULL;
    g_variant_get(item, "(^&ayyu@ay)", &name, &kind, &first, &contents);
    char own[LENT_NAME_SIZE];
    lent_name(name, strlen(name), kind == FACT_MISSING, own);
    g_autofree char *path = g_build_filename(folder, own, NULL);
    g_autofree char *real = g_strdup_printf("%s/.lent-item-%u", folder, first);
    if (kind == FACT_TYPE)
        return (first != number || mkdir(real, 0700) == 0) && symlink(real, path) == 0;
    const char *data = g_variant_get_data(contents);
    return (first != number ||
            g_file_set_contents_full(real, data ? data : "", (gssize)g_variant_get_size(contents),
                                     0, 0600, NULL)) &&
           link(real, path) == 0;
}

bool loan_lay_out(GVariant *loan, const char *folder, GError **error) {
    for (guint i = 0; i < g_variant_n_children(loan); i++) {
        g_autoptr(GVariant) item = g_variant_get_child_value(loan, i);
        if (!lay_out_item(item, i, folder))
            return fail_errno(error, "cannot write the client's files");
    }
    return true;
}
