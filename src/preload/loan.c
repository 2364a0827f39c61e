// On a worker, finds what the client has at a path. See remote/loan.h.
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/preload.h"

static bool is_lent(const char *path, size_t length, bool missing, char buffer[PATH_MAX]) {
    char name[LENT_NAME_SIZE];
    lent_name(path, length, missing, name);
    return syscall(SYS_faccessat, AT_FDCWD, in_step(name, buffer), F_OK) == 0;
}

const char *lent_path(const char *path, char buffer[PATH_MAX]) {
    if (is_lent(path, strlen(path), false, buffer))
        return buffer;
    // A missing folder stands for all that is below it.
    for (size_t length = strlen(path); length > 0; length--)
        if ((path[length] == '/' || !path[length]) && is_lent(path, length, true, buffer))
            return in_step(".lent-nothing", buffer);
    return path;
}
