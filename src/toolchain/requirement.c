#include "toolchain/requirement.h"

#include <string.h>

#include "base/error.h"
#include "toolchain/version.h"

enum { LENGTH_LIMIT = 200 };

// `==` and `!=` compare only the parts that are written, so "cudnn==9" is any 9.x.
static const struct {
    const char *sign;
    bool below, equal, above;
} comparisons[] = {
    {">=", false, true, true}, {"<=", true, true, false}, {"==", false, true, false},
    {"!=", true, false, true}, {">", false, false, true}, {"<", true, false, false},
    {"=", false, true, false},
};

// Returns false if the clause is malformed; clears *met if `version` fails it.
static bool apply_clause(char *clause, const char *version, bool *met) {
    clause = g_strstrip(clause);
    for (size_t i = 0; i < G_N_ELEMENTS(comparisons); i++) {
        if (!g_str_has_prefix(clause, comparisons[i].sign))
            continue;
        const char *operand = g_strchug(clause + strlen(comparisons[i].sign));
        g_autofree char *wanted = version_after(operand, "");
        if (!wanted || strcmp(wanted, operand) != 0)
            return false;
        int order = comparisons[i].below == comparisons[i].above
                        ? version_compare_parts(version, wanted, version_length(wanted))
                        : version_compare(version, wanted);
        *met &= version && (order < 0   ? comparisons[i].below
                            : order > 0 ? comparisons[i].above
                                        : comparisons[i].equal);
        return true;
    }
    return false;
}

static size_t name_length(const char *text) {
    return strcspn(text, "<>=! ");
}

static bool apply_clauses(const char *text, const char *version, bool *met) {
    g_auto(GStrv) clauses = g_strsplit(text + name_length(text), ",", -1);
    *met = true;
    for (int i = 0; clauses[i]; i++)
        if (!apply_clause(clauses[i], version, met))
            return false;
    return true;
}

const CatalogEntry *requirement_parse(const char *text, GError **error) {
    g_autofree char *name = g_strndup(text, name_length(text));
    const CatalogEntry *entry = catalog_entry(name);
    bool met;
    if (strlen(text) > LENGTH_LIMIT) {
        fail(error, "a requirement is longer than the limit of %d characters", LENGTH_LIMIT);
    } else if (!entry) {
        g_autoptr(GString) names = g_string_new("");
        for (const CatalogEntry *each = catalog; each->name; each++)
            g_string_append_printf(names, " %s", each->name);
        fail(error, "unknown component '%s'; the components are:%s", name, names->str);
    } else if (!apply_clauses(text, NULL, &met)) {
        fail(error, "'%s' is not a requirement such as '%s>=1.2' or '%s>=1,<2'", text, name, name);
    } else {
        return entry;
    }
    return NULL;
}

bool requirement_check(Toolchain *toolchain, const char *text, GError **error) {
    const CatalogEntry *entry = requirement_parse(text, error);
    if (!entry)
        return false;
    if (entry->platform != toolchain->platform)
        return fail(error, "%s: not found: it is for %s, and the toolchain in %s is for %s", text,
                    platform_name(entry->platform), toolchain->root,
                    platform_name(toolchain->platform));
    const Component *component = component_find(toolchain, entry->name);
    bool met;
    if (component->found && apply_clauses(text, component->version, &met) && met)
        return true;
    g_autofree char *searched = g_strjoinv(", ", (char **)strings_vector(component->searched));
    if (!component->found)
        return fail(error, "%s: not found%s%s; looked in %s", text, component->source ? "; " : "",
                    component->source ? component->source : "", searched);
    return fail(error, "%s: found %s%s in %s (%s); looked in %s", text,
                component->version ? "" : "an unknown version",
                component->version ? component->version : "",
                component->include_dirs->len ? strings_at(component->include_dirs, 0)
                                             : toolchain->root,
                component->source, searched);
}
