// Calls whose HIP form differs, and kernel launches.
#include <string.h>

#include "hipify/pass.h"

// A call past these limits only has its name translated. They keep the time linear.
enum { ARGUMENT_LIMIT = 32, NESTING_LIMIT = 16, LAUNCH_BYTES_LIMIT = 1024 };
enum { TEMPLATE_BYTES_LIMIT = 256 };

typedef struct {
    int count;
    // The opening parenthesis, each comma and the closing one; with no arguments, only the last.
    const char *marks[ARGUMENT_LIMIT + 1];
} Arguments;

static int nesting_of(char c) {
    return c == '(' || c == '[' || c == '{' ? 1 : c == ')' || c == ']' || c == '}' ? -1 : 0;
}

static bool starts_directive(const Text *text, const char *p) {
    return *p == '#' && text_at(text, back_over_blanks(text, p) - 1) == text->newline &&
           text_at(text, back_over_blanks(text, back_over_blanks(text, p) - 1) - 1) != '\\';
}

// From a `<` to the `>` that ends its template arguments, or p if it may be a comparison. Only a
// template's `>` is followed by a comma, a parenthesis, a brace or `::`, with `a<b, c>(d)` aside.
static const char *template_end(const Text *whole, const char *p) {
    Text text = {whole->begin, p + MIN(whole->end - p, TEMPLATE_BYTES_LIMIT), whole->newline};
    if (!is_word_char(text_at(&text, p - 1)) || is_one_of(text_at(&text, p + 1), "<="))
        return p;
    int depth = 0, angles = 0;
    for (const char *end = p; end < text.end && angles <= NESTING_LIMIT;
         end = skip_piece(&text, end)) {
        depth += nesting_of(*end);
        if (depth < 0 || *end == '#' || (depth == 0 && is_one_of(*end, ";?|=")))
            break;
        if (depth == 0)
            angles += *end == '<' ? 1 : *end == '>' && end[-1] != '-' ? -1 : 0;
        if (angles == 0)
            return is_one_of(text_at(&text, skip_space(&text, end + 1)), ",(){:") ? end : p;
    }
    return p;
}

static bool read_arguments(const Text *text, const char *p, Arguments *arguments) {
    if (text_at(text, p) != '(')
        return false;
    const char *first = skip_space(text, p + 1);
    bool is_empty = text_at(text, first) == ')';
    *arguments = (Arguments){0, {is_empty ? first : p}};
    if (is_empty)
        return true;
    for (int depth = 0; p < text->end; p = skip_piece(text, p)) {
        depth += nesting_of(*p);
        if (depth > NESTING_LIMIT || arguments->count == ARGUMENT_LIMIT ||
            starts_directive(text, p))
            return false;
        if (depth == 1 && *p == '<')
            p = template_end(text, p);
        if (depth == 0 || (depth == 1 && *p == ','))
            arguments->marks[++arguments->count] = p;
        if (depth == 0)
            return *p == ')';
    }
    return false;
}

static const CallForm *form_for(const Word *word, int count) {
    for (const CallForm *form = word->forms; form->name && !strcmp(form->name, word->cuda); form++)
        if (count == form->arguments || (form->wide && count > form->arguments))
            return form;
    return NULL;
}

// In a macro, a last argument of __VA_ARGS__ stands for any number of them.
static bool has_hidden_arguments(const Text *text, const Arguments *arguments,
                                 const CallForm *form) {
    if (arguments->count == 0 || form->wide == form->arguments)
        return false;
    const char *last = arguments->marks[arguments->count - 1] + 1;
    const char *pasted = skip_token(text, last, "##");
    return skip_token(text, pasted ? pasted : last, "__VA_ARGS__");
}

int count_arguments(const Text *text, const char *p) {
    Arguments arguments;
    return read_arguments(text, skip_space(text, p), &arguments) ? arguments.count : -1;
}

// The comma or parenthesis after the form's argument `number`; number 0 gives the opening one.
static const char *mark_after(const Arguments *arguments, const CallForm *form, int number) {
    int extra = form->wide && number >= form->wide ? arguments->count - form->arguments : 0;
    return arguments->marks[number + extra];
}

static bool is_declared(const Pass *pass, const char *name) {
    const Text *text = &pass->text;
    const char *before = back_over_blanks(text, name);
    return name == pass->macro_name ||
           (is_word_char(text_at(text, before - 1)) && !token_before(text, name, "return") &&
            !token_before(text, name, "else") && !token_before(text, name, "do") &&
            before != pass->macro_name_end);
}

// A member is not CUDA's function. Nor is one that the file declares and that keeps its name.
static bool is_cudas(Pass *pass, const Word *word, const char *name) {
    const Text *text = &pass->text;
    if (g_ptr_array_find(pass->own_words, word, NULL))
        return false;
    if (!is_declared(pass, name))
        return !token_before(text, name, ".") && !token_before(text, name, "->");
    if (word->kind == WORD_BUILTIN)
        g_ptr_array_add(pass->own_words, (Word *)word);
    return false;
}

const char *pass_call(Pass *pass, const Word *word, const char *from, const char *to) {
    const Text *text = &pass->text;
    Arguments arguments;
    if (!is_cudas(pass, word, from) || !read_arguments(text, skip_space(text, to), &arguments))
        return NULL;
    const CallForm *form = form_for(word, arguments.count);
    if (!form || has_hidden_arguments(text, &arguments, form) ||
        (*form->pattern == '(' && token_before(text, from, "::")))
        return NULL;
    if (form->hint)
        pass_warn(pass, from, word->cuda, form->hint);
    // What stands between two arguments in the pattern replaces what stands between them here.
    const char *piece = form->pattern, *gap = from;
    for (const char *next; (next = strchr(piece, '$')); piece = next + 2) {
        int number = next[1] - '0';
        const char *start = mark_after(&arguments, form, number - 1) + 1;
        while (*start == ' ')
            start++;
        if (start - 1 != gap + strspn(gap + 1, " ") || strncmp(piece, ", $", 3) != 0)
            edit_later(pass, gap, start, piece, next - piece);
        gap = mark_after(&arguments, form, number);
    }
    edit_later(pass, gap, arguments.marks[arguments.count] + 1, piece, strlen(piece));
    pass_count(pass, word);
    return to;
}

// The position after three of the character with any space between them, or NULL.
static const char *skip_three(const Text *text, const char *p, char bracket) {
    for (int i = 0; i < 3; i++, p++)
        if (text_at(text, p = skip_space(text, p)) != bracket)
            return NULL;
    return p;
}

void pass_start_device_code(Pass *pass, const char *p) {
    if (pass->macro_name && (!pass->macro_end || pass->macro_end < pass->macro_name))
        pass->macro_end = logical_line_end(&pass->text, pass->macro_name);
    pass->device_code = pass->macro_end && p <= pass->macro_end ? NULL : p;
    pass->device_braces = 0;
}

// Braces are only counted when a launch asks, and each of them once.
static bool is_in_device_code(Pass *pass, const char *launch) {
    const char *p = pass->device_code;
    while (p && p < launch) {
        pass->device_braces += *p == '{' ? 1 : *p == '}' ? -1 : 0;
        p = pass->device_braces <= 0 && is_one_of(*p, ";}") ? NULL : skip_piece(&pass->text, p);
    }
    pass->device_code = p;
    return p && pass->device_braces > 0;
}

// Editors split the brackets of a launch, as in `k << <1, 1 >> >()`. nvcc reads that; clang does
// not. The space may also be in only one of the two.
const char *pass_shift(Pass *pass, const char *from) {
    Text near = pass->text;
    near.end = from + MIN(near.end - from, LAUNCH_BYTES_LIMIT);
    const char *open_end = skip_three(&near, from, '<');
    if (!open_end || token_before(&near, from, "operator"))
        return from + 2;
    pass_use_runtime(pass, true);
    if (is_in_device_code(pass, from))
        pass_warn(
            pass, from, "<<<",
            "launches a kernel from device code, which HIP cannot do; launch it from the host");
    int depth = 0;
    for (const char *p = open_end; p < near.end && *p != ';' && *p != '#';
         p = skip_piece(&near, p)) {
        depth += nesting_of(*p);
        const char *close_end = depth == 0 && *p == '>' ? skip_three(&near, p, '>') : NULL;
        if (depth < 0 || (*p == '<' && skip_three(&near, p, '<')))
            break;
        if (close_end && text_at(&near, skip_space(&near, close_end)) != '>') {
            edit_later(pass, p, close_end, ">>>", 3);
            break;
        }
    }
    edit_later(pass, from, open_end, "<<<", 3);
    return open_end;
}
