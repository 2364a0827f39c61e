#include "cache/copies.h"

#include <sys/stat.h>

typedef struct {
    const char *path;
    Stamp stamp;
} Copy;

Copies *copies_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
}

void copies_add(Copies *copies, const char *path, const Digest *contents, const Stamp *stamp) {
    DigestText key = digest_text(contents);
    GArray *set = g_hash_table_lookup(copies, key.text);
    if (!set)
        g_hash_table_insert(copies, g_strdup(key.text),
                            set = g_array_new(FALSE, FALSE, sizeof(Copy)));
    g_array_append_vals(set, &(Copy){path, *stamp}, 1);
}

// Takes the identity, and hashes the order in which it first came.
static void hash_class(Hasher *hasher, GHashTable *classes, char *identity) {
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(classes, identity));
    number = number ? number : g_hash_table_size(classes) + 1;
    g_hash_table_insert(classes, identity, GUINT_TO_POINTER(number));
    hasher_value(hasher, number);
}

static Digest value_of(FactKind kind, const GArray *set) {
    Hasher hasher = hasher_new("copies");
    g_autoptr(GHashTable) classes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < set->len; i++) {
        const Stamp *stamp = &g_array_index(set, Copy, i).stamp;
        hash_class(&hasher, classes,
                   g_strdup_printf("%lu %lu", (gulong)stamp->device, (gulong)stamp->inode));
        if (kind == FACT_COPY_DATES)
            hash_class(&hasher, classes,
                       g_strdup_printf("%ld", (glong)(stamp->modified / 1000000000)));
    }
    return hasher_digest(&hasher);
}

static int by_path(const void *a, const void *b) {
    return strcmp(((const Copy *)a)->path, ((const Copy *)b)->path);
}

void copies_note(Copies *copies, FactKind kind, Facts *facts) {
    GHashTableIter sets;
    g_hash_table_iter_init(&sets, copies);
    for (GArray *reads; g_hash_table_iter_next(&sets, NULL, (void **)&reads);) {
        if (reads->len < 2)
            continue;
        g_array_sort(reads, by_path);
        g_autoptr(GArray) set = g_array_new(FALSE, FALSE, sizeof(Copy));
        g_autoptr(GString) paths = g_string_new("");
        for (guint i = 0; i < reads->len; i++) {
            const Copy *copy = &g_array_index(reads, Copy, i);
            if (i && by_path(copy, copy - 1) == 0)
                continue;
            g_string_append_printf(paths, "%s%s", i ? "\n" : "", copy->path);
            g_array_append_vals(set, copy, 1);
        }
        Digest value = value_of(kind, set);
        if (set->len > 1)
            facts_add(facts, kind, paths->str, &value);
    }
}

Digest copies_now(FactKind kind, const char *paths) {
    g_auto(GStrv) each = g_strsplit(paths, "\n", -1);
    g_autoptr(GArray) set = g_array_new(FALSE, FALSE, sizeof(Copy));
    for (char **path = each; *path; path++) {
        struct stat info;
        if (stat(*path, &info) != 0)
            return (Digest){0};
        g_array_append_vals(set, &(Copy){*path, stamp_of(&info)}, 1);
    }
    return value_of(kind, set);
}
