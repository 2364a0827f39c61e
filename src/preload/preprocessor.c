// Stops GCC's preprocessor as it returns from an #include of the source. It holds the whole source
// in one buffer but has looked at no later line, so a fork can be given the rest of another source.
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/preload.h"

enum { WORTHWHILE_OUTPUT = 32 << 10 };

static int source_fd = -1;
static char *source; // the preprocessor's buffer
static size_t source_size;
static FILE *output;

static Resume *wanted(void) {
    return &channel()->resume;
}

static bool is_active(void) {
    return channel() && wanted()->kind == RESUME_PREPROCESSOR;
}

const char *preprocessor_path(const char *path, char buffer[PATH_MAX]) {
    if (!is_active())
        return path;
    Resume *resume = wanted();
    bool is_proof = strcmp(path, resume->proof) == 0;
    resume->proved |= is_proof;
    if (!is_proof && strcmp(path, resume->input) != 0)
        return path;
    const char *name = is_proof ? "missing" : STEP_SOURCE;
    return snprintf(buffer, PATH_MAX, "%s/%s", channel()->folder, name) < PATH_MAX ? buffer : "";
}

void preprocessor_opened(const char *path, int fd) {
    if (!is_active() || strcmp(path, wanted()->input) != 0)
        return;
    if (source)
        give_up(); // it includes itself
    source_fd = fd;
}

void preprocessor_output(const char *path, FILE *stream) {
    if (is_active() && strcmp(path, wanted()->output) == 0)
        output = stream;
}

HOOK(ssize_t, read, int fd, void *buffer, size_t size) {
    ssize_t count = syscall(SYS_read, fd, buffer, size);
    if (fd == source_fd && fd >= 0 && count > 0) {
        source = buffer;
        source_size = count;
        source_fd = -1;
    }
    return count;
}
ALSO(read, __read_chk);

// Takes up the new step's source after `offset`, and its output after `printed` bytes.
static void take_over(uint64_t offset, off_t printed) {
    char buffer[PATH_MAX];
    int text = open_in_step(STEP_SOURCE, O_RDONLY);
    int old = reopen(fileno(output));
    int fresh = open_quietly(real_location(wanted()->output, buffer), O_WRONLY | O_CREAT);
    ssize_t rest = (ssize_t)(source_size - offset);
    if (pread(text, source + offset, rest, (off_t)offset) != rest ||
        !copy_start(old, fresh, printed) || dup2(fresh, fileno(output)) < 0)
        give_up();
    close(text);
    close(old);
    close(fresh);
}

static void at_line(unsigned line) {
    static unsigned reached;
    static off_t printed_at_stop;
    if (line <= reached)
        return;
    reached = line;
    for (uint32_t i = 0; i < wanted()->stop_count; i++) {
        Stop stop = wanted()->stops[i];
        if (stop.line != line || stop.offset >= source_size || fflush(output) != 0)
            continue;
        off_t printed = lseek(fileno(output), 0, SEEK_CUR);
        if (line > 1 && printed - printed_at_stop < WORTHWHILE_OUTPUT)
            return;
        printed_at_stop = printed;
        if (checkpoint(&wanted()->stops[i], fileno(output)))
            take_over(stop.offset, printed);
        return;
    }
}

// A line marker for the source means that its first line, or the one after an #include, is next.
static void watch(FILE *stream, const char *format, va_list args) {
    if (stream != output || !source || strcmp(format, "# %u \"%s\"%s") != 0)
        return;
    unsigned line = va_arg(args, unsigned);
    const char *file = va_arg(args, const char *);
    const char *flags = va_arg(args, const char *);
    if (strcmp(file, wanted()->input) == 0 && strcmp(flags, line == 1 ? "" : " 2") == 0)
        at_line(line);
}

static int print_watched(FILE *stream, const char *format, va_list args) {
    va_list copy;
    va_copy(copy, args);
    watch(stream, format, copy);
    va_end(copy);
    return vfprintf(stream, format, args);
}

HOOK(int, fprintf, FILE *stream, const char *format, ...) {
    va_list args;
    va_start(args, format);
    int count = print_watched(stream, format, args);
    va_end(args);
    return count;
}

HOOK(int, __fprintf_chk, FILE *stream, int level, const char *format, ...) {
    (void)level;
    va_list args;
    va_start(args, format);
    int count = print_watched(stream, format, args);
    va_end(args);
    return count;
}
