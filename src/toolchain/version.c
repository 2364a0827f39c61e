#include "toolchain/version.h"

#include <glib.h>
#include <string.h>

int version_part(const char *version, int index) {
    for (; version && index > 0; index--) {
        version = strchr(version, '.');
        version = version ? version + 1 : NULL;
    }
    return version ? (int)MIN(g_ascii_strtoull(version, NULL, 10), (guint64)G_MAXINT) : 0;
}

int version_length(const char *version) {
    int parts = version ? 1 : 0;
    for (; version && *version; version++)
        parts += *version == '.';
    return parts;
}

int version_compare_parts(const char *a, const char *b, int parts) {
    for (int i = 0; i < parts; i++) {
        int difference = version_part(a, i) - version_part(b, i);
        if (difference)
            return difference;
    }
    return 0;
}

int version_compare(const char *a, const char *b) {
    return version_compare_parts(a, b, MAX(version_length(a), version_length(b)));
}

char *version_after(const char *text, const char *marker) {
    const char *start = text ? strstr(text, marker) : NULL;
    if (!start)
        return NULL;
    start += strlen(marker);
    const char *end = start;
    while (g_ascii_isdigit(*end) || (end > start && *end == '.' && g_ascii_isdigit(end[1])))
        end++;
    return end > start ? g_strndup(start, end - start) : NULL;
}
