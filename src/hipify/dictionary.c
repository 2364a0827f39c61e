#include "hipify/dictionary.h"

#include <jansson.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"

// One string, not rows of pointers, which the loader would relocate for every gpumake command.
// Each row is the CUDA name, the HIP name, the release, and `?` for a name that is only near.
static const char names[] =
#define NAME(cuda, hip, since) #cuda "\0" #hip "\0" #since "\0"
#define NEAR(cuda, hip, since) #cuda "\0" #hip "\0" #since "?\0"
#define LACKS(cuda) #cuda "\0\0\0"
#include "hipify/names.def"
    ;

enum { MAP_SIZE_LIMIT = 16 << 20, FIRST_SLOTS = 1 << 15 };

// The scanner looks for many patterns at once by shift-or. A pattern is a byte that ends the word
// before, and the first four bytes of a token. Each byte position has one bit for each group of
// patterns, and a group matches any mix of its patterns' bytes.
enum { GROUPS = 12, POSITIONS = 5, TOKEN_BYTES = POSITIONS - 1 };
enum { GROUP_MARK, GROUP_COMMENT, GROUP_SHIFT, GROUP_MEMBER, GROUP_FIRST_WORD };

// Of a table with open addressing. Some bits of the hash spare most failing comparisons.
typedef struct {
    guint32 word : 24; // 0, or an index into `words` plus 1
    guint32 hash : 8;
} Slot;

struct Dictionary {
    int release;
    GArray *words;
    Slot *slots;
    guint slot_count;
    GHashTable *own_headers;
    GStringChunk *strings;
    guint64 mismatch[256]; // a bit is clear where the byte fits the group at the position
};

static void allow(Dictionary *dictionary, int group, int position, guchar byte) {
    dictionary->mismatch[byte] &= ~(G_GUINT64_CONSTANT(1) << (position * GROUPS + group));
}

static void allow_all(Dictionary *dictionary, int group, int position, bool word_chars_too) {
    for (int byte = 0; byte < 256; byte++)
        if (word_chars_too || !is_word_char((char)byte))
            allow(dictionary, group, position, byte);
}

static void watch_punctuation(Dictionary *dictionary, int group, const char *const *bytes) {
    allow_all(dictionary, group, 0, true);
    for (int position = 1; position < POSITIONS; position++) {
        if (!*bytes) {
            allow_all(dictionary, group, position, true);
            continue;
        }
        for (const char *byte = *bytes++; *byte; byte++)
            allow(dictionary, group, position, *byte);
    }
}

// Words that start alike share a group, so that few other words fit a mix of them.
static int group_of(const Word *word) {
    static const char starts[] = "c_Ctawn";
    const char *start = strchr(starts, word->cuda[0]);
    return word->kind == WORD_MEMBER || word->kind == WORD_CAPABILITY ? GROUP_MEMBER
           : start ? GROUP_FIRST_WORD + (int)(start - starts)
                   : GROUPS - 1;
}

static void watch_word(Dictionary *dictionary, const Word *word) {
    int group = group_of(word), length = (int)strnlen(word->cuda, TOKEN_BYTES);
    for (int i = 0; i < TOKEN_BYTES; i++) {
        if (i < length)
            allow(dictionary, group, i + 1, word->cuda[i]);
        else
            allow_all(dictionary, group, i + 1, i > length);
    }
}

const char *dictionary_next(const Dictionary *dictionary, const Text *text, const char *p) {
    const guint64 *mismatch = dictionary->mismatch;
    const guint64 last = ((G_GUINT64_CONSTANT(1) << GROUPS) - 1) << (TOKEN_BYTES * GROUPS);
    guint64 state = G_MAXUINT64 << GROUPS | mismatch[p > text->begin ? (guchar)p[-1] : 0];
    for (; p < text->end; p++) {
        state = state << GROUPS | mismatch[(guchar)*p];
        if (~state & last)
            return p - (TOKEN_BYTES - 1);
    }
    for (int past = 0; past < TOKEN_BYTES - 1; past++) {
        state = state << GROUPS | mismatch[0];
        if (~state & last)
            return p - (TOKEN_BYTES - 1 - past);
    }
    return p;
}

static const Word *word_at(const Dictionary *dictionary, guint number) {
    return number ? &g_array_index(dictionary->words, Word, number - 1) : NULL;
}

// Eight bytes a step: GLib's tables want a terminated string, and hash it byte by byte.
static guint32 hash_of(const char *name, size_t length) {
    const guint64 odd = 0x9E3779B97F4A7C15;
    guint64 hash = length, piece = 0;
    for (size_t i = 0; i + 8 < length; i += 8) {
        memcpy(&piece, name + i, 8);
        hash = (hash ^ piece ^ hash >> 32) * odd;
    }
    if (length >= 8)
        memcpy(&piece, name + length - 8, 8);
    for (size_t i = 0; length < 8 && i < length; i++)
        piece = piece << 8 | (guchar)name[i];
    return (hash ^ piece ^ hash >> 32) * odd >> 32;
}

// The slot that holds the word, or the empty one where it belongs.
static Slot *slot_of(const Dictionary *dictionary, const char *name, size_t length, guint32 hash) {
    for (guint index = hash >> 8;; index++) {
        Slot *slot = &dictionary->slots[index & (dictionary->slot_count - 1)];
        if (!slot->word)
            return slot;
        const char *held = slot->hash == (guint8)hash ? word_at(dictionary, slot->word)->cuda : "";
        if (*held && strncmp(held, name, length) == 0 && !held[length])
            return slot;
    }
}

const Word *dictionary_find(const Dictionary *dictionary, const char *word, size_t length) {
    return word_at(dictionary, slot_of(dictionary, word, length, hash_of(word, length))->word);
}

static void fill_slot(Dictionary *dictionary, guint number) {
    const char *name = word_at(dictionary, number)->cuda;
    size_t length = strlen(name);
    guint32 hash = hash_of(name, length);
    *slot_of(dictionary, name, length, hash) = (Slot){number, (guint8)hash};
}

static void make_slots(Dictionary *dictionary, guint count) {
    g_free(dictionary->slots);
    dictionary->slots = g_new0(Slot, count);
    dictionary->slot_count = count;
    for (guint number = 1; number <= dictionary->words->len; number++)
        fill_slot(dictionary, number);
}

// A later word replaces an earlier one of the same name.
static void put(Dictionary *dictionary, const Word *word) {
    if (dictionary->words->len > dictionary->slot_count / 2)
        make_slots(dictionary, dictionary->slot_count * 2);
    g_array_append_vals(dictionary->words, word, 1);
    fill_slot(dictionary, dictionary->words->len);
    watch_word(dictionary, word);
}

// hipBLAS in ROCm 7 gave the plain names to what had been the _v2 functions.
static const char *without_v2(Dictionary *dictionary, const char *name) {
    const char *mark = g_str_has_prefix(name, "hipblas") ? strstr(name, "_v2") : NULL;
    if (!mark)
        return name;
    g_autofree char *plain = g_strdup_printf("%.*s%s", (int)(mark - name), name, mark + 3);
    return g_string_chunk_insert(dictionary->strings, plain);
}

static const char *put_row(Dictionary *dictionary, const char *row) {
    const char *hip = row + strlen(row) + 1, *rest = hip + strlen(hip) + 1;
    Word word = {row, *hip ? hip : NULL};
    for (; g_ascii_isdigit(*rest); rest++)
        word.since = word.since * 10 + *rest - '0';
    if (*rest == '?')
        word.hint = "has no exact form in HIP; the nearest is used, so check what it gives";
    if (*row == 'c' && strncmp(row, "cudnn", 5) == 0)
        word.hint = "is from cuDNN, which has no one-to-one form in HIP; port it to MIOpen";
    if (*row == '.')
        word = (Word){row + 1, word.hip ? row + 1 : NULL, word.since, WORD_MEMBER};
    if (word.hip && dictionary->release >= 700)
        word.hip = without_v2(dictionary, word.hip);
    put(dictionary, &word);
    return rest + strlen(rest) + 1;
}

Dictionary *dictionary_new(int hip_release) {
    Dictionary *dictionary = g_new0(Dictionary, 1);
    dictionary->release = hip_release;
    dictionary->words = g_array_sized_new(FALSE, FALSE, sizeof(Word), FIRST_SLOTS / 2);
    dictionary->own_headers = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    dictionary->strings = g_string_chunk_new(4096);
    make_slots(dictionary, FIRST_SLOTS);

    memset(dictionary->mismatch, 0xFF, sizeof dictionary->mismatch);
    watch_punctuation(dictionary, GROUP_MARK, (const char *[]){"\"'#", NULL});
    watch_punctuation(dictionary, GROUP_COMMENT, (const char *[]){"/", "/*", NULL});
    watch_punctuation(dictionary, GROUP_SHIFT, (const char *[]){"<", "<", NULL});
    allow(dictionary, GROUP_MEMBER, 0, '.');
    allow(dictionary, GROUP_MEMBER, 0, '>');
    for (int group = GROUP_FIRST_WORD; group < GROUPS; group++)
        allow_all(dictionary, group, 0, false);

    for (const char *row = names; *row;)
        row = put_row(dictionary, row);
    for (const Word *word = special_words; word->cuda; word++)
        put(dictionary, word);
    for (const CallForm *form = call_forms; form->name; form++) {
        const Word *known = dictionary_find(dictionary, form->name, strlen(form->name));
        Word word = known ? *known : (Word){form->name, form->name};
        word.forms = word.forms ? word.forms : form;
        put(dictionary, &word);
    }
    return dictionary;
}

void dictionary_free(Dictionary *dictionary) {
    g_array_unref(dictionary->words);
    g_hash_table_unref(dictionary->own_headers);
    g_string_chunk_free(dictionary->strings);
    g_free(dictionary->slots);
    g_free(dictionary);
}

int dictionary_release(const Dictionary *dictionary) {
    return dictionary->release;
}

bool dictionary_add(Dictionary *dictionary, const char *old, const char *new, GError **error) {
    Text name = text_of(old, strlen(old));
    bool is_word = skip_word(&name, old) == name.end && !g_ascii_isdigit(*old);
    bool is_header = strpbrk(old, "./") && !strpbrk(old, "<>\"") && *new && !strpbrk(new, "<>\"");
    if (!*old || !(is_word || is_header) || strpbrk(new, "\r\n"))
        return fail(error, "cannot map '%s' to '%s': map one identifier or header to one line", old,
                    new);
    Word word = {g_string_chunk_insert(dictionary->strings, old),
                 g_string_chunk_insert(dictionary->strings, new), 0, WORD_MACRO};
    if (is_word)
        put(dictionary, &word);
    else
        g_hash_table_insert(dictionary->own_headers, (char *)word.cuda,
                            g_memdup2(&word, sizeof word));
    return true;
}

bool dictionary_add_file(Dictionary *dictionary, const char *path, GError **error) {
    size_t length;
    g_autofree char *text = file_read_text(path, MAP_SIZE_LIMIT, &length, error);
    if (!text)
        return false;
    json_error_t problem;
    json_t *root = json_loadb(text, length, 0, &problem), *value;
    if (!root)
        return fail(error, "%s:%d:%d: %s", path, problem.line, problem.column, problem.text);
    json_t *wrapped = json_object_get(root, "custom_map");
    json_t *map = json_is_object(wrapped) ? wrapped : root;
    bool ok = json_is_object(map) || fail(error, "%s: expected {\"OLD\": \"NEW\", ...}", path);
    const char *key;
    json_object_foreach(map, key, value) {
        ok = ok && (json_is_string(value) || fail(error, "%s: '%s' needs a string", path, key)) &&
             dictionary_add(dictionary, key, json_string_value(value), error);
    }
    json_decref(root);
    return ok;
}

const Word *dictionary_own_header(const Dictionary *dictionary, const char *name) {
    return g_hash_table_lookup(dictionary->own_headers, name);
}
