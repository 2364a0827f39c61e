// The C text in which fatbinary wraps device code: an asm() with a section, a label and lines of
// `.quad` numbers, then declarations, one of which gives the count of numbers.
#include "base/error.h"
#include "plan/elf_section.h"
#include "plan/nvcc_builder.h"

static const char DATA[] = "\".quad ", SECTION[] = "\".section ";
static const char DECLARATION[] = "extern const unsigned long long fatbinData[";
enum { DIGITS = 16 };

// The digits of the next number in a line of data, or NULL.
static const char *next_number(Span *line) {
    const char *end = line->data + line->size;
    const char *x = memchr(line->data, 'x', line->size);
    if (!x || end - x <= DIGITS + 1 || g_ascii_isxdigit(x[DIGITS + 1]))
        return NULL;
    *line = (Span){x + 1 + DIGITS, end - x - 1 - DIGITS};
    return x + 1;
}

bool fatbin_outline(G_GNUC_UNUSED const Step *step, BuiltinFiles *files, GError **error) {
    g_auto(Scan) scan = {0};
    FILE *out =
        scan_open(&scan, files->inputs[0], error) ? writer_open(files->outputs[0], error) : NULL;
    if (!out)
        return false;
    for (Span line; scan_line(&scan, &line);) {
        Span rest = line;
        for (const char *digits; span_starts_with(line, DATA) && (digits = next_number(&rest));) {
            fputs_unlocked(digits - line.data < DIGITS ? "\".quad 0x" : ",0x", out);
            fputs_unlocked("0000000000000000", out);
        }
        writer_span(out, rest);
    }
    return writer_close(out, error);
}

typedef struct {
    Scan scan;
    Digest wrapping; // of all but the data and its count
    char section[64];
    size_t size;
} Fatbin;

static bool fatbin_read(Fatbin *fatbin, const char *path, GError **error) {
    if (!scan_open(&fatbin->scan, path, error))
        return false;
    Hasher wrapping = hasher_new("fatbin");
    guint64 declared = 0;
    Scan pass = fatbin->scan;
    for (Span line; scan_line(&pass, &line);) {
        if (span_starts_with(line, DATA)) {
            while (next_number(&line))
                fatbin->size += sizeof(guint64);
        } else if (span_starts_with(line, DECLARATION) && span_holds(line, "]")) {
            declared = g_ascii_strtoull(line.data + strlen(DECLARATION), NULL, 10);
        } else {
            hasher_bytes(&wrapping, line.data, line.size);
            if (span_starts_with(line, SECTION) && span_holds(line, ",")) {
                const char *name = line.data + strlen(SECTION);
                g_snprintf(fatbin->section, sizeof fatbin->section, "%.*s", (int)strcspn(name, ","),
                           name);
            }
        }
    }
    fatbin->wrapping = hasher_digest(&wrapping);
    return (declared && declared * sizeof(guint64) == fatbin->size) ||
           fail(error, "fatbinary's output has an unknown form");
}

static void write_data(FILE *out, void *scan) {
    for (Span line; scan_line(scan, &line);) {
        bool is_data = span_starts_with(line, DATA);
        for (const char *digits; is_data && (digits = next_number(&line));) {
            guint64 number = 0;
            for (int i = 0; i < DIGITS; i++) // letters have bit 6 set, and count from 1
                number = number << 4 | ((digits[i] & 15) + (digits[i] >> 6 & 1) * 9);
            writer_span(out, (Span){(const char *)&number, sizeof number});
        }
    }
}

static bool embed(Scan *object, const Fatbin *outline, Fatbin *real, const char *path,
                  GError **error) {
    if (!digest_equal(&outline->wrapping, &real->wrapping))
        return fail(error, "the fatbin differs from its outline");
    FILE *out = writer_open(path, error);
    if (!out)
        return false;
    SectionChange change = {real->section, outline->size, real->size, write_data, &real->scan};
    bool ok = elf_replace_section((Span){object->start, object->end - object->start}, &change, out,
                                  error);
    return writer_close(out, ok ? error : NULL) && ok;
}

bool fatbin_embed(G_GNUC_UNUSED const Step *step, BuiltinFiles *files, GError **error) {
    g_auto(Scan) object = {0};
    Fatbin outline = {0}, real = {0};
    bool ok = scan_open(&object, files->inputs[0], error) &&
              fatbin_read(&outline, files->inputs[1], error) &&
              fatbin_read(&real, files->inputs[2], error) &&
              embed(&object, &outline, &real, files->outputs[0], error);
    scan_close(&outline.scan);
    scan_close(&real.scan);
    return ok;
}
