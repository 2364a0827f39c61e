// Stops clang after the #include lines of its source, at a line that was put there for it. It holds
// the whole source in one buffer but has looked no further, so a fork can be given another rest.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/preload.h"

static int source_fd = -1, output_fd = -1;
static char *source; // clang's buffer
static size_t source_size;

static Resume *wanted(void) {
    return &channel()->resume;
}

static bool is_active(void) {
    return channel() && wanted()->kind == RESUME_CLANG;
}

// A source that includes itself by another path must still find the file that clang has.
bool clang_reads_padded(const char *path) {
    const char *name = last_part(path);
    return is_active() &&
           (strcmp(name, CLANG_STAND_IN) == 0 ||
            (strcmp(name, last_part(wanted()->input)) == 0 && same_file(path, wanted()->input)));
}

// A file of whole pages is read, where another would be mapped.
HOOK(ssize_t, pread, int fd, void *buffer, size_t size, off_t offset) {
    ssize_t count = syscall(SYS_pread64, fd, buffer, size, offset);
    if (fd == source_fd && count > 0 && offset == 0 && !source) {
        source = buffer;
        source_size = count;
    }
    return count;
}
ALSO(pread, pread64);

static void take_over(size_t offset) {
    char buffer[PATH_MAX];
    int text = open_in_step(STEP_SOURCE, O_RDONLY);
    int output = open_quietly(real_location(wanted()->output, buffer), O_WRONLY | O_CREAT);
    ssize_t rest = (ssize_t)(source_size - offset);
    if (pread(text, source + offset, rest, (off_t)offset) != rest || dup2(output, output_fd) < 0)
        give_up();
    close(text);
    close(output);
}

// `offset` is where the added lines start.
static void at_stop(size_t offset) {
    // For its first message clang numbers all the source's lines, and would keep those numbers.
    if (!source || offset >= source_size || lseek(STDERR_FILENO, 0, SEEK_CUR) != 0)
        return;
    uint32_t i = 0;
    while (i < wanted()->stop_count && wanted()->stops[i].offset != offset)
        i++;
    if (i < wanted()->stop_count && output_fd >= 0 && checkpoint(&wanted()->stops[i], output_fd))
        take_over(offset);
}

void clang_opened(const char *path, int fd) {
    if (fd < 0 || !is_active())
        return;
    if (clang_reads_padded(path))
        source_fd = fd;
    else if (strcmp(path, wanted()->output) == 0)
        output_fd = fd;
    else if (strncmp(path, CLANG_STOP, strlen(CLANG_STOP)) == 0)
        at_stop(strtoul(path + strlen(CLANG_STOP), NULL, 10));
}
