#include "driver/objects.h"

#include <ar.h>
#include <string.h>

#include "base/binary.h"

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

static void object_free(void *data) {
    GpuObject *object = data;
    g_bytes_unref(object->bytes);
    g_ptr_array_unref(object->archs);
    g_free(object);
}

static void read_fatbin(GpuObject *object, Span section) {
    FatbinHeader header;
    if (!span_copy(section, 0, &header, sizeof header) || header.magic != FATBIN_MAGIC)
        return;
    Span images = span_part(section, header.header_size, header.size);
    FatbinImage image;
    for (guint64 at = 0;
         object->archs->len < ARCH_LIMIT && span_copy(images, at, &image, sizeof image) &&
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

static void read_section(const char *name, Span contents, void *data) {
    GpuObject *object = data;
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

static void add_object(GPtrArray *objects, GBytes *bytes) {
    GpuObject *object = g_new(GpuObject, 1);
    *object = (GpuObject){g_bytes_ref(bytes), .archs = strings_new()};
    elf_visit_sections(span_of(bytes), ET_REL, read_section, object);
    if (object->platform)
        g_ptr_array_add(objects, object);
    else
        object_free(object);
}

static guint64 decimal(const char *field, gsize width) {
    g_autofree char *text = g_strndup(field, width);
    return g_ascii_strtoull(text, NULL, 10);
}

// A thin archive holds only the paths of its members, in its table of names.
static GBytes *map_thin_member(Span names, const struct ar_hdr *header, const char *folder) {
    guint64 offset = decimal(header->ar_name + 1, sizeof header->ar_name - 1);
    Span rest = span_part(names, offset, names.size - offset);
    const char *end = rest.data ? memmem(rest.data, rest.size, "/\n", 2) : NULL;
    g_autofree char *name = end ? g_strndup(rest.data, end - rest.data) : NULL;
    g_autofree char *path =
        name && *name != '/' ? g_build_filename(folder, name, NULL) : g_strdup(name);
    return file_map(path);
}

static void add_members(GPtrArray *objects, GBytes *bytes, const char *folder) {
    Span archive = span_of(bytes), names = {NULL, 0};
    bool thin = span_starts_with(archive, THIN_MAGIC);
    struct ar_hdr header;
    for (guint64 at = SARMAG; span_copy(archive, at, &header, sizeof header);) {
        guint64 size = decimal(header.ar_size, sizeof header.ar_size);
        bool is_table = header.ar_name[0] == '/' && !g_ascii_isdigit(header.ar_name[1]);
        bool is_outside = thin && !is_table;
        at += sizeof header;
        Span contents = span_part(archive, at, is_outside ? 0 : size);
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
        span_starts_with(span_of(bytes), ARMAG) || span_starts_with(span_of(bytes), THIN_MAGIC);
    if (*is_archive)
        add_members(objects, bytes, folder);
    else if (bytes)
        add_object(objects, bytes);
    return objects;
}

GPtrArray *gpu_objects_in_file(const char *path, bool *is_archive) {
    g_autoptr(GBytes) bytes = file_map(path);
    g_autofree char *folder = g_path_get_dirname(path);
    return gpu_objects_in_bytes(bytes, folder, is_archive);
}
