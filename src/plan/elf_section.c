#include "plan/elf_section.h"

#include <elf.h>
#include <string.h>

#include "base/error.h"

enum { ALIGNMENT_LIMIT = 1 << 28 };

// A run of bytes in the file: a section, or the table of sections.
typedef struct {
    guint64 offset, size, alignment;
    Elf64_Off *new_offset; // the field that says where it is
    guint order;
} Piece;

static bool within(Span object, guint64 offset, guint64 size) {
    return offset <= object.size && size <= object.size - offset;
}

GArray *elf_read_sections(Span object, Elf64_Ehdr *header) {
    Elf64_Shdr first;
    if (!span_starts_with(object, ELFMAG) || object.size < sizeof *header)
        return NULL;
    memcpy(header, object.data, sizeof *header);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_type != ET_REL || header->e_phnum ||
        header->e_shentsize != sizeof first || !within(object, header->e_shoff, sizeof first))
        return NULL;
    memcpy(&first, object.data + header->e_shoff, sizeof first);
    guint64 count = header->e_shnum ? header->e_shnum : first.sh_size;
    if (!count || count > G_MAXINT32 || !within(object, header->e_shoff, count * sizeof first))
        return NULL;
    return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof first),
                               object.data + header->e_shoff, count);
}

static Elf64_Shdr *find_section(Span object, const Elf64_Ehdr *header, GArray *table,
                                const char *name) {
    Elf64_Shdr *sections = (Elf64_Shdr *)(void *)table->data, *found = NULL;
    guint index = header->e_shstrndx == SHN_XINDEX ? sections[0].sh_link : header->e_shstrndx;
    if (index >= table->len || !within(object, sections[index].sh_offset, sections[index].sh_size))
        return NULL;
    const Elf64_Shdr *names = &sections[index];
    for (guint i = 1; i < table->len; i++) {
        if (sections[i].sh_name + strlen(name) < names->sh_size &&
            memcmp(object.data + names->sh_offset + sections[i].sh_name, name, strlen(name) + 1) ==
                0) {
            if (found)
                return NULL;
            found = &sections[i];
        }
    }
    return found;
}

static int in_file_order(const void *a, const void *b) {
    const Piece *first = a, *second = b;
    if (first->offset != second->offset)
        return first->offset < second->offset ? -1 : 1;
    if (!first->size != !second->size)
        return first->size ? 1 : -1;
    return (int)first->order - (int)second->order;
}

// The pieces from `end` on, or NULL if they overlap or leave the file.
static GArray *pieces_after(Span object, Elf64_Ehdr *header, GArray *table, guint64 end) {
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    Piece last = {header->e_shoff, table->len * sizeof(Elf64_Shdr), 8, &header->e_shoff,
                  table->len};
    g_array_append_val(pieces, last);
    for (guint i = 1; i < table->len; i++) {
        Elf64_Shdr *section = &g_array_index(table, Elf64_Shdr, i);
        Piece piece = {section->sh_offset, section->sh_type == SHT_NOBITS ? 0 : section->sh_size,
                       MAX(section->sh_addralign, 1), &section->sh_offset, i};
        if (section->sh_offset >= end)
            g_array_append_val(pieces, piece);
    }
    g_array_sort(pieces, in_file_order);
    for (guint i = 0; i < pieces->len; i++) {
        const Piece *piece = &g_array_index(pieces, Piece, i);
        if (piece->offset < end || !within(object, piece->offset, piece->size) ||
            piece->alignment > ALIGNMENT_LIMIT)
            return NULL;
        end = piece->offset + piece->size;
    }
    return g_steal_pointer(&pieces);
}

static void lay_out(GArray *pieces, guint64 end) {
    for (guint i = 0; i < pieces->len; i++) {
        Piece *piece = &g_array_index(pieces, Piece, i);
        *piece->new_offset = (end + piece->alignment - 1) / piece->alignment * piece->alignment;
        end = *piece->new_offset + piece->size;
    }
}

static void write_pieces(FILE *out, Span object, GArray *table, GArray *pieces, guint64 end) {
    for (guint i = 0; i < pieces->len; i++) {
        const Piece *piece = &g_array_index(pieces, Piece, i);
        for (; end < *piece->new_offset; end++)
            fputc_unlocked(0, out);
        const char *bytes = piece->order == table->len ? table->data : object.data + piece->offset;
        writer_span(out, (Span){bytes, piece->size});
        end += piece->size;
    }
}

bool elf_replace_section(Span object, const SectionChange *change, FILE *out, GError **error) {
    Elf64_Ehdr header;
    g_autoptr(GArray) table = elf_read_sections(object, &header);
    Elf64_Shdr *section = table ? find_section(object, &header, table, change->name) : NULL;
    if (!section || section->sh_type != SHT_PROGBITS || section->sh_size != change->old_size ||
        !change->old_size || section->sh_offset < sizeof header ||
        !within(object, section->sh_offset, section->sh_size))
        return fail(error, "the host's object has no section %s of the expected size",
                    change->name);
    guint64 start = section->sh_offset;
    g_autoptr(GArray) pieces = pieces_after(object, &header, table, start + change->old_size);
    if (!pieces)
        return fail(error, "the host's object has an unknown layout");
    section->sh_size = change->size;
    if (change->size != change->old_size)
        lay_out(pieces, start + change->size);
    writer_span(out, (Span){(const char *)&header, sizeof header});
    writer_span(out, (Span){object.data + sizeof header, start - sizeof header});
    change->write(out, change->data);
    write_pieces(out, object, table, pieces, start + change->size);
    return true;
}
