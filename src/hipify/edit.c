// Building the result of a pass: its text, warnings and counts.
#include <string.h>

#include "hipify/pass.h"

typedef struct {
    const char *from;
    const char *to;
    const char *text;
    size_t length;
} Edit;

GArray *edit_list_new(void) {
    return g_array_new(FALSE, FALSE, sizeof(Edit));
}

static void copy_to(Pass *pass, const char *p) {
    g_string_append_len(pass->result->text, pass->copied, p - pass->copied);
    pass->copied = p;
}

static void apply(Pass *pass, const Edit *edit) {
    if (edit->from < pass->copied)
        return;
    copy_to(pass, edit->from);
    g_string_append_len(pass->result->text, edit->text, (gssize)edit->length);
    for (const char *p = edit->from, *next; p < edit->to; p = next) {
        next = skip_piece(&pass->text, p);
        if (*p == '\n' || *p == '\r')
            next = MIN(skip_space(&pass->text, next), edit->to);
        if (*p == '"' || *p == '\'') {
            for (; (p = memchr(p, '\n', next - p)); p++)
                g_string_append(pass->result->text, "\\\n");
        } else if (*p == '\n' || *p == '\r' || next > p + 1) {
            g_string_append_len(pass->result->text, p, next - p);
        }
    }
    pass->copied = edit->to;
}

void edit_later(Pass *pass, const char *from, const char *to, const char *text, size_t length) {
    guint index = pass->pending->len;
    while (index > 0 && g_array_index(pass->pending, Edit, index - 1).from <= from)
        index--;
    g_array_insert_vals(pass->pending, index, &(Edit){from, to, text, length}, 1);
}

void edit_catch_up(Pass *pass, const char *p) {
    GArray *pending = pass->pending;
    while (pending->len > 0 && g_array_index(pending, Edit, pending->len - 1).from <= p) {
        apply(pass, &g_array_index(pending, Edit, pending->len - 1));
        g_array_set_size(pending, pending->len - 1);
    }
}

void edit_now(Pass *pass, const char *from, const char *to, const char *text) {
    copy_to(pass, from);
    g_string_append(pass->result->text, text);
    pass->copied = to;
}

static void add_warning(Pass *pass, const char *p, Warning warning) {
    pass->line += count_line_ends(&pass->text, pass->counted, p);
    pass->counted = MAX(pass->counted, p);
    warning.line = pass->line;
    GArray *warnings = pass->result->warnings;
    const Warning *last =
        warnings->len ? &g_array_index(warnings, Warning, warnings->len - 1) : NULL;
    if (!last || last->line != warning.line || last->subject != warning.subject)
        g_array_append_val(warnings, warning);
}

void pass_warn(Pass *pass, const char *p, const char *subject, const char *hint) {
    add_warning(pass, p, (Warning){.subject = subject, .hint = hint});
}

void pass_check(Pass *pass, const char *p, const char *subject, const Word *word) {
    static const char lacking[] =
        "has no form in HIP; replace it, or keep it under #ifndef __HIP_PLATFORM_AMD__";
    if (word->since > MAX(dictionary_release(pass->dictionary), HIP_OLDEST_KNOWN))
        add_warning(pass, p, (Warning){.subject = subject, .since = word->since});
    else if (word->hint || !word->hip)
        pass_warn(pass, p, subject, word->hint ? word->hint : lacking);
}

void pass_count(Pass *pass, const Word *word) {
    gsize count = GPOINTER_TO_SIZE(g_hash_table_lookup(pass->result->counts, word));
    g_hash_table_insert(pass->result->counts, (Word *)word, GSIZE_TO_POINTER(count + 1));
}

// A header or a host file got CUDA's header from what it includes, if it includes anything, and
// may be meant to compile without it where the use is conditional.
void pass_use_runtime(Pass *pass, bool is_kernel) {
    bool certain = pass->depth == 0 && (is_kernel || !pass->has_includes);
    if (!pass->has_runtime && (pass->for_gpu_compiler || certain))
        pass->needs_runtime = true;
}
