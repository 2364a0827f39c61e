#include "cache/memo.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/strings.h"
#include "cache/folder.h"

enum { WAYS = 4, MOST_BYTES = 16 << 20, SHARE_OF_CACHE = 64 };

// The check ties the value to its key, so readers and writers need no lock.
typedef struct {
    Digest value, check;
} Item;

typedef struct {
    Item items[WAYS];
    off_t offset;
} Bucket;

static int table(void) {
    static int fd = -2;
    if (fd == -2) {
        g_autofree char *path = cache_path("memo");
        fd = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    }
    return fd;
}

static Digest check_of(const Digest *key, const Digest *value) {
    // 55 bytes hash in one block, and the check is on the path of every hit.
    Hasher hasher;
    sha256_init(&hasher);
    hasher_bytes(&hasher, key->bytes + 9, sizeof *key - 9);
    hasher_value(&hasher, *value);
    return hasher_digest(&hasher);
}

// Reads the key's bucket, and returns the key's place in it or -1.
static int locate(const Digest *key, Bucket *bucket) {
    guint64 count = CLAMP(cache_size_limit() / SHARE_OF_CACHE, 4096, MOST_BYTES), number;
    count /= sizeof bucket->items;
    memcpy(&number, key, sizeof number);
    *bucket = (Bucket){.offset = (off_t)(number % count * sizeof bucket->items)};
    if (table() < 0 || pread(table(), bucket->items, sizeof bucket->items, bucket->offset) <= 0)
        return -1;
    for (int i = 0; i < WAYS; i++) {
        Digest check = check_of(key, &bucket->items[i].value);
        if (digest_equal(&check, &bucket->items[i].check))
            return i;
    }
    return -1;
}

bool memo_get(const Digest *key, Digest *value) {
    Bucket bucket;
    int way = locate(key, &bucket);
    if (way >= 0)
        *value = bucket.items[way].value;
    return way >= 0;
}

void memo_put(const Digest *key, const Digest *value) {
    Bucket bucket;
    int way = locate(key, &bucket);
    for (int i = 0; i < WAYS && way < 0; i++)
        if (digest_equal(&bucket.items[i].check, &(Digest){0}))
            way = i;
    if (way < 0)
        way = (int)(g_get_monotonic_time() % WAYS);
    Item item = {*value, check_of(key, value)};
    if (table() >= 0 && pwrite(table(), &item, sizeof item, bucket.offset + way * sizeof item) < 0)
        return; // forgotten early
}

guint64 memo_number(const Digest *key) {
    Digest value = {0};
    guint64 number;
    memo_get(key, &value);
    memcpy(&number, &value, sizeof number);
    return number;
}

void memo_put_number(const Digest *key, guint64 number) {
    Digest value = {0};
    memcpy(&value, &number, sizeof number);
    memo_put(key, &value);
}

gint64 file_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return now.tv_sec * G_GINT64_CONSTANT(1000000000) + now.tv_nsec;
}

static bool stamp_file(const char *path, Stamp *stamp) {
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return false;
    *stamp = stamp_of(&info);
    return true;
}

bool memo_file_digest(const char *path, Digest *digest, Stamp *stamp) {
    Stamp before, after;
    gint64 now = file_clock();
    if (!stamp_file(path, &before))
        return false;
    if (stamp)
        *stamp = before;
    Hasher hasher = hasher_new("file");
    hasher_value(&hasher, before);
    Digest key = hasher_digest(&hasher);
    if (memo_get(&key, digest))
        return true;
    if (!digest_file(path, digest) || !stamp_file(path, &after) ||
        memcmp(&before, &after, sizeof after) != 0)
        return false;
    // A file written within this tick of the clock could change again and keep its stamp.
    if (stamp_is_before(&before, now))
        memo_put(&key, digest);
    return true;
}

bool folder_stamp(const char *path, Stamp *stamp) {
    struct stat info;
    // The kernel's own file systems do not date their folders, and give them no size.
    if (stat(path, &info) != 0 || !info.st_size)
        return false;
    *stamp = stamp_of(&info);
    return true;
}

Digest memo_folder_digest(const char *path) {
    Stamp stamp = {0};
    gint64 now = file_clock();
    bool settled = folder_stamp(path, &stamp) && stamp_is_before(&stamp, now);
    Hasher hasher = hasher_new("folder");
    hasher_value(&hasher, stamp);
    Digest key = hasher_digest(&hasher), digest;
    if (settled && memo_get(&key, &digest))
        return digest;
    g_autoptr(Strings) names = folder_names(path);
    digest = digest_strings("names", strings_vector(names));
    // A folder that could not be opened reads as empty.
    if (settled && names->len)
        memo_put(&key, &digest);
    return digest;
}
