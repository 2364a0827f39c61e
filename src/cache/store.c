#include "cache/store.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/staged.h"
#include "cache/folder.h"
#include "cache/stats.h"

enum { VARIANTS = 8 };

// The last character of the path numbers the variant.
static char *variant_path(const Digest *key) {
    DigestText hex = digest_text(key);
    char name[80];
    g_snprintf(name, sizeof name, "store/%.2s/%.40s-0", hex.text, hex.text + 2);
    return cache_path(name);
}

typedef struct {
    char digit;
    gint64 used; // 0 if there is none
} Variant;

static int latest_first(const void *a, const void *b) {
    const Variant *first = a, *second = b;
    if (first->used == second->used)
        return second->digit - first->digit;
    return first->used < second->used ? 1 : -1;
}

static char *pick(char *path, const Variant *variant) {
    path[strlen(path) - 1] = variant->digit;
    return path;
}

static void list_variants(char *path, Variant variants[VARIANTS]) {
    for (int i = 0; i < VARIANTS; i++) {
        struct stat info;
        variants[i] = (Variant){(char)('0' + i)};
        if (stat(pick(path, &variants[i]), &info) == 0)
            variants[i].used = info.st_atim.tv_sec * 1000000000LL + info.st_atim.tv_nsec;
    }
    qsort(variants, VARIANTS, sizeof *variants, latest_first);
}

// Use is kept in the access time, which only this sets: entries are opened with O_NOATIME.
static void mark_used(const char *path) {
    utimensat(AT_FDCWD, path, (struct timespec[]){{0, UTIME_NOW}, {0, UTIME_OMIT}}, 0);
}

static Entry *open_entry(const char *path, const Digest *key) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOATIME | O_NONBLOCK);
    return fd < 0 ? NULL : entry_open(fd, key);
}

bool store_find(const Digest *key, const FactContext *context, EntryUser *use, void *data,
                char **why) {
    g_autofree char *path = variant_path(key);
    if (!path)
        return false;
    Variant variants[VARIANTS];
    list_variants(path, variants);
    for (int i = 0; i < VARIANTS && variants[i].used; i++) {
        g_autoptr(Entry) entry = open_entry(pick(path, &variants[i]), key);
        if (entry && !facts_hold(entry_head(entry)->facts, context, i == 0 ? why : NULL))
            continue;
        if (entry && use(entry, data)) {
            mark_used(path);
            return true;
        }
        unlink(path);
    }
    return false;
}

static gint64 disk_bytes(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 ? MAX(info.st_size, info.st_blocks * 512) : 0;
}

void store_count_file(const char *path) {
    stats_add(STAT_BYTES, disk_bytes(path));
}

static void make_folder_for(const char *path) {
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
}

static void write_entry(const char *path, const Digest *key, const EntryHead *head,
                        const EntryFile *files, guint count) {
    make_folder_for(path);
    g_autoptr(Staged) staged = staged_new(path, 0600);
    gint64 replaced = disk_bytes(path);
    if (staged && entry_write(staged->fd, key, head, files, count) && staged_commit(staged))
        stats_add(STAT_BYTES, disk_bytes(path) - replaced);
}

void store_save(const Digest *key, const EntryHead *head, const EntryFile *files, guint count) {
    g_autofree char *path = variant_path(key);
    if (!path)
        return;
    Variant variants[VARIANTS];
    list_variants(path, variants);
    write_entry(pick(path, &variants[VARIANTS - 1]), key, head, files, count);
}

GBytes *store_read_note(const Digest *key) {
    g_autofree char *path = variant_path(key);
    g_autoptr(Entry) entry = path ? open_entry(path, key) : NULL;
    if (!entry || !entry_extract(entry, NULL, NULL, 0))
        return NULL;
    mark_used(path);
    return g_bytes_ref(entry_head(entry)->out);
}

void store_write_note(const Digest *key, const void *data, size_t size) {
    g_autofree char *path = variant_path(key);
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    if (path)
        write_entry(path, key, &(EntryHead){.out = bytes}, NULL, 0);
}

char *store_file_path(const Digest *key) {
    char *path = variant_path(key);
    if (path) {
        path[strlen(path) - 1] = 'f';
        make_folder_for(path);
    }
    return path;
}
