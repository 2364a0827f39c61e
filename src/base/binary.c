#include "base/binary.h"

#include <string.h>

Span span_of(GBytes *bytes) {
    Span span = {NULL, 0};
    if (bytes)
        span.data = g_bytes_get_data(bytes, &span.size);
    return span;
}

Span span_part(Span whole, guint64 offset, guint64 size) {
    bool fits = whole.data && offset <= whole.size && size <= whole.size - offset;
    return fits ? (Span){whole.data + offset, size} : (Span){NULL, 0};
}

bool span_copy(Span whole, guint64 offset, void *to, gsize size) {
    Span from = span_part(whole, offset, size);
    return from.data && memcpy(to, from.data, size);
}

bool span_starts_with(Span span, const char *prefix) {
    return span.data && span.size >= strlen(prefix) &&
           memcmp(span.data, prefix, strlen(prefix)) == 0;
}

char *span_find(Span span, const char *marker, gsize length) {
    const char *found = span.data ? memmem(span.data, span.size, marker, strlen(marker)) : NULL;
    return found ? g_strndup(found, MIN((gsize)(span.data + span.size - found), length)) : NULL;
}

GBytes *file_map(const char *path) {
    g_autoptr(GMappedFile) file = path && g_file_test(path, G_FILE_TEST_IS_REGULAR)
                                      ? g_mapped_file_new(path, FALSE, NULL)
                                      : NULL;
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

void elf_visit_sections(Span file, int type, SectionVisitor *visit, void *data) {
    Elf64_Ehdr header;
    Elf64_Shdr first, names_header, section;
    if (!span_starts_with(file, ELFMAG "\2") || !span_copy(file, 0, &header, sizeof header) ||
        (type != ET_NONE && header.e_type != type) ||
        !span_copy(file, header.e_shoff, &first, sizeof first))
        return;
    // With very many sections, the count and the index of their names move to the first header.
    guint64 count = header.e_shnum ? header.e_shnum : MIN(first.sh_size, file.size);
    guint64 names_index = header.e_shstrndx == SHN_XINDEX ? first.sh_link : header.e_shstrndx;
    Span table = span_part(file, header.e_shoff, count * sizeof section);
    if (!span_copy(table, names_index * sizeof section, &names_header, sizeof section))
        return;
    Span names = span_part(file, names_header.sh_offset, names_header.sh_size);
    if (!names.size || names.data[names.size - 1])
        return;
    for (guint64 i = 0; span_copy(table, i * sizeof section, &section, sizeof section); i++)
        if (section.sh_name < names.size)
            visit(names.data + section.sh_name, span_part(file, section.sh_offset, section.sh_size),
                  data);
}
