#include "exec/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

bool signals_hold(Signals *signals) {
    static const int ending[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(ending); i++) {
        struct sigaction action;
        if (sigaction(ending[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, ending[i]);
    }
    sigaddset(&set, SIGXFSZ);
    sigaddset(&set, SIGCHLD);
    signal(SIGCHLD, SIG_DFL); // if a caller ignored it, no child could be waited for
    *signals = (Signals){signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK)};
    return signals->fd >= 0 && sigprocmask(SIG_BLOCK, &set, &signals->before) == 0;
}

bool signals_interrupted(Signals *signals) {
    struct signalfd_siginfo info;
    while (read(signals->fd, &info, sizeof info) == sizeof info)
        if (info.ssi_signo != SIGCHLD && info.ssi_signo != SIGXFSZ)
            signals->caught = (int)info.ssi_signo;
    return signals->caught;
}

void signals_release(Signals *signals) {
    if (signals_interrupted(signals))
        raise(signals->caught);
    close(signals->fd);
    sigprocmask(SIG_SETMASK, &signals->before, NULL);
}
