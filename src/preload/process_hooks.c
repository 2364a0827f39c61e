// libc's calls that tell a process about its surroundings.
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "preload/preload.h"

HOOK(char *, getenv, const char *name) {
    record(RECORD_VARIABLE, name);
    return (char *)variable(name);
}
ALSO(getenv, secure_getenv);

HOOK(char *, getcwd, char *buffer, size_t size) {
    NEXT(getcwd);
    record(RECORD_CWD, "");
    const char *claimed = channel() ? channel()->claimed_cwd : "";
    if (*claimed && (!buffer || size > strlen(claimed)))
        return buffer ? memcpy(buffer, claimed, strlen(claimed) + 1) : strdup(claimed);
    if (!front_end_hides_names() || !buffer || size <= STAND_IN_LENGTH)
        return next(buffer, size);
    stand_in_name(STAND_IN_CWD, buffer);
    return buffer;
}
ALSO(getcwd, __getcwd_chk);

// Preprocessors read the time on every run, but make a date of it only for __DATE__ and its like.
HOOK(struct tm *, localtime, const time_t *time) {
    NEXT(localtime);
    record(RECORD_CLOCK, "");
    return next(time);
}

HOOK(struct tm *, localtime_r, const time_t *time, struct tm *date) {
    NEXT(localtime_r);
    record(RECORD_CLOCK, "");
    return next(time, date);
}

// NVIDIA's front ends put their process id in the module id of a file with no external definition.
HOOK(pid_t, getpid, void) {
    if (!channel() || !channel()->pid)
        return (pid_t)syscall(SYS_getpid);
    record(RECORD_PID, "");
    channel()->unrepeatable = true;
    return channel()->pid;
}

// Messages are collected in a file, but keep the colours that a terminal would get.
HOOK(int, isatty, int fd) {
    NEXT(isatty);
    if (fd != STDERR_FILENO || !channel())
        return next(fd);
    record(RECORD_TERMINAL, "");
    return channel()->terminal;
}

HOOK(void, _exit, int status) {
    report_exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}
