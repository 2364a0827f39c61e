#include "plan/hip_object.h"

#include "base/error.h"
#include "plan/elf_names.h"
#include "plan/elf_section.h"

static const char OUTLINE[] = "gpumake's stand-in for the fat binary", SECTION[] = ".hip_fatbin";
#define INITIALIZER "_GLOBAL__sub_I_"

// Writes the object with a change.
typedef bool Change(const Step *step, const BuiltinFiles *files, Span object, FILE *out,
                    GError **error);

static Span whole(const Scan *scan) {
    return (Span){scan->start, scan->end - scan->start};
}

static bool rewrite(const Step *step, const BuiltinFiles *files, Change *change, GError **error) {
    g_auto(Scan) object = {0};
    FILE *out =
        scan_open(&object, files->inputs[0], error) ? writer_open(files->outputs[0], error) : NULL;
    if (!out)
        return false;
    bool ok = change(step, files, whole(&object), out, error);
    return writer_close(out, ok ? error : NULL) && ok;
}

// Names have the low half of the id's MD5.
static char *hash_of(const char *id) {
    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    guint64 halves[2];
    g_checksum_update(md5, (const guchar *)id, -1);
    g_checksum_get_digest(md5, (guint8 *)halves, &(gsize){sizeof halves});
    return g_strdup_printf("%" G_GINT64_MODIFIER "x", GUINT64_FROM_LE(halves[0]));
}

// The function that initializes a source's variables is named after it.
static char *initializer_of(const char *name) {
    return g_strcanon(g_strconcat(INITIALIZER, name, NULL),
                      G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".", '_');
}

// Older releases of clang put the id in no name.
static bool set_id(const Step *step, G_GNUC_UNUSED const BuiltinFiles *files, Span object,
                   FILE *out, GError **error) {
    g_autofree char *from = hash_of(STAND_IN_ID), *to = hash_of(strings_at(step->argv, 1));
    bool has_id = span_holds(object, from);
    if (!has_id && (span_holds(object, "__hip_cuid_") || span_holds(object, STAND_IN_ID)))
        return fail(error, "clang uses the object's id in an unknown way");
    g_autofree char *name = g_path_get_basename(step->source), *initializer = initializer_of(name);
    if (has_id || span_holds(object, CLANG_STAND_IN))
        return elf_rename(
            object, VECTOR(from, to, INITIALIZER CLANG_STAND_IN, initializer, CLANG_STAND_IN, name),
            out, error);
    writer_span(out, object);
    return true;
}

bool hip_set_id(const Step *step, BuiltinFiles *files, GError **error) {
    return rewrite(step, files, set_id, error);
}

bool hip_outline(G_GNUC_UNUSED const Step *step, BuiltinFiles *files, GError **error) {
    return g_file_set_contents_full(files->outputs[0], OUTLINE, -1, 0, 0600, error);
}

typedef struct {
    Span outline; // as it is in the object: some releases add a zero
    Span fatbin;
} Embedding;

static void find_outline(const char *name, Span contents, void *embedding) {
    if (strcmp(name, SECTION) == 0)
        ((Embedding *)embedding)->outline = contents;
}

static void write_fatbin(FILE *out, void *data) {
    const Embedding *embedding = data;
    writer_span(out, embedding->fatbin);
    if (embedding->outline.size > strlen(OUTLINE))
        fputc('\0', out);
}

static bool embed(G_GNUC_UNUSED const Step *step, const BuiltinFiles *files, Span object, FILE *out,
                  GError **error) {
    g_auto(Scan) fatbin = {0};
    if (!scan_open(&fatbin, files->inputs[1], error))
        return false;
    if (!span_holds(object, OUTLINE)) { // the source has nothing for a device
        writer_span(out, object);
        return true;
    }
    Embedding embedding = {.fatbin = whole(&fatbin)};
    elf_visit_sections(object, ET_REL, find_outline, &embedding);
    size_t size = embedding.outline.size;
    if (size > sizeof OUTLINE || !span_starts_with(embedding.outline, OUTLINE))
        return fail(error, "the host's object has its fat binary in an unknown place");
    SectionChange change = {SECTION, size, embedding.fatbin.size + size - strlen(OUTLINE),
                            write_fatbin, &embedding};
    return elf_replace_section(object, &change, out, error);
}

bool hip_embed(const Step *step, BuiltinFiles *files, GError **error) {
    return rewrite(step, files, embed, error);
}
