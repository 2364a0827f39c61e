#include "cache/prune.h"

#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cache/folder.h"

typedef struct {
    const char *path;
    gint64 used;
    guint64 bytes;
} StoredFile;

static int oldest_first(const void *a, const void *b) {
    const StoredFile *first = a, *second = b;
    return (first->used > second->used) - (first->used < second->used);
}

guint64 prune_folder(const char *folder, guint64 limit) {
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return 0;
    g_autoptr(GStringChunk) paths = g_string_chunk_new(1 << 16);
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(StoredFile));
    guint64 total = 0;
    for (FTSENT *found; (found = fts_read(walk));) {
        if (found->fts_info != FTS_F)
            continue;
        const struct stat *info = found->fts_statp;
        StoredFile file = {g_string_chunk_insert(paths, found->fts_path),
                           info->st_atim.tv_sec * 1000000000LL + info->st_atim.tv_nsec,
                           MAX(info->st_size, info->st_blocks * 512)};
        g_array_append_val(files, file);
        total += file.bytes;
    }
    fts_close(walk);
    g_array_sort(files, oldest_first);
    for (guint i = 0; i < files->len && total > limit; i++) {
        const StoredFile *file = &g_array_index(files, StoredFile, i);
        if (unlink(file->path) == 0)
            total -= file->bytes;
    }
    return total;
}

guint64 prune_store(guint64 limit) {
    g_autofree char *store = cache_path("store");
    return store ? prune_folder(store, limit) : 0;
}
