// Recognizes code that a translation of names cannot carry over, and so gets a warning.
#include <string.h>

#include "hipify/pass.h"

enum { ASM_BYTES_LIMIT = 512 };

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

bool is_member(const Text *text, const char *p) {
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
void pass_check_overload(Pass *pass, const Word *word, const char *from, const char *to) {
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

bool is_hazard(Pass *pass, const Word *word, const char *from, const char *to) {
    const Text *text = &pass->text;
    switch (word->kind) {
    case WORD_THREAD:
        return splits_into_warps(text, to);
    case WORD_WARP_SIZE:
        return is_set_to_32(text, to);
    case WORD_LANES:
        return spans_the_wavefront(text, from, to);
    case WORD_CAPABILITY:
        return tests_capability(pass, from, to);
    case WORD_OPERATOR:
        return !pass->has_vector_operators &&
               (pass->has_vector_operators = assigns_to_vector(text, to));
    case WORD_VERSION:
        return is_compared(text, from, to);
    case WORD_ASM:
        return holds_ptx(text, to);
    default:
        return false;
    }
}
