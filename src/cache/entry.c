// Inside the frame: MAGIC, the key, three blocks (facts, output, errors), a count, and for each
// file its digest and a block. A block is a 64-bit little-endian length and that many bytes.
#include "cache/entry.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/files.h"

static const char MAGIC[] = "gpumake " GPUMAKE_VERSION " entry 1";
enum { CHUNK = 1 << 17, HEAD_BLOCK_LIMIT = 256 << 20, LEVEL = 1 };

void entry_head_clear(EntryHead *head) {
    g_clear_pointer(&head->facts, g_bytes_unref);
    g_clear_pointer(&head->out, g_bytes_unref);
    g_clear_pointer(&head->err, g_bytes_unref);
}

typedef struct {
    int fd;
    ZSTD_CCtx *zstd;
    bool ok;
} Writer;

static void compress(Writer *writer, const void *data, size_t size, ZSTD_EndDirective mode) {
    ZSTD_inBuffer in = {data, size};
    for (size_t left = 1; writer->ok && (in.pos < in.size || (mode == ZSTD_e_end && left));) {
        char buffer[CHUNK];
        ZSTD_outBuffer out = {buffer, sizeof buffer};
        left = ZSTD_compressStream2(writer->zstd, &out, &in, mode);
        writer->ok = !ZSTD_isError(left) && fd_write_all(writer->fd, buffer, out.pos);
    }
}

static void put(Writer *writer, const void *data, size_t size) {
    compress(writer, data, size, ZSTD_e_continue);
}

static void put_number(Writer *writer, guint64 number) {
    number = GUINT64_TO_LE(number);
    put(writer, &number, sizeof number);
}

static void put_block(Writer *writer, GBytes *block) {
    size_t size = 0;
    const void *data = block ? g_bytes_get_data(block, &size) : NULL;
    writer->ok &= size <= HEAD_BLOCK_LIMIT;
    put_number(writer, size);
    put(writer, data, size);
}

static void put_file(Writer *writer, const EntryFile *file) {
    struct stat info = {0};
    int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    writer->ok &= fd >= 0 && fstat(fd, &info) == 0;
    put(writer, &file->digest, sizeof file->digest);
    put_number(writer, info.st_size);
    for (off_t left = info.st_size; writer->ok && left > 0;) {
        char buffer[CHUNK];
        ssize_t count = read(fd, buffer, MIN(left, CHUNK));
        writer->ok = count > 0;
        put(writer, buffer, MAX(count, 0));
        left -= count;
    }
    if (fd >= 0)
        close(fd);
}

static guint64 entry_size(const EntryHead *head, const EntryFile *files, guint count) {
    GBytes *blocks[] = {head->facts, head->out, head->err};
    guint64 size = sizeof MAGIC + sizeof(Digest) + sizeof(guint64);
    for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++)
        size += sizeof(guint64) + (blocks[i] ? g_bytes_get_size(blocks[i]) : 0);
    for (guint i = 0; i < count; i++) {
        struct stat info = {0};
        stat(files[i].path, &info);
        size += sizeof(Digest) + sizeof(guint64) + info.st_size;
    }
    return size;
}

bool entry_write(int fd, const Digest *key, const EntryHead *head, const EntryFile *files,
                 guint count) {
    static ZSTD_CCtx *zstd;
    if (!zstd && !(zstd = ZSTD_createCCtx()))
        return false;
    ZSTD_CCtx_reset(zstd, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    // zstd sizes its tables and window for this, here and in each reader.
    ZSTD_CCtx_setPledgedSrcSize(zstd, entry_size(head, files, count));
    Writer writer = {fd, zstd, true};
    put(&writer, MAGIC, sizeof MAGIC);
    put(&writer, key, sizeof *key);
    put_block(&writer, head->facts);
    put_block(&writer, head->out);
    put_block(&writer, head->err);
    put_number(&writer, count);
    for (guint i = 0; i < count; i++)
        put_file(&writer, &files[i]);
    compress(&writer, NULL, 0, ZSTD_e_end);
    return writer.ok;
}

struct Entry {
    int fd;
    ZSTD_DCtx *zstd;
    bool ended; // the frame has, with a good checksum
    EntryHead head;
    ZSTD_inBuffer in;
    char input[CHUNK / 4];
};

// Decompresses until `size` bytes are there or the frame ends; false if damaged or cut short.
static bool decompress(Entry *entry, ZSTD_outBuffer *out) {
    while (out->pos < out->size && !entry->ended) {
        size_t before = out->pos;
        size_t left = ZSTD_decompressStream(entry->zstd, out, &entry->in);
        if (ZSTD_isError(left))
            return false;
        entry->ended = left == 0;
        if (left && out->pos == before && entry->in.pos == entry->in.size) {
            ssize_t count = read(entry->fd, entry->input, sizeof entry->input);
            if (count <= 0)
                return false;
            entry->in = (ZSTD_inBuffer){entry->input, count};
        }
    }
    return true;
}

static bool get(Entry *entry, void *data, size_t size) {
    ZSTD_outBuffer out = {data, size};
    return decompress(entry, &out) && out.pos == size;
}

static bool get_number(Entry *entry, guint64 *number) {
    if (!get(entry, number, sizeof *number))
        return false;
    *number = GUINT64_FROM_LE(*number);
    return true;
}

static bool get_block(Entry *entry, GBytes **block) {
    guint64 size;
    if (!get_number(entry, &size) || size > HEAD_BLOCK_LIMIT)
        return false;
    void *data = g_malloc(size);
    *block = g_bytes_new_take(data, size);
    return get(entry, data, size);
}

Entry *entry_open(int fd, const Digest *key) {
    g_autoptr(Entry) entry = g_malloc(sizeof(Entry));
    memset(entry, 0, offsetof(Entry, input));
    entry->fd = fd;
    entry->zstd = ZSTD_createDCtx();
    char magic[sizeof MAGIC];
    Digest stored;
    bool ok = entry->zstd && get(entry, magic, sizeof magic) &&
              memcmp(magic, MAGIC, sizeof magic) == 0 && get(entry, &stored, sizeof stored) &&
              digest_equal(&stored, key) && get_block(entry, &entry->head.facts) &&
              get_block(entry, &entry->head.out) && get_block(entry, &entry->head.err);
    return ok ? g_steal_pointer(&entry) : NULL;
}

const EntryHead *entry_head(const Entry *entry) {
    return &entry->head;
}

static bool get_file(Entry *entry, int fd, Digest *digest) {
    guint64 left;
    if (!get(entry, digest, sizeof *digest) || !get_number(entry, &left))
        return false;
    while (left > 0) {
        char buffer[CHUNK];
        size_t size = MIN(left, sizeof buffer);
        if (!get(entry, buffer, size) || !fd_write_all(fd, buffer, size))
            return false;
        left -= size;
    }
    return true;
}

// The flag in the frame's header that says whether a checksum follows is not itself checked.
static bool has_checksum(int fd) {
    guint8 descriptor;
    return pread(fd, &descriptor, 1, 4) == 1 && (descriptor & 4);
}

bool entry_extract(Entry *entry, const int *fds, Digest *digests, guint count) {
    guint64 stored;
    if (!get_number(entry, &stored) || stored != count)
        return false;
    for (guint i = 0; i < count; i++)
        if (!get_file(entry, fds[i], digests ? &digests[i] : &(Digest){0}))
            return false;
    char extra;
    ZSTD_outBuffer out = {&extra, 1};
    return decompress(entry, &out) && out.pos == 0 && has_checksum(entry->fd);
}

void entry_free(Entry *entry) {
    close(entry->fd);
    ZSTD_freeDCtx(entry->zstd);
    entry_head_clear(&entry->head);
    g_free(entry);
}
