#include "base/strings.h"

#include <fnmatch.h>
#include <string.h>

Strings *strings_new(void) {
    return g_ptr_array_new_with_free_func(g_free);
}

Strings *strings_from(const char *const *items) {
    Strings *list = strings_new();
    strings_add_all(list, items);
    return list;
}

void strings_add(Strings *list, const char *item) {
    g_ptr_array_add(list, g_strdup(item));
}

void strings_addf(Strings *list, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_ptr_array_add(list, g_strdup_vprintf(format, args));
    va_end(args);
}

void strings_add_all(Strings *list, const char *const *items) {
    for (; items && *items; items++)
        strings_add(list, *items);
}

void strings_add_new(Strings *list, const char *item) {
    if (strings_find(list, item) < 0)
        strings_add(list, item);
}

void strings_set(Strings *list, guint index, const char *item) {
    char *copy = g_strdup(item);
    g_free(list->pdata[index]);
    list->pdata[index] = copy;
}

void strings_set_after(Strings *list, const char *flag, const char *item) {
    guint after = strings_find(list, flag) + 1;
    if (after && after < list->len)
        strings_set(list, after, item);
}

int strings_find(const Strings *list, const char *item) {
    for (guint i = 0; i < list->len; i++)
        if (strcmp(strings_at(list, i), item) == 0)
            return (int)i;
    return -1;
}

// fnmatch() is slow to start, and most patterns differ from a text before their first wildcard.
static bool matches(const char *pattern, const char *text) {
    for (; *pattern != '*' && *pattern != '[' && *pattern != '?' && *pattern != '\\'; pattern++) {
        if (*pattern != *text++)
            return false;
        if (!*pattern)
            return true;
    }
    return fnmatch(pattern, text, 0) == 0;
}

bool fits_any(const char *const *patterns, const char *text) {
    while (*patterns && !matches(*patterns, text))
        patterns++;
    return *patterns;
}

const char *const *strings_vector(Strings *list) {
    // The terminator stays in the spare capacity, past the counted items.
    g_ptr_array_add(list, NULL);
    list->len--;
    return (const char *const *)list->pdata;
}
