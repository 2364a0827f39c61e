#include "remote/server.h"

#include <unistd.h>

#include "base/error.h"
#include "base/settings.h"
#include "base/strings.h"
#include "cache/stats.h"
#include "remote/rest.h"
#include "remote/transfer.h"

enum { PATIENCE_SECONDS = 2, USUAL_BYTES_PER_SECOND = 256 << 10 };
static const double USUAL_SECONDS = 0.25; // for a request

static const char *location(void) {
    return setting("GPUMAKE_REMOTE");
}

// Other settings may mend what failed, so they end the rest.
static Digest rest_key(bool writes_only) {
    Hasher hasher = hasher_new(writes_only ? "rest from writing" : "rest");
    hasher_string(&hasher, location());
    hasher_string(&hasher, setting("GPUMAKE_REMOTE_TOKEN"));
    hasher_string(&hasher, setting("GPUMAKE_REMOTE_TOKEN_FILE"));
    hasher_string(&hasher, setting("GPUMAKE_REMOTE_CA_FILE"));
    return hasher_digest(&hasher);
}

static void report(const GError *error) {
    bool writes_only = error->domain == TRANSFER_REFUSED;
    stats_add(STAT_REMOTE_ERRORS, 1);
    if (!is_resting(rest_key(writes_only)))
        complain("the shared cache is not %s for %d seconds: %s", writes_only ? "written" : "used",
                 REST_SECONDS, error->message);
    begin_rest(rest_key(writes_only));
}

bool server_can_read(void) {
    return location() && !is_resting(rest_key(false));
}

bool server_can_write(void) {
    return server_can_read() && !setting_is_on("GPUMAKE_REMOTE_READ_ONLY") &&
           !is_resting(rest_key(true));
}

static bool dispatch(Transfer *transfer, GError **error) {
    if (g_str_has_prefix(transfer->location, "http://") ||
        g_str_has_prefix(transfer->location, "https://"))
        return http_transfer(transfer, error);
    if (g_str_has_prefix(transfer->location, "file://"))
        transfer->location += strlen("file://");
    if (g_path_is_absolute(transfer->location))
        return disk_transfer(transfer, error);
    return fail(error, "GPUMAKE_REMOTE is neither an http(s) URL nor an absolute path");
}

// A server that is slow but never silent for long uses up the same patience, a little at a time.
static bool keeps_pace(const Transfer *transfer, gint64 began, GError **error) {
    static double overdue;
    double allowed =
        USUAL_SECONDS + (double)lseek(transfer->fd, 0, SEEK_END) / USUAL_BYTES_PER_SECOND;
    overdue = MAX(0, overdue + (double)(g_get_monotonic_time() - began) / G_USEC_PER_SEC - allowed);
    return overdue < transfer->patience || fail(error, "it answers too slowly");
}

static bool transfer(const Digest *key, int fd, bool put) {
    static int patience;
    if (!patience) {
        guint64 chosen = setting_number("GPUMAKE_REMOTE_TIMEOUT", PATIENCE_SECONDS);
        patience = (int)CLAMP(chosen, 1, 3600);
    }
    DigestText hex = digest_text(key);
    g_autofree char *name = g_strdup_printf(SHARED_FOLDER "/%.2s/%s", hex.text, hex.text + 2);
    g_autoptr(GError) error = NULL;
    lseek(fd, 0, SEEK_SET);
    Transfer request = {location(), name, fd, put, patience};
    gint64 began = g_get_monotonic_time();
    bool done = dispatch(&request, &error);
    if (!done || !keeps_pace(&request, began, &error))
        report(error);
    return done && lseek(fd, 0, SEEK_SET) == 0;
}

bool server_get(const Digest *key, int fd) {
    return server_can_read() && transfer(key, fd, false);
}

bool server_put(const Digest *key, int fd) {
    return server_can_write() && transfer(key, fd, true);
}
