// libcurl takes longer to load than a local hit takes in all, so it is loaded on first use.
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/settings.h"
#include "cache/folder.h"
#include "remote/transfer.h"

enum { SLOWEST_BYTES_PER_SECOND = 32 << 10, TOKEN_LIMIT = 16 << 10 };

static struct {
    __typeof__(curl_easy_init) *init;
    __typeof__(curl_easy_setopt) *set;
    __typeof__(curl_easy_perform) *perform;
    __typeof__(curl_easy_getinfo) *info;
    __typeof__(curl_easy_strerror) *describe;
    __typeof__(curl_slist_append) *append;
    CURL *handle; // kept, and with it the connection
    struct curl_slist *headers;
} curl;

static bool load_library(GError **error) {
    void *library = dlopen("libcurl.so.4", RTLD_LAZY);
    if (!library)
        return fail(error, "libcurl is not installed: %s", dlerror());
    curl.init = dlsym(library, "curl_easy_init");
    curl.set = dlsym(library, "curl_easy_setopt");
    curl.perform = dlsym(library, "curl_easy_perform");
    curl.info = dlsym(library, "curl_easy_getinfo");
    curl.describe = dlsym(library, "curl_easy_strerror");
    curl.append = dlsym(library, "curl_slist_append");
    return true;
}

static bool add_token(GError **error) {
    const char *given = setting("GPUMAKE_REMOTE_TOKEN");
    const char *file = setting("GPUMAKE_REMOTE_TOKEN_FILE");
    if (!given && !file)
        return true;
    g_autofree char *token =
        given ? g_strdup(given) : file_read_text(file, TOKEN_LIMIT, NULL, error);
    if (!token)
        return false;
    if (strpbrk(g_strstrip(token), "\r\n"))
        return fail(error, "the token has several lines");
    g_autofree char *header = g_strconcat("Authorization: Bearer ", token, NULL);
    curl.headers = curl.append(curl.headers, header);
    return true;
}

typedef struct {
    const Transfer *transfer;
    guint64 room;
} Stream;

static long status(void) {
    long code = 0;
    curl.info(curl.handle, CURLINFO_RESPONSE_CODE, &code);
    return code;
}

static size_t receive(char *data, G_GNUC_UNUSED size_t one, size_t size, void *user) {
    Stream *stream = user;
    bool wanted = !stream->transfer->put && status() == 200;
    if (size > stream->room || (wanted && !fd_write_all(stream->transfer->fd, data, size)))
        return 0;
    stream->room -= size;
    return size;
}

static size_t supply(char *data, size_t size, size_t count, void *user) {
    ssize_t length = read(((Stream *)user)->transfer->fd, data, size * count);
    return length < 0 ? CURL_READFUNC_ABORT : (size_t)length;
}

// A kept connection that the server has closed makes libcurl send the request again.
static int rewind_to(void *user, curl_off_t offset, int origin) {
    return lseek(((Stream *)user)->transfer->fd, offset, origin) < 0 ? CURL_SEEKFUNC_FAIL
                                                                     : CURL_SEEKFUNC_OK;
}

// libcurl verifies certificates and follows no redirect unless it is told otherwise.
static bool open_handle(long patience, GError **error) {
    if (!load_library(error) || !add_token(error))
        return false;
    if (!(curl.handle = curl.init()))
        return fail(error, "libcurl cannot start");
    curl.headers = curl.append(curl.headers, "Expect:"); // saves a round trip on each PUT
    curl.set(curl.handle, CURLOPT_HTTPHEADER, curl.headers);
    curl.set(curl.handle, CURLOPT_USERAGENT, "gpumake/" GPUMAKE_VERSION);
    curl.set(curl.handle, CURLOPT_NOSIGNAL, 1L);
    curl.set(curl.handle, CURLOPT_CONNECTTIMEOUT, patience);
    curl.set(curl.handle, CURLOPT_LOW_SPEED_TIME, patience);
    curl.set(curl.handle, CURLOPT_LOW_SPEED_LIMIT, (long)SLOWEST_BYTES_PER_SECOND);
    curl.set(curl.handle, CURLOPT_WRITEFUNCTION, receive);
    curl.set(curl.handle, CURLOPT_READFUNCTION, supply);
    curl.set(curl.handle, CURLOPT_SEEKFUNCTION, rewind_to);
#if LIBCURL_VERSION_NUM >= 0x075700
    curl.set(curl.handle, CURLOPT_QUICK_EXIT, 1L); // or it waits for a dead name server
#endif
    if (setting("GPUMAKE_REMOTE_CA_FILE"))
        curl.set(curl.handle, CURLOPT_CAINFO, setting("GPUMAKE_REMOTE_CA_FILE"));
    return true;
}

bool http_transfer(const Transfer *transfer, GError **error) {
    if (!curl.handle && !open_handle(transfer->patience, error))
        return false;
    g_autofree char *url = g_build_path("/", transfer->location, transfer->name, NULL);
    Stream stream = {transfer, cache_size_limit()};
    struct stat file = {0};
    fstat(transfer->fd, &file);
    curl.set(curl.handle, CURLOPT_URL, url);
    curl.set(curl.handle, CURLOPT_UPLOAD, (long)transfer->put);
    curl.set(curl.handle, CURLOPT_INFILESIZE_LARGE, (curl_off_t)file.st_size);
    curl.set(curl.handle, CURLOPT_WRITEDATA, &stream);
    curl.set(curl.handle, CURLOPT_READDATA, &stream);
    curl.set(curl.handle, CURLOPT_SEEKDATA, &stream);
    CURLcode result = curl.perform(curl.handle);
    if (transfer->put && status() >= 300) {
        g_set_error(error, TRANSFER_REFUSED, 0, "HTTP status %ld", status());
        return false;
    }
    if (result != CURLE_OK)
        return fail(error, "%s", curl.describe(result));
    return status() < 300 || status() == 404 || fail(error, "HTTP status %ld", status());
}
