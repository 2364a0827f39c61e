#include "base/digest.h"

#include <fcntl.h>
#include <nettle/base16.h>
#include <unistd.h>

Hasher hasher_new(const char *purpose) {
    Hasher hasher;
    sha256_init(&hasher);
    hasher_string(&hasher, purpose);
    return hasher;
}

void hasher_bytes(Hasher *hasher, const void *data, size_t length) {
    if (length)
        sha256_update(hasher, length, data);
}

void hasher_string(Hasher *hasher, const char *text) {
    hasher_bytes(hasher, text ? "+" : "-", 1);
    if (text)
        hasher_bytes(hasher, text, strlen(text) + 1);
}

void hasher_strings(Hasher *hasher, const char *const *list) {
    for (; *list; list++)
        hasher_string(hasher, *list);
    hasher_string(hasher, NULL);
}

Digest hasher_digest(const Hasher *hasher) {
    Hasher copy = *hasher;
    Digest digest;
    sha256_digest(&copy, sizeof digest.bytes, digest.bytes);
    return digest;
}

Digest digest_strings(const char *purpose, const char *const *list) {
    Hasher hasher = hasher_new(purpose);
    hasher_strings(&hasher, list);
    return hasher_digest(&hasher);
}

Digest digest_bytes(const void *data, size_t length) {
    Hasher hasher = hasher_new("contents");
    hasher_bytes(&hasher, data, length);
    return hasher_digest(&hasher);
}

bool digest_file(const char *path, Digest *digest) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    Hasher hasher = hasher_new("contents");
    char buffer[1 << 16];
    ssize_t count;
    while ((count = read(fd, buffer, sizeof buffer)) > 0)
        hasher_bytes(&hasher, buffer, count);
    close(fd);
    *digest = hasher_digest(&hasher);
    return count == 0;
}

DigestText digest_text(const Digest *digest) {
    DigestText hex = {0};
    base16_encode_update(hex.text, sizeof digest->bytes, digest->bytes);
    return hex;
}
