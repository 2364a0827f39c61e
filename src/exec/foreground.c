#include "exec/foreground.h"

#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/process.h"

int foreground_run(const char *const *argv, char **env, Signals *signals) {
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &signals->before);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t pid;
    int failure = posix_spawnp(&pid, argv[0], NULL, &attributes, (char **)argv, env);
    posix_spawnattr_destroy(&attributes);
    if (failure) {
        complain("cannot run %s: %s", argv[0], g_strerror(failure));
        return 127;
    }
    int status = 0;
    for (bool told = false; waitpid(pid, &status, WNOHANG) == 0;) {
        poll(&(struct pollfd){signals->fd, POLLIN}, 1, -1);
        if (signals_interrupted(signals) && !told)
            told = kill(pid, signals->caught) == 0;
    }
    return process_exit_code(status);
}
