// The tool's own memory. A fork shares it with its checkpoint and takes a fault for each page that
// it writes, which is a third of a resumed front end's time. A spare copies it beforehand.
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/mman.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/preload.h"

enum { ADVISE_COLLAPSE = 25 }; // from Linux 6.1, it copies into a huge page
enum { PIECE = 2 << 20, LEAST_PAGE = 4 << 10 };

void memory_visit(void (*visit)(char *start, const char *end)) {
    static char maps[1 << 16];
    int fd = open_quietly("/proc/self/maps", O_RDONLY);
    size_t length = 0;
    for (ssize_t count; (count = read(fd, maps + length, sizeof maps - 1 - length)) > 0;)
        length += count;
    close(fd);
    maps[length] = '\0';
    char *rest = maps;
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        char *start = (char *)strtoul(line, &line, 16);
        char *end = (char *)strtoul(line + 1, &line, 16);
        if (strncmp(line, " rw-p", 5) == 0)
            visit(start, end);
    }
}

static long pieces_left;

// A copy of what is only reserved would take new memory.
static bool is_in_use(char *piece) {
    unsigned char present[PIECE / LEAST_PAGE];
    size_t pages = PIECE / getpagesize(), count = 0;
    if (mincore(piece, PIECE, present) != 0)
        return false;
    for (size_t i = 0; i < pages; i++)
        count += present[i] & 1;
    return count >= pages - pages / 8;
}

static void copy_region(char *start, const char *end) {
    char *at = start + -(uintptr_t)start % PIECE;
    for (; end - at >= PIECE && pieces_left; at += PIECE) {
        if (!is_in_use(at))
            continue;
        pieces_left--;
        if (madvise(at, PIECE, ADVISE_COLLAPSE) != 0)
            madvise(at, PIECE, MADV_POPULATE_WRITE);
    }
}

static int copy_all(void *unused) {
    (void)unused;
    if (sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0}) == 0)
        memory_visit(copy_region);
    return 0;
}

// A thread does it, because none can leave the idle class again. libc is not told of that thread,
// or it would take locks in every allocation from then on.
void memory_copy_when_idle(long bytes) {
    static _Alignas(64) char stack[64 << 10];
    static _Atomic pid_t copier; // the kernel clears it as the thread ends
    int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
    pieces_left = bytes / PIECE;
    clone(copy_all, stack + sizeof stack, flags, NULL, &copier, NULL, &copier);
    for (pid_t thread; (thread = copier);)
        syscall(SYS_futex, &copier, FUTEX_WAIT, thread, NULL);
}
