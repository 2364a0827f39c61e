#include "hipify/translate.h"

#include <string.h>
#include <sys/mman.h>

#include "hipify/pass.h"

enum { ASM_BYTES_LIMIT = 512 };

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

static bool number_follows(const Text *text, const char *p, const char *number) {
    if (!p)
        return false;
    const char *from = skip_blanks(text, p), *to = skip_word(text, from);
    while (to > from && strchr("uUlL", to[-1]))
        to--;
    size_t length = strlen(number);
    return (size_t)(to - from) == length && g_ascii_strncasecmp(from, number, length) == 0;
}

// As in `threadIdx.x % 32` and `threadIdx.x >> 5`.
static bool splits_into_warps(const Text *text, const char *p) {
    static const char *const forms[][2] = {
        {"%", "32"}, {"/", "32"}, {"&", "31"}, {"&", "0x1f"}, {">>", "5"}};
    p = skip_token(text, skip_token(text, p, "."), "x");
    for (size_t i = 0; p && i < G_N_ELEMENTS(forms); i++)
        if (number_follows(text, skip_token(text, p, forms[i][0]), forms[i][1]))
            return true;
    return false;
}

static bool is_set_to_32(const Text *text, const char *p) {
    for (int i = 0; i < 4 && is_one_of(text_at(text, p = skip_blanks(text, p)), "=({"); i++)
        p++;
    return number_follows(text, p, "32");
}

// PTX has opcodes with dots, such as `mov.u32`, which a host's assembly seldom has. A template that
// comes from a macro may be either.
static bool holds_ptx(const Text *whole, const char *p) {
    Text text = {whole->begin, p + MIN(whole->end - p, ASM_BYTES_LIMIT), whole->newline};
    p = skip_space(&text, skip_word(&text, skip_space(&text, p)));
    if (text_at(&text, p) != '(')
        return false;
    p = skip_space(&text, p + 1);
    if (text_at(&text, p) != '"')
        return true;
    for (const char *end; (end = skip_literal(&text, p)) > p; p = skip_space(&text, end)) {
        for (const char *word = p; word < end; word++)
            if ((*word == '.' && g_ascii_isalnum(word[-1]) &&
                 g_ascii_islower(text_at(&text, word + 1))) ||
                skip_token(&text, word, "trap;") || skip_token(&text, word, "exit;"))
                return true;
    }
    return false;
}

// Whether the number is used, other than to be passed on or printed.
static bool is_compared(const Text *text, const char *from, const char *to) {
    char before = text_at(text, back_over_blanks(text, from) - 1);
    return (is_one_of(before, "<>=") && !token_before(text, from, "<<")) ||
           !(token_before(text, from, "defined") || token_before(text, from, "ifdef") ||
             token_before(text, from, "ifndef") ||
             token_before(text, token_before(text, from, "("), "defined") ||
             skip_token(text, to, ",") || skip_token(text, to, ";"));
}

static bool is_member(const Text *text, const char *p) {
    return token_before(text, p, ".") || token_before(text, p, "->");
}

// As in `prop.major >= 8` and `prop.major * 10 + prop.minor`, in a file that uses CUDA.
static bool tests_capability(const Pass *pass, const char *from, const char *to) {
    const Text *text = &pass->text;
    const char *next = skip_blanks(text, to);
    bool is_tested = (is_one_of(text_at(text, next), "<>*") && !skip_token(text, to, "<<")) ||
                     skip_token(text, to, "==") || skip_token(text, to, "!=");
    return is_tested && is_member(text, from) &&
           (pass->for_gpu_compiler || g_hash_table_size(pass->result->counts) > 0);
}

// A third argument is a shuffle's width.
static bool spans_the_wavefront(const Text *text, const char *from, const char *to) {
    int count = is_member(text, from) ? -1 : count_arguments(text, to);
    return count == 1 || count == 2;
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

// As in `operator+=(float3 &a, float3 b)`. A plain `+` of the program's wins over HIP's template.
static bool assigns_to_vector(const Text *text, const char *p) {
    static const char *const scalars[] = {"char",     "uchar",     "short", "ushort",
                                          "int",      "uint",      "long",  "ulong",
                                          "longlong", "ulonglong", "float", "double"};
    if (!is_one_of(text_at(text, p = skip_blanks(text, p)), "+-*/") ||
        !(p = skip_token(text, skip_token(text, p + 1, "="), "(")))
        return false;
    const char *type = skip_space(text, p), *end = skip_word(text, type);
    if (!is_one_of(text_at(text, end - 1), "1234") || !skip_token(text, end, "&"))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(scalars); i++)
        if (strlen(scalars[i]) + 1 == (size_t)(end - type) &&
            memcmp(type, scalars[i], end - type - 1) == 0)
            return true;
    return false;
}

// CUresult and cudaError_t are one type in HIP, so a function that has a form for each is defined
// twice.
static void check_error_overload(Pass *pass, const Word *word, const char *from, const char *to) {
    const Text *text = &pass->text;
    const char *open = token_before(text, from, "(");
    if (!open || strcmp(word->hip, "hipError_t") != 0 ||
        !is_word_char(text_at(text, skip_blanks(text, to))))
        return;
    const char *end = back_over_blanks(text, open), *name = end, *last = pass->error_overload;
    while (is_word_char(text_at(text, name - 1)))
        name--;
    // A type comes before the name of a function, and not before `if` or `for`.
    char before = text_at(text, back_over_blanks(text, name) - 1);
    if (name == end || !(is_word_char(before) || is_one_of(before, "*&>")))
        return;
    bool is_drivers = strcmp(word->cuda, "CUresult") == 0;
    if (last && is_drivers != pass->overload_is_drivers &&
        skip_word(text, last) - last == end - name && memcmp(last, name, end - name) == 0)
        pass_warn(pass, from, word->cuda,
                  "makes this function the same as an earlier one, since CUresult and cudaError_t "
                  "are both hipError_t; keep one of the two");
    pass->error_overload = name;
    pass->overload_is_drivers = is_drivers;
}

static const char *handle_name(Pass *pass, const Word *word, const char *from, const char *to) {
    bool is_defined = from == pass->macro_name, is_tested = from < pass->condition_end;
    if (word->kind == WORD_NAME && word->hip && !is_defined && !is_tested) {
        pass_use_runtime(pass, false);
        check_error_overload(pass, word, from, to);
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
        warns = word->kind == WORD_THREAD && splits_into_warps(text, to);
        break;
    case WORD_WARP_SIZE:
        warns = is_set_to_32(text, to);
        break;
    case WORD_LANES:
        warns = is_code && spans_the_wavefront(text, from, to);
        break;
    case WORD_CAPABILITY:
        warns = tests_capability(pass, from, to);
        break;
    case WORD_OPERATOR:
        warns = !pass->has_vector_operators && assigns_to_vector(text, to);
        pass->has_vector_operators |= warns;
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
        warns = is_compared(text, from, to);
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
    case WORD_ASM:
        warns = holds_ptx(text, to);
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
