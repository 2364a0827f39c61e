#include "exec/preload_image.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"

// The build defines PRELOAD_FILE.
__asm__(".section .rodata\n"
        "preload_image: .incbin \"" PRELOAD_FILE "\"\n"
        "preload_image_end:\n"
        ".previous");
extern const char preload_image[] __attribute__((visibility("hidden")));
extern const char preload_image_end[] __attribute__((visibility("hidden")));

char *shared_fd_path(int fd) {
    return g_strdup_printf("/proc/%d/fd/%d", getpid(), fd);
}

const char *preload_path(void) {
    static char *path;
    if (path)
        return path;
    int fd = memfd_create("gpumake-preload", MFD_CLOEXEC);
    if (fd >= 0 &&
        fd_write_all(fd, preload_image, (uintptr_t)preload_image_end - (uintptr_t)preload_image))
        path = shared_fd_path(fd);
    return path;
}
