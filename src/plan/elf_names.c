#include "plan/elf_names.h"

#include <stddef.h>

#include "base/error.h"
#include "base/strings.h"
#include "plan/elf_section.h"

// A name, and the field in the object that gives its offset.
typedef struct {
    char *text;
    size_t length;
    char *field;
} Name;

static void name_clear(void *name) {
    g_free(((Name *)name)->text);
}

static bool add_name(GArray *names, Span table, char *field) {
    Elf64_Word offset;
    memcpy(&offset, field, sizeof offset);
    if (offset >= table.size)
        return false;
    char *text = g_strndup(table.data + offset, strnlen(table.data + offset, table.size - offset));
    g_array_append_vals(names, &(Name){text, strlen(text), field}, 1);
    return true;
}

// LLVM sorts names by their endings, highest first, so that one can be the tail of the last.
static int by_ending(const void *a, const void *b) {
    const Name *first = a, *second = b;
    for (size_t i = 1; i <= MIN(first->length, second->length); i++) {
        guchar x = first->text[first->length - i], y = second->text[second->length - i];
        if (x != y)
            return y - x;
    }
    return (first->length < second->length) - (first->length > second->length);
}

// Also points each name's field into the new table.
static GString *make_table(GArray *names) {
    g_array_sort(names, by_ending);
    GString *table = g_string_new_len("", 1);
    const char *last = "";
    for (guint i = 0; i < names->len; i++) {
        const Name *name = &g_array_index(names, Name, i);
        if (!g_str_has_suffix(last, name->text))
            g_string_append_len(table, last = name->text, (gssize)name->length + 1);
        Elf64_Word offset = name->length ? table->len - name->length - 1 : 0;
        memcpy(name->field, &offset, sizeof offset);
    }
    return table;
}

// `body` is a copy of the object up to its one table of names.
static bool collect(GArray *names, Span table, GArray *sections, char *body, size_t size) {
    for (guint i = 0; i < sections->len; i++) {
        Elf64_Shdr *section = &g_array_index(sections, Elf64_Shdr, i);
        if (!add_name(names, table, (char *)&section->sh_name))
            return false;
        if (section->sh_type != SHT_SYMTAB)
            continue;
        if (!span_part((Span){body, size}, section->sh_offset, section->sh_size).data)
            return false;
        for (guint64 j = 0; j < section->sh_size / sizeof(Elf64_Sym); j++)
            if (!add_name(names, table, body + section->sh_offset + j * sizeof(Elf64_Sym)))
                return false;
    }
    return true;
}

static void replace_in(GArray *names, const char *const *pairs) {
    for (guint i = 0; i < names->len; i++) {
        Name *name = &g_array_index(names, Name, i);
        GString *text = g_string_new(name->text);
        for (const char *const *pair = pairs; *pair; pair += 2)
            g_string_replace(text, pair[0], pair[1], 0);
        g_free(name->text);
        name->length = text->len;
        name->text = g_string_free(text, FALSE);
    }
}

static guint64 aligned(guint64 offset) {
    return (offset + 7) / 8 * 8;
}

static bool holds_a_key(Span text, const char *const *pairs) {
    while (*pairs && !span_holds(text, *pairs))
        pairs += 2;
    return *pairs;
}

bool elf_rename(Span object, const char *const *pairs, FILE *out, GError **error) {
    Elf64_Ehdr header;
    g_autoptr(GArray) sections = elf_read_sections(object, &header);
    // LLVM gives the table of names the first number, and writes it last.
    Elf64_Shdr *own =
        sections && sections->len > 1 ? &g_array_index(sections, Elf64_Shdr, 1) : NULL;
    Span table = own ? span_part(object, own->sh_offset, own->sh_size) : (Span){0};
    if (!table.data || header.e_shstrndx != 1 || own->sh_offset < sizeof header ||
        aligned(own->sh_offset + own->sh_size) != header.e_shoff ||
        holds_a_key((Span){object.data, own->sh_offset}, pairs))
        return fail(error, "an object's names cannot be changed");
    g_autofree char *body = g_memdup2(object.data, own->sh_offset);
    g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(Name));
    g_array_set_clear_func(names, name_clear);
    g_autoptr(GString) before =
        collect(names, table, sections, body, own->sh_offset) ? make_table(names) : NULL;
    if (!before || before->len != table.size || memcmp(before->str, table.data, table.size) != 0)
        return fail(error, "an object's names are in an unknown order");
    replace_in(names, pairs);
    g_autoptr(GString) after = make_table(names);
    own->sh_size = after->len;
    header.e_shoff = aligned(own->sh_offset + after->len);
    memcpy(body, &header, sizeof header);
    writer_span(out, (Span){body, own->sh_offset});
    writer_span(out, (Span){after->str, after->len});
    writer_span(out, (Span){(const char[8]){0}, header.e_shoff - own->sh_offset - after->len});
    writer_span(out, (Span){sections->data, sections->len * sizeof(Elf64_Shdr)});
    return true;
}
