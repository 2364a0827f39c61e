#include "hipify/translate.h"

#include <string.h>
#include <sys/mman.h>

#include "hipify/pass.h"

static const char *suffix_of(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot + 1 : "";
}

static bool is_gpu_name(const char *path) {
    return g_strv_contains((const char *[]){"cu", "cuh", "hip", NULL}, suffix_of(path));
}

bool is_source_name(const char *path) {
    static const char *const suffixes[] = {"c",   "cc",  "cpp", "cxx", "c++", "C",
                                           "h",   "hh",  "hpp", "hxx", "h++", "H",
                                           "inl", "inc", "ipp", "tpp", "tcc", NULL};
    // A template for a configured file is what its name says without the .in.
    g_autofree char *name = g_strndup(path, strlen(path) - (g_str_has_suffix(path, ".in") ? 3 : 0));
    return is_gpu_name(name) || g_strv_contains(suffixes, suffix_of(name));
}

static void rename_word(Pass *pass, const Word *word, const char *from, const char *to) {
    if (!word->hip || strcmp(word->hip, word->cuda) == 0)
        return;
    edit_now(pass, from, to, word->hip);
    pass_count(pass, word);
}

static bool follows_scope(const Text *text, const char *p, const char *scope) {
    return token_before(text, token_before(text, p, "::"), scope);
}

// `cub` on its own, or inside another namespace, is the program's.
static bool is_cub(const Text *text, const char *from, const char *to) {
    const char *colons = token_before(text, from, "::");
    if (colons && is_word_char(text_at(text, colons - 1)))
        return false;
    const char *before = colons ? colons : from;
    const char *alias = token_before(text, before, "=");
    for (alias = alias ? back_over_blanks(text, alias) : NULL;
         alias && is_word_char(text_at(text, alias - 1));)
        alias--;
    return skip_token(text, to, "::") || token_before(text, alias ? alias : before, "namespace");
}

static const char *handle_name(Pass *pass, const Word *word, const char *from, const char *to) {
    bool is_defined = from == pass->macro_name, is_tested = from < pass->condition_end;
    if (word->kind == WORD_NAME && word->hip && !is_defined && !is_tested) {
        pass_use_runtime(pass, false);
        pass_check_overload(pass, word, from, to);
    }
    if (word->forms && !is_defined && !is_tested && pass_call(pass, word, from, to)) {
        pass_use_runtime(pass, false);
        return to;
    }
    if (!is_defined)
        pass_check(pass, from, word->cuda, word);
    // A mark that HIP does without cannot vanish from a place that needs a name.
    if (!word->hip || *word->hip || !(is_defined || is_tested))
        rename_word(pass, word, from, to);
    return to;
}

static const char *handle_word(Pass *pass, const Word *word, const char *from, const char *to) {
    const Text *text = &pass->text;
    bool is_tested = from < pass->condition_end, is_code = from != pass->macro_name && !is_tested;
    bool knows_both = is_tested && pass->both_are_tested;
    bool renames = false, warns = false;
    switch (word->kind) {
    case WORD_NAME:
    case WORD_MACRO:
        return handle_name(pass, word, from, to);
    case WORD_HAS_INCLUDE: {
        const char *open = skip_token(text, to, "(");
        return open ? pass_header_name(pass, open, false) : to;
    }
    case WORD_MEMBER:
        if (is_member(text, from))
            pass_check(pass, from, word->cuda, word);
        break;
    case WORD_DEVICE:
        pass_start_device_code(pass, to);
        G_GNUC_FALLTHROUGH;
    case WORD_BUILTIN:
        if (pass->for_gpu_compiler &&
            (word->forms ? pass_call(pass, word, from, to) != NULL : is_code))
            pass_use_runtime(pass, true);
        break;
    case WORD_GLOBAL:
        pass_start_device_code(pass, to);
        G_GNUC_FALLTHROUGH;
    case WORD_THREAD:
    case WORD_KERNEL:
        if (is_code)
            pass_use_runtime(pass, true);
        warns = word->kind == WORD_THREAD && is_hazard(pass, word, from, to);
        break;
    case WORD_COMPILER:
        if (knows_both)
            break;
        renames = true;
        warns = pass->compiler && pass->compiler != word;
        pass->compiler = word;
        break;
    case WORD_ARCH:
        warns = !is_tested || pass->arch_is_compared;
        renames = !warns && !knows_both;
        break;
    case WORD_VERSION:
        renames = true;
        warns = is_hazard(pass, word, from, to);
        break;
    case WORD_NAMESPACE:
        renames = is_cub(text, from, to);
        break;
    case WORD_BACK_END:
        renames = follows_scope(text, from, "thrust") ||
                  follows_scope(text, token_before(text, token_before(text, from, "::"), "system"),
                                "thrust");
        G_GNUC_FALLTHROUGH;
    case WORD_PREFIX:
        warns = skip_token(text, to, "##");
        break;
    case WORD_LANES:
        warns = is_code && is_hazard(pass, word, from, to);
        break;
    case WORD_WARP_SIZE:
    case WORD_CAPABILITY:
    case WORD_OPERATOR:
    case WORD_ASM:
        warns = is_hazard(pass, word, from, to);
        break;
    }
    if (warns)
        pass_warn(pass, from, word->cuda, word->hint);
    if (renames)
        rename_word(pass, word, from, to);
    return to;
}

// A backslash at the end of a line can join two halves of one name.
static bool is_half_a_word(const Text *text, const char *from, const char *to) {
    const char *next = skip_splice(text, to);
    if (next > to && is_word_char(text_at(text, next)))
        return true;
    if (text_at(text, from - 1) != text->newline)
        return false;
    const char *last = back_over_blanks(text, from - 1) - 1;
    return text_at(text, last) == '\\' && is_word_char(text_at(text, last - 1));
}

static const char *handle_token(Pass *pass, const char *p) {
    const Text *text = &pass->text;
    if (*p == '#')
        return pass_directive(pass, p);
    if (*p == '<')
        return pass_shift(pass, p);
    const char *end = skip_word(text, p);
    if (end == p)
        return skip_piece(text, p);
    const Word *word = dictionary_find(pass->dictionary, p, end - p);
    return word && !is_half_a_word(text, p, end) ? handle_word(pass, word, p, end) : end;
}

static void add_prologue(Pass *pass, size_t position) {
    const Text *text = &pass->text;
    const char *first = memchr(text->begin, '\n', text->end - text->begin);
    const char *newline = text->newline == '\r'                       ? "\r"
                          : first && text_at(text, first - 1) == '\r' ? "\r\n"
                                                                      : "\n";
    g_autoptr(GString) lines = g_string_new("");
    if (pass->needs_runtime)
        g_string_append_printf(lines, "#include <hip/hip_runtime.h>%s", newline);
    g_string_append(lines, "#line 1");
    if (pass->source->name_lines && pass->source->path) {
        g_autofree char *escaped = g_strescape(pass->source->path, NULL);
        g_string_append_printf(lines, " \"%s\"", escaped);
    }
    g_string_append(lines, newline);
    g_string_insert_len(pass->result->text, (gssize)position, lines->str, (gssize)lines->len);
    pass->result->added = lines->len;
}

// Faulting in a large result page by page would take a third of the time.
static GString *text_with_room(size_t size) {
    enum { PAGE = 1 << 12, HUGE_PAGE = 1 << 21 };
    GString *text = g_string_sized_new(size);
    if (size > 2 * HUGE_PAGE)
        madvise(text->str - (guintptr)text->str % PAGE, size, MADV_HUGEPAGE);
    return text;
}

void translate(const Dictionary *dictionary, const Source *source, const char *bytes, size_t length,
               Translation *result) {
    *result = (Translation){.text = text_with_room(length + length / 16 + 256),
                            .warnings = g_array_new(FALSE, FALSE, sizeof(Warning)),
                            .counts = g_hash_table_new(NULL, NULL)};
    g_autoptr(GArray) pending = edit_list_new();
    g_autoptr(GPtrArray) own_words = g_ptr_array_new();
    const char *path = source->path;
    Pass pass = {dictionary,
                 source,
                 text_of(bytes, length),
                 result,
                 .copied = bytes,
                 .pending = pending,
                 .own_words = own_words,
                 .counted = bytes,
                 .line = 1,
                 .condition_end = bytes,
                 .for_gpu_compiler = !path || is_gpu_name(path) || !is_source_name(path)};
    const char *p = pass.text.begin, *end = pass.text.end;
    while ((p = dictionary_next(dictionary, &pass.text, p)) < end) {
        if (pending->len > 0)
            edit_catch_up(&pass, p);
        p = p < pass.copied ? pass.copied : handle_token(&pass, p);
    }
    edit_catch_up(&pass, end);
    edit_now(&pass, end, end, "");
    if (pass.needs_runtime || source->name_lines)
        add_prologue(&pass, pass.text.begin - bytes);
}

void translation_clear(Translation *translation) {
    if (translation->text)
        g_string_free(translation->text, TRUE);
    g_clear_pointer(&translation->warnings, g_array_unref);
    g_clear_pointer(&translation->counts, g_hash_table_unref);
    translation->text = NULL;
}
