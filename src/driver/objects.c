#include "driver/objects.h"

#include <ar.h>
#include <elf.h>
#include <string.h>

#define THIN_MAGIC "!<thin>\n"
#define HIP_BUNDLE "__CLANG_OFFLOAD_BUNDLE__hip"
#define FATBIN_MAGIC 0xBA55ED50U

enum { ARCH_LIMIT = 256 };

// The headers of NVIDIA's fat binary and of each image in it, as CUDA 12 and 13 write them.
typedef struct {
    guint32 magic;
    guint16 version, header_size;
    guint64 size;
} FatbinHeader;

typedef struct {
    guint16 kind, version;
    guint32 header_size;
    guint64 size;
    guint32 unused[3], arch, name[2];
    guint64 flags;
} FatbinImage;

enum { IMAGE_PTX = 1, IMAGE_ELF = 2, IMAGE_IS_SPECIFIC = 1 << 20, IMAGE_IS_FAMILY = 1 << 21 };

typedef struct {
    const char *data;
    gsize size;
} Span;

static Span span_of(GBytes *bytes) {
    Span span;
    span.data = g_bytes_get_data(bytes, &span.size);
    return span;
}

// Empty if it does not lie within the whole.
static Span part(Span whole, guint64 offset, guint64 size) {
    bool fits = whole.data && offset <= whole.size && size <= whole.size - offset;
    return fits ? (Span){whole.data + offset, size} : (Span){NULL, 0};
}

// Members of an archive are not aligned, so structures are copied out.
static bool copy_out(Span whole, guint64 offset, void *to, gsize size) {
    Span from = part(whole, offset, size);
    return from.data && memcpy(to, from.data, size);
}

static bool starts_with(Span span, const char *prefix) {
    return span.data && span.size >= strlen(prefix) &&
           memcmp(span.data, prefix, strlen(prefix)) == 0;
}

static void object_free(void *data) {
    GpuObject *object = data;
    g_bytes_unref(object->bytes);
    g_ptr_array_unref(object->archs);
    g_free(object);
}

static void read_fatbin(GpuObject *object, Span section) {
    FatbinHeader header;
    if (!copy_out(section, 0, &header, sizeof header) || header.magic != FATBIN_MAGIC)
        return;
    Span images = part(section, header.header_size, header.size);
    FatbinImage image;
    for (guint64 at = 0;
         object->archs->len < ARCH_LIMIT && copy_out(images, at, &image, sizeof image) &&
         image.header_size >= sizeof image && image.size <= images.size;
         at += image.header_size + image.size) {
        g_autofree char *arch = g_strdup_printf("%s_%u%s",
                                                image.kind == IMAGE_PTX   ? "compute"
                                                : image.kind == IMAGE_ELF ? "sm"
                                                                          : "lto",
                                                image.arch,
                                                image.flags & IMAGE_IS_SPECIFIC ? "a"
                                                : image.flags & IMAGE_IS_FAMILY ? "f"
                                                                                : "");
        strings_add_new(object->archs, arch);
    }
}

static void read_section(GpuObject *object, const char *name, Span contents) {
    if (strcmp(name, "__nv_relfatbin") == 0 || strcmp(name, ".nv_fatbin") == 0) {
        object->platform = PLATFORM_CUDA;
        object->relocatable |= *name == '_';
        read_fatbin(object, contents);
    } else if (g_str_has_prefix(name, HIP_BUNDLE)) {
        const char *arch = strstr(name, "-gfx");
        object->platform = PLATFORM_HIP;
        object->relocatable = true;
        if (arch && object->archs->len < ARCH_LIMIT)
            strings_add_new(object->archs, arch + 1);
    } else if (strcmp(name, ".hip_fatbin") == 0 || strcmp(name, ".hipFatBinSegment") == 0) {
        // Compiled objects register their code through the second; a device link's has none.
        object->linked = !object->platform && name[4] == '_';
        object->platform = PLATFORM_HIP;
    }
}

static void read_sections(GpuObject *object, Span file) {
    Elf64_Ehdr header;
    Elf64_Shdr first, names_header, section;
    if (!starts_with(file, ELFMAG "\2") || !copy_out(file, 0, &header, sizeof header) ||
        header.e_type != ET_REL || !copy_out(file, header.e_shoff, &first, sizeof first))
        return;
    // With very many sections, the count and the index of their names move to the first header.
    guint64 count = header.e_shnum ? header.e_shnum : MIN(first.sh_size, file.size);
    guint64 names_index = header.e_shstrndx == SHN_XINDEX ? first.sh_link : header.e_shstrndx;
    Span table = part(file, header.e_shoff, count * sizeof section);
    if (!copy_out(table, names_index * sizeof section, &names_header, sizeof section))
        return;
    Span names = part(file, names_header.sh_offset, names_header.sh_size);
    if (!names.size || names.data[names.size - 1])
        return;
    for (guint64 i = 0; copy_out(table, i * sizeof section, &section, sizeof section); i++)
        if (section.sh_name < names.size)
            read_section(object, names.data + section.sh_name,
                         part(file, section.sh_offset, section.sh_size));
}

static void add_object(GPtrArray *objects, GBytes *bytes) {
    GpuObject *object = g_new(GpuObject, 1);
    *object = (GpuObject){g_bytes_ref(bytes), .archs = strings_new()};
    read_sections(object, span_of(bytes));
    if (object->platform)
        g_ptr_array_add(objects, object);
    else
        object_free(object);
}

static GBytes *map_file(const char *path) {
    g_autoptr(GMappedFile) file =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, FALSE, NULL) : NULL;
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

static guint64 decimal(const char *field, gsize width) {
    g_autofree char *text = g_strndup(field, width);
    return g_ascii_strtoull(text, NULL, 10);
}

// A thin archive holds only the paths of its members, in its table of names.
static GBytes *map_thin_member(Span names, const struct ar_hdr *header, const char *folder) {
    guint64 offset = decimal(header->ar_name + 1, sizeof header->ar_name - 1);
    Span rest = part(names, offset, names.size - offset);
    const char *end = rest.data ? memmem(rest.data, rest.size, "/\n", 2) : NULL;
    g_autofree char *name = end ? g_strndup(rest.data, end - rest.data) : NULL;
    g_autofree char *path =
        name && *name != '/' ? g_build_filename(folder, name, NULL) : g_strdup(name);
    return path ? map_file(path) : NULL;
}

static void add_members(GPtrArray *objects, GBytes *bytes, const char *folder) {
    Span archive = span_of(bytes), names = {NULL, 0};
    bool thin = starts_with(archive, THIN_MAGIC);
    struct ar_hdr header;
    for (guint64 at = SARMAG; copy_out(archive, at, &header, sizeof header);) {
        guint64 size = decimal(header.ar_size, sizeof header.ar_size);
        bool is_table = header.ar_name[0] == '/' && !g_ascii_isdigit(header.ar_name[1]);
        bool is_outside = thin && !is_table;
        at += sizeof header;
        Span contents = part(archive, at, is_outside ? 0 : size);
        if (!contents.data)
            return;
        if (is_table && header.ar_name[1] == '/')
            names = contents;
        g_autoptr(GBytes) member = is_table     ? NULL
                                   : is_outside ? map_thin_member(names, &header, folder)
                                                : g_bytes_new_from_bytes(bytes, at, size);
        if (member)
            add_object(objects, member);
        at += contents.size + contents.size % 2;
    }
}

GPtrArray *gpu_objects_in_bytes(GBytes *bytes, const char *folder, bool *is_archive) {
    GPtrArray *objects = g_ptr_array_new_with_free_func(object_free);
    *is_archive =
        bytes && (starts_with(span_of(bytes), ARMAG) || starts_with(span_of(bytes), THIN_MAGIC));
    if (*is_archive)
        add_members(objects, bytes, folder);
    else if (bytes)
        add_object(objects, bytes);
    return objects;
}

GPtrArray *gpu_objects_in_file(const char *path, bool *is_archive) {
    g_autoptr(GBytes) bytes = map_file(path);
    g_autofree char *folder = g_path_get_dirname(path);
    return gpu_objects_in_bytes(bytes, folder, is_archive);
}
