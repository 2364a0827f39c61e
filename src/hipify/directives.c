// Preprocessor lines: includes, conditions and macro names.
#include <string.h>
#include <unistd.h>

#include "hipify/pass.h"

enum { HEADER_NAME_LIMIT = 4096 };

static bool is_standard_header(const char *name) {
    static const char *const c_headers[] = {"assert.h", "ctype.h",  "errno.h",  "float.h",
                                            "limits.h", "math.h",   "stdarg.h", "stdbool.h",
                                            "stddef.h", "stdint.h", "stdio.h",  "stdlib.h",
                                            "string.h", "time.h",   "unistd.h", NULL};
    return !strpbrk(name, "./") || g_strv_contains(c_headers, name);
}

// `#include "cuda.h"` is the toolkit's header unless the program has its own there.
static bool is_beside_source(const Pass *pass, const char *name) {
    g_autofree char *folder = g_path_get_dirname(pass->source->path ? pass->source->path : ".");
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return access(path, F_OK) == 0;
}

static char *hip_header(const Word *row, const char *name) {
    const char *star = strchr(row->hip, '*');
    return star ? g_strdup_printf("%.*s%s", (int)(star - row->hip), row->hip,
                                  name + strcspn(row->cuda, "*"))
                : g_strdup(row->hip);
}

// nvcc's header came before all others, and some test for it, so HIP's must come first too.
static void note_include(Pass *pass, const char *name) {
    bool is_late = pass->for_gpu_compiler && pass->has_includes;
    if (strcmp(name, "hip/hip_runtime.h") == 0 && pass->depth == 0 && !is_late)
        pass->has_runtime = true;
    else if (!pass->has_includes && !is_standard_header(name))
        pass->has_includes = true;
}

const char *pass_header_name(Pass *pass, const char *p, bool is_included) {
    const Text *text = &pass->text;
    const char *open = skip_blanks(text, p), *close = open + 1;
    bool quoted = text_at(text, open) == '"';
    if (!quoted && text_at(text, open) != '<') {
        pass->has_includes |= is_included;
        return p;
    }
    while (close < text->end && close - open < HEADER_NAME_LIMIT && *close != text->newline &&
           *close != (quoted ? '"' : '>'))
        close++;
    if (text_at(text, close) != (quoted ? '"' : '>'))
        return p;

    g_autofree char *name = g_strndup(open + 1, close - open - 1);
    g_autofree char *new_name = NULL;
    const Word *own = dictionary_own_header(pass->dictionary, name);
    const Word *row = own ? own : header_find(name);
    if (row && !own && quoted && is_beside_source(pass, name))
        row = NULL;
    if (row && is_included)
        pass_check(pass, open, g_intern_string(name), row);
    if (row && row->hip) {
        new_name = own ? g_strdup(own->hip) : hip_header(row, name);
        quoted = quoted && own;
        pass_count(pass, row);
    } else if (!row && pass->source->rename_include) {
        new_name = pass->source->rename_include(name, pass->source->data);
    }
    if (new_name) {
        g_autofree char *spelling = g_strdup_printf(quoted ? "\"%s\"" : "<%s>", new_name);
        edit_now(pass, open, close + 1, spelling);
    }
    if (is_included)
        note_include(pass, new_name ? new_name : name);
    return close + 1;
}

// Whether a condition does more with __CUDA_ARCH__ than ask if this is the device's pass.
static bool compares_arch(const Text *text, const char *p, const char *end) {
    static const char arch[] = "__CUDA_ARCH__";
    while ((p = memmem(p, end - p, arch, strlen(arch)))) {
        const char *before = p, *after = p += strlen(arch);
        while (is_one_of(text_at(text, before - 1), " \t("))
            before--;
        while (text_at(text, after = skip_blanks(text, after)) == ')')
            after++;
        if (is_one_of(text_at(text, before - 1), "<>=+-*/%") ||
            (after < end && !skip_token(text, after, "&&") && !skip_token(text, after, "||")))
            return true;
    }
    return false;
}

static void start_condition(Pass *pass, const char *p) {
    pass->condition_end = logical_line_end(&pass->text, p);
    pass->arch_is_compared = compares_arch(&pass->text, p, pass->condition_end);
    size_t length = pass->condition_end - p;
    pass->both_are_tested = memmem(p, length, "__HIP", strlen("__HIP")) &&
                            memmem(p, length, "__CUDA", strlen("__CUDA"));
}

static inline bool starts_with(const char *from, const char *to, const char *word) {
    return (size_t)(to - from) >= strlen(word) && memcmp(from, word, strlen(word)) == 0;
}

const char *pass_directive(Pass *pass, const char *hash) {
    const Text *text = &pass->text;
    const char *before = back_over_blanks(text, hash);
    if ((before > text->begin && before[-1] != text->newline) || hash < pass->condition_end)
        return hash + 1;
    const char *from = skip_blanks(text, hash + 1), *to = skip_word(text, from);
    pass->directives += !starts_with(from, to, "pragma");

    if (starts_with(from, to, "include"))
        return pass_header_name(pass, to, true);
    if (starts_with(from, to, "error") || starts_with(from, to, "warning"))
        return logical_line_end(text, to);
    if (starts_with(from, to, "if") || starts_with(from, to, "elif")) {
        pass->depth += *from == 'i';
        start_condition(pass, to);
    } else if (starts_with(from, to, "endif")) {
        pass->depth = MAX(0, pass->depth - 1);
    } else if (starts_with(from, to, "define") || starts_with(from, to, "undef")) {
        pass->macro_name = skip_blanks(text, to);
        pass->macro_name_end = skip_word(text, pass->macro_name);
        // A file that starts with a condition and a definition has an include guard.
        if (pass->directives == 2)
            pass->depth = 0;
    }
    return to;
}
