// Feeds cudafe++ or cicc its input, stopping where a checkpoint is wanted. They read it in order,
// so their state at any offset follows from the bytes before it.
#include <fcntl.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/preload.h"

enum { COPY_LIMIT = 256 };

static int input = -1;
static off64_t *parser;   // the position of the stream that is being parsed; NULL once it is closed
static off64_t delivered; // how far that stream has been read
static bool read_ahead;   // another stream has seen bytes past `delivered`
static off64_t paused = -1; // where the part that is being parsed starts
static bool renamed;

static struct {
    char *at;
    int index;
} copies[COPY_LIMIT];
static int copy_count;

bool front_end_hides_names(void) {
    return channel() && channel()->resume.rename_at && !renamed;
}

// Which stand-in the string at `at` is, or -1.
static int stand_in_at(const char *at) {
    int index = at[STAND_IN_LENGTH - 1] - '0';
    if (index < 0 || index >= STAND_IN_COUNT || at[STAND_IN_LENGTH])
        return -1;
    static char name[STAND_IN_LENGTH + 1];
    stand_in_name(index, name);
    bool same = at != name && memcmp(at, name, STAND_IN_LENGTH) == 0;
    *name = '\0';
    return same ? index : -1;
}

// Finds the tool's copies of the stand-ins while its memory is still small.
static void search_region(char *at, const char *end) {
    static const char start[] = "/" STAND_IN;
    while ((at = memmem(at, end - at, start, strlen(start))) && end - at > STAND_IN_LENGTH) {
        int index = stand_in_at(at);
        if (index >= 0 && copy_count < COPY_LIMIT) {
            copies[copy_count].at = at;
            copies[copy_count++].index = index;
        }
        at++;
    }
}

static void rename_copies(void) {
    long page = sysconf(_SC_PAGESIZE);
    for (int i = 0; i < copy_count; i++) {
        char *at = copies[i].at;
        size_t into_page = (uintptr_t)at % page;
        bool mapped = msync(at - into_page, into_page + STAND_IN_LENGTH + 1, MS_ASYNC) == 0;
        if (mapped && stand_in_at(at) == copies[i].index)
            memcpy(at, channel()->resume.names[copies[i].index], STAND_IN_LENGTH);
    }
    renamed = true;
}

// A header has made the tool work out its module id, so nothing after this can be shared.
static void rename_early(void) {
    if (!parser || !front_end_hides_names())
        return;
    rename_copies();
    channel()->resume.renamed_early_at = paused;
}

// It reads the id from a file of the step's, or starts on one by looking for the source.
void front_end_path(const char *path) {
    if (parser && strcmp(path, channel()->resume.input) != 0 &&
        (strstr(path, VIRTUAL_NAME) || strstr(path, STAND_IN)))
        rename_early();
}

static unsigned long crc32_of(const char *text) {
    uint32_t crc = ~0U;
    for (; *text; text++) {
        crc ^= (unsigned char)*text;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
    }
    return (uint32_t)~crc;
}

// The first external definition fixes the module id, which starts with the CRC of the source's
// path. If a header has one, printing that CRC is the first sign of it, and the names are due.
HOOK(int, sprintf, char *buffer, const char *format, ...) {
    va_list args;
    va_start(args, format);
    int count = vsprintf(buffer, format, args);
    va_end(args);
    if (!parser || !channel()->resume.rename_at || strcmp(format, "_%08lx") != 0)
        return count;
    static char path[STAND_IN_LENGTH + 1];
    stand_in_name(STAND_IN_PATH, path);
    if (strtoul(buffer + 1, NULL, 16) != crc32_of(path))
        return count;
    rename_early();
    return snprintf(buffer, count + 1, "_%08lx", crc32_of(channel()->resume.names[STAND_IN_PATH]));
}

static void open_input(void) {
    char buffer[PATH_MAX];
    close(input);
    input = open_quietly(real_location(channel()->resume.input, buffer), O_RDONLY);
    if (input < 0)
        give_up();
}

static size_t not_past(size_t size, uint64_t offset) {
    return offset > (uint64_t)delivered && offset - delivered < size ? offset - delivered : size;
}

// Does what is due at this offset, and says how many bytes may go before the next such offset.
static size_t pause_parser(size_t size) {
    Resume *resume = &channel()->resume;
    if (paused != delivered) {
        paused = delivered;
        if (resume->rename_at && resume->search_at == (uint64_t)delivered)
            memory_visit(search_region);
        for (uint32_t i = 0; i < resume->stop_count && !read_ahead; i++) {
            bool shared = (uint64_t)delivered <= resume->rename_at;
            if (resume->stops[i].offset == (uint64_t)delivered && !(shared && renamed) &&
                checkpoint(&resume->stops[i], input)) {
                resume = &channel()->resume;
                open_input();
                break;
            }
        }
        if (resume->rename_at && resume->rename_at == (uint64_t)delivered)
            rename_copies();
    }
    for (uint32_t i = 0; i < resume->stop_count; i++)
        size = not_past(size, resume->stops[i].offset);
    return not_past(not_past(size, resume->search_at), resume->rename_at);
}

static ssize_t read_stream(void *cookie, char *buffer, size_t size) {
    off64_t *position = cookie;
    bool parsing = position == parser && *position == delivered;
    if (parsing)
        size = pause_parser(size);
    else if (*position >= delivered)
        read_ahead = true;
    else if (parser && (off64_t)size > delivered - *position)
        size = delivered - *position; // diagnostics quote lines, and must buffer no later ones
    ssize_t count = pread(input, buffer, size, *position);
    *position += count > 0 ? count : 0;
    if (parsing)
        delivered = *position;
    return count;
}

static int seek_stream(void *cookie, off64_t *offset, int whence) {
    off64_t *position = cookie;
    if (whence == SEEK_END)
        return -1;
    *position = *offset + (whence == SEEK_CUR ? *position : 0);
    *offset = *position;
    return 0;
}

static int close_stream(void *cookie) {
    if (cookie == parser)
        parser = NULL;
    free(cookie);
    return 0;
}

FILE *front_end_open(const char *path, const char *mode) {
    if (!channel() || channel()->resume.kind != RESUME_FRONT_END || *mode != 'r' ||
        strcmp(path, channel()->resume.input) != 0)
        return NULL;
    off64_t *position = calloc(1, sizeof *position);
    if (input < 0) {
        parser = position;
        open_input();
    }
    FILE *stream = fopencookie(
        position, "r", (cookie_io_functions_t){read_stream, NULL, seek_stream, close_stream});
    if (stream) // or every getc() on it would take a lock
        __fsetlocking(stream, FSETLOCKING_BYCALLER);
    return stream;
}
