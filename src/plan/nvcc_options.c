#include "plan/nvcc_options.h"

#include <string.h>

#include "base/error.h"
#include "base/files.h"

enum { OPTIONS_FILE_LIMIT = 16 << 20, OPTIONS_FILE_COUNT_LIMIT = 256 };

const char *const nvcc_flag_variables[] = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", NULL};

static const char *const source_endings[] = {".cu", ".c", ".cc", ".cxx", ".cpp", NULL};

typedef struct {
    NvccRequest *request;
    int files_read;
    GError **error;
} Parser;

static bool parse_words(Parser *parser, const char *const *words, bool from_text);

// Backslashes and single quotes stay in their words: nvcc's rules for them are its own.
static Strings *split_text(const char *text) {
    Strings *words = strings_new();
    g_autoptr(GString) word = g_string_new("");
    for (const char *at = text; *(at += strspn(at, " \t\r\n"));) {
        g_string_truncate(word, 0);
        for (bool quoted = false; *at && (quoted || !strchr(" \t\r\n", *at)); at++) {
            if (*at == '"') {
                quoted = !quoted;
                continue;
            }
            if (*at == '\\' && at[1])
                g_string_append_c(word, *at++);
            g_string_append_c(word, *at);
        }
        strings_add(words, word->str);
    }
    return words;
}

static bool parse_text(Parser *parser, const char *text) {
    g_autoptr(Strings) words = split_text(text ? text : "");
    return parse_words(parser, strings_vector(words), true);
}

static bool parse_files(Parser *parser, const char *list) {
    g_auto(GStrv) paths = g_strsplit(list, ",", -1);
    for (char **path = paths; *path; path++) {
        if (++parser->files_read > OPTIONS_FILE_COUNT_LIMIT)
            return fail(parser->error, "more than %d options files", OPTIONS_FILE_COUNT_LIMIT);
        // Reading a pipe would take its contents from the compiler.
        if (!g_file_test(*path, G_FILE_TEST_IS_REGULAR))
            return fail(parser->error, "an options file is not a regular file");
        g_autofree char *text = file_read_text(*path, OPTIONS_FILE_LIMIT, NULL, parser->error);
        if (!text || !parse_text(parser, text))
            return false;
    }
    return true;
}

// The option's row, and its value if that is in the same word.
static const NvccOption *find_option(const char *word, const char **value) {
    bool is_long = word[1] == '-';
    const char *name = word + 1 + is_long;
    size_t length = strcspn(name, "=");
    const NvccOption *letter = NULL;
    for (const NvccOption *option = nvcc_options; option->name; option++) {
        const char *spelling = is_long ? option->name : option->short_name;
        if (*spelling != *name)
            continue;
        if (strlen(spelling) == length && strncmp(spelling, name, length) == 0) {
            *value = name[length] ? name + length + 1 : NULL;
            return option;
        }
        if (!is_long && !spelling[1] && option->takes_value)
            letter = option;
    }
    *value = name + 1;
    return letter && letter->role == NVCC_THREADS && !g_ascii_isdigit(**value) ? NULL : letter;
}

static bool is_source(const char *word) {
    const char *ending = strrchr(word, '.');
    return ending && g_strv_contains(source_endings, ending);
}

static bool take(Parser *parser, const NvccOption *option, const char *value, bool from_text) {
    if (option->role == NVCC_OPTIONS_FILE)
        return parse_files(parser, value);
    parser->request->native |= option->role == NVCC_ARCHITECTURE && strstr(value, "native");
    if (option->role == NVCC_LISTED || option->role == NVCC_ARCHITECTURE)
        return true;
    if (strpbrk(value, from_text ? "\\'\"" : "\\\""))
        return fail(parser->error, "the value of --%s has a quote or a backslash", option->name);
    g_free(parser->request->given[option->role]);
    parser->request->given[option->role] = option->takes_value && option->role != NVCC_REFUSED
                                               ? g_strdup(value)
                                               : g_strconcat("--", option->name, NULL);
    return true;
}

static bool parse_words(Parser *parser, const char *const *words, bool from_text) {
    NvccRequest *request = parser->request;
    for (; *words; words++) {
        const char *word = *words, *value;
        if (*word == '@' && !parse_files(parser, word + 1))
            return false;
        if (*word != '-' || !word[1]) {
            request->has_source |= is_source(word);
            continue;
        }
        const NvccOption *option = find_option(word, &value);
        if (!option) {
            strings_add(request->unknown, word);
            continue;
        }
        if (option->takes_value && !value && !(value = *++words))
            return fail(parser->error, "%s lacks its value", word);
        if (option->role == NVCC_THREADS && !from_text) {
            g_ptr_array_add(request->thread_words, (char *)word);
            g_ptr_array_add(request->thread_words, (char *)*words);
        }
        if (!take(parser, option, value ? value : "", from_text))
            return false;
    }
    return true;
}

bool nvcc_request_parse(NvccRequest *request, const char *const *args, GError **error) {
    *request = (NvccRequest){.unknown = strings_new(), .thread_words = g_ptr_array_new()};
    Parser parser = {request, 0, error};
    bool ok = parse_text(&parser, g_getenv(nvcc_flag_variables[0])) &&
              parse_words(&parser, args, false) &&
              parse_text(&parser, g_getenv(nvcc_flag_variables[1]));
    request->has_source |= request->given[NVCC_LANGUAGE] != NULL;
    return ok;
}

void nvcc_request_clear(NvccRequest *request) {
    for (int i = 0; i < NVCC_ROLES; i++)
        g_clear_pointer(&request->given[i], g_free);
    g_clear_pointer(&request->unknown, g_ptr_array_unref);
    g_clear_pointer(&request->thread_words, g_ptr_array_unref);
}
