#include "remote/rest.h"

#include "cache/memo.h"

// This process remembers its latest for itself too, as the memo may be on a full disk.
static struct {
    Digest key;
    guint64 began;
} own;

static guint64 now(void) {
    return g_get_real_time() / G_USEC_PER_SEC;
}

void begin_rest(Digest key) {
    own.key = key;
    memo_put_number(&key, own.began = now());
}

bool is_resting(Digest key) {
    return now() - (digest_equal(&key, &own.key) ? own.began : memo_number(&key)) < REST_SECONDS;
}
