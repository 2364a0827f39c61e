// SHA-256 digests of bytes, strings and files.
#pragma once

#include <glib.h>
#include <nettle/sha2.h>
#include <stdbool.h>
#include <string.h>

typedef struct {
    guint8 bytes[SHA256_DIGEST_SIZE];
} Digest;

typedef struct {
    char text[2 * SHA256_DIGEST_SIZE + 1];
} DigestText;

typedef struct sha256_ctx Hasher;

// `purpose` keeps the digests of different kinds of thing apart.
Hasher hasher_new(const char *purpose);
void hasher_bytes(Hasher *hasher, const void *data, size_t length);
// Strings, NULL among them, and lists are delimited, so that no two sequences hash alike.
void hasher_string(Hasher *hasher, const char *text);
void hasher_strings(Hasher *hasher, const char *const *list);
#define hasher_value(hasher, value) hasher_bytes(hasher, &(value), sizeof(value))
// The digest of what has been added so far; more may follow.
Digest hasher_digest(const Hasher *hasher);

// The digest of a NULL-terminated list of strings.
Digest digest_strings(const char *purpose, const char *const *list);
Digest digest_bytes(const void *data, size_t length);
bool digest_file(const char *path, Digest *digest);
DigestText digest_text(const Digest *digest);

static inline bool digest_equal(const Digest *a, const Digest *b) {
    return memcmp(a, b, sizeof *a) == 0;
}
