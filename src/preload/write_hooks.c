// On a full disk, cudafe++, cicc and fatbinary cut some of their outputs short and still succeed.
#include <errno.h>
#include <stdio_ext.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/preload.h"

static void note_lost(void) {
    record(RECORD_LOST, "");
    if (channel())
        channel()->unrepeatable = true;
}

static bool is_out_of_room(void) {
    return errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
}

static ssize_t written(ssize_t count) {
    if (count < 0 && is_out_of_room())
        note_lost();
    return count;
}

HOOK(ssize_t, write, int fd, const void *data, size_t size) {
    return written(syscall(SYS_write, fd, data, size));
}

HOOK(ssize_t, writev, int fd, const void *parts, int count) {
    return written(syscall(SYS_writev, fd, parts, count));
}

// A stream's writes pass no hook, but it remembers that one failed.
HOOK(int, fclose, FILE *stream) {
    NEXT(fclose);
    bool failed = __fwritable(stream) && ferror(stream);
    int result = next(stream);
    if (failed || (result != 0 && is_out_of_room()))
        note_lost();
    return result;
}

void check_open_streams(void) {
    if ((fflush(NULL) != 0 || ferror(stdout) || ferror(stderr)) && errno != EPIPE)
        note_lost();
}
