#include "cache/places.h"

#include "base/paths.h"
#include "base/scan.h"

#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.+-@~"

// Tools have paths below these built in, and so would not follow a move.
static const char *const system_folders[] = {"/", "/tmp", "/usr", "/usr/local", "/opt", NULL};

static bool can_move(const char *path) {
    return path && *path == '/' && !path[strspn(path, NAME_CHARACTERS "/")] &&
           !g_strv_contains(system_folders, path);
}

void places_set(Places *places, Place place, const char *folder) {
    g_autofree char *real = path_real(folder);
    if (can_move(folder) && can_move(real)) {
        places->paths[2 * place] = g_strdup(folder);
        places->paths[2 * place + 1] = g_steal_pointer(&real);
    }
}

void places_unset(Places *places, Place place) {
    g_clear_pointer(&places->paths[2 * place], g_free);
    g_clear_pointer(&places->paths[2 * place + 1], g_free);
}

void places_clear(Places *places) {
    for (Place place = 0; place < PLACE_COUNT; place++)
        places_unset(places, place);
}

static bool is_in_name(char c) {
    return c && (!g_ascii_isprint(c) ? (c & 0x80) : strchr(NAME_CHARACTERS, c) != NULL);
}

// A path starts a word, or follows an option such as -I.
static bool starts_path(const char *text, const char *at) {
    const char *word = at;
    while (word > text && is_in_name(word[-1]))
        word--;
    return (word == at || *word == '-') && (word == text || word[-1] != '/');
}

// The longest spelling that the path starts with, or -1.
static int spelling_at(const Places *places, const char *path) {
    int best = -1;
    size_t longest = 0;
    for (int i = 0; i < PLACE_SPELLINGS; i++) {
        size_t length = places->paths[i] ? strlen(places->paths[i]) : 0;
        if (length > longest && strncmp(path, places->paths[i], length) == 0 &&
            !is_in_name(path[length])) {
            best = i;
            longest = length;
        }
    }
    return best;
}

char *places_hide(const Places *places, const char *text) {
    if (!places || !text)
        return g_strdup(text);
    GString *hidden = g_string_new("");
    for (const char *at = text; *at;) {
        int spelling = *at == '/' && starts_path(text, at) ? spelling_at(places, at) : -1;
        if (spelling >= 0 || *at == PLACE_MARK)
            g_string_append_c(hidden, PLACE_MARK);
        g_string_append_c(hidden, spelling >= 0 ? '0' + spelling : *at);
        at += spelling >= 0 ? strlen(places->paths[spelling]) : 1;
    }
    return g_string_free(hidden, FALSE);
}

char *places_fill(const Places *places, const char *text) {
    if (!places || !strchr(text, PLACE_MARK))
        return g_strdup(text);
    GString *filled = g_string_new("");
    for (const char *at = text; *at; at++) {
        if (*at != PLACE_MARK || *++at == PLACE_MARK)
            g_string_append_c(filled, *at);
        else if (*at >= '0' && *at < '0' + PLACE_SPELLINGS && places->paths[*at - '0'])
            g_string_append(filled, places->paths[*at - '0']);
        else
            return g_string_free(filled, TRUE);
    }
    return g_string_free(filled, FALSE);
}

void places_hash(const Places *places, Hasher *hasher, const char *const *list) {
    for (; *list; list++) {
        g_autofree char *hidden = places ? places_hide(places, *list) : NULL;
        hasher_string(hasher, places ? hidden : *list);
    }
    hasher_string(hasher, NULL);
}

PlaceSet places_in(const Places *places, Span bytes) {
    PlaceSet found = 0;
    for (int i = 0; places && bytes.size && i < PLACE_SPELLINGS; i++)
        if (places->paths[i] && span_holds(bytes, places->paths[i]))
            found |= 1U << i / 2;
    return found;
}
