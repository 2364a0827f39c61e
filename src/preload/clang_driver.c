// Makes clang's driver list its commands. Its own -### will not do: the driver hashes its options
// into each object's id, and -### among them. So it runs as usual, but its commands do not.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/preload.h"

static bool listing;

void clang_driver_start(const char *name, char **argv) {
    for (char **word = argv + 1; *word && strncmp(name, "clang", strlen("clang")) == 0; word++) {
        if (strcmp(*word, LIST_OPTION) != 0)
            continue;
        **word = '\0'; // the driver skips an empty word
        listing = true;
        // It would run a lone command in its own process, unless it is asked to time it.
        setenv("CC_PRINT_PROC_STAT", "1", 1);
        setenv("CC_PRINT_PROC_STAT_FILE", "/dev/null", 1);
    }
}

static bool list_word(const char *word) {
    const char *folder = channel()->folder;
    if (strpbrk(word, LISTED_COMMAND LISTED_WORD_END))
        return false;
    for (const char *at; (at = strstr(word, folder)); word = at + strlen(folder))
        dprintf(STDERR_FILENO, "%.*s" VIRTUAL_PATH, (int)(at - word), word);
    return dprintf(STDERR_FILENO, "%s" LISTED_WORD_END, word) > 0;
}

// A program whose output is redirected is one that the driver asks something, such as amdgpu-arch.
HOOK(int, posix_spawn, pid_t *pid, const char *path, const void *redirections,
     const void *attributes, char *const *argv, char *const *env) {
    NEXT(posix_spawn);
    if (!listing || redirections)
        return next(pid, path, redirections, attributes, argv, env);
    // A wrapper script may have set the path for the tools' libraries.
    const char *libraries = variable("LD_LIBRARY_PATH");
    dprintf(STDERR_FILENO, LISTED_COMMAND);
    bool listed = list_word(libraries ? libraries : "");
    for (; *argv; argv++)
        listed &= list_word(*argv);
    if (!listed)
        return EINVAL;
    if ((*pid = fork()) == 0)
        syscall(SYS_exit_group, 0);
    return *pid < 0 ? errno : 0;
}
