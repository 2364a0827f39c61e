#include "project/usage.h"

typedef struct {
    Purpose purpose;
    const Target *inside; // the target whose private part counts, or NULL
    GHashTable *seen;
    GPtrArray *order;
} Search;

static bool private_counts(const Search *search, const Target *target) {
    bool is_linked_itself = target->type == TARGET_SHARED && target->sources->len > 0;
    return target == search->inside || (search->purpose == FOR_LINKING && !is_linked_itself);
}

// Backwards, so that the reversed result keeps the manifest's order where it is free to.
static void visit(Search *search, const Target *target) {
    if (!g_hash_table_add(search->seen, (Target *)target))
        return;
    for (guint i = target->private.targets->len; private_counts(search, target) && i > 0; i--)
        visit(search, target->private.targets->pdata[i - 1]);
    for (guint i = target->public.targets->len; i > 0; i--)
        visit(search, target->public.targets->pdata[i - 1]);
    g_ptr_array_add(search->order, (Target *)target);
}

static void add_usage(Reach *reach, Search *search, const Usage *usage) {
    bool compiles = search->purpose == FOR_COMPILING;
    for (guint i = 0; compiles && i < usage->include->len; i++)
        strings_add_new(reach->include, strings_at(usage->include, i));
    for (guint i = 0; compiles && i < usage->cflags->len; i++)
        strings_add(reach->flags, strings_at(usage->cflags, i));
    for (guint i = 0; i < usage->packages->len; i++) {
        const Package *package = usage->packages->pdata[i];
        if (g_hash_table_add(search->seen, (Package *)package))
            strings_add_all(reach->flags,
                            strings_vector(compiles ? package->cflags : package->libs));
    }
}

Reach target_reach(Project *project, const Target *target, Purpose purpose, bool from_outside) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    Search search = {purpose, from_outside ? NULL : target, seen, order};
    visit(&search, target);
    Reach reach = {project_list(project), project_strings(project), project_strings(project)};
    for (guint i = order->len; i > 0; i--) {
        const Target *next = order->pdata[i - 1];
        g_ptr_array_add(reach.targets, (Target *)next);
        add_usage(&reach, &search, &next->public);
        if (private_counts(&search, next))
            add_usage(&reach, &search, &next->private);
    }
    return reach;
}
