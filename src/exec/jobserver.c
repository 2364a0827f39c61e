#include "exec/jobserver.h"

#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/paths.h"

struct Jobserver {
    int fd;
    GString *tokens; // each goes back as the byte that it came as
};

// make closes the pipe for a recipe that it does not take for a sub-make, but still names it.
static char *pipe_path(const char *auth) {
    char *end;
    g_autofree char *read_end =
        g_strdup_printf("/proc/self/fd/%d", (int)g_ascii_strtoll(auth, &end, 10));
    if (*end != ',')
        return NULL;
    g_autofree char *write_end =
        g_strdup_printf("/proc/self/fd/%d", (int)g_ascii_strtoll(end + 1, NULL, 10));
    return path_is_same_file(read_end, write_end) ? g_steal_pointer(&read_end) : NULL;
}

Jobserver *jobserver_open(const char *makeflags) {
    static const char flag[] = "--jobserver-auth=", fifo[] = "fifo:";
    const char *auth = makeflags ? g_strrstr(makeflags, flag) : NULL;
    if (!auth)
        return NULL;
    auth += strlen(flag);
    g_autofree char *path = g_str_has_prefix(auth, fifo)
                                ? g_strndup(auth + strlen(fifo), strcspn(auth, " ") - strlen(fifo))
                                : pipe_path(auth);
    struct stat info;
    if (!path || stat(path, &info) != 0 || !S_ISFIFO(info.st_mode))
        return NULL;
    // Opened anew, so that not blocking is this process's own choice.
    int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    return fd < 0 ? NULL : g_memdup2(&(Jobserver){fd, g_string_new("")}, sizeof(Jobserver));
}

void jobserver_close(Jobserver *jobserver) {
    close(jobserver->fd);
    g_string_free(jobserver->tokens, TRUE);
    g_free(jobserver);
}

bool jobserver_take(Jobserver *jobserver) {
    char token;
    if (read(jobserver->fd, &token, 1) != 1)
        return false;
    g_string_append_c(jobserver->tokens, token);
    return true;
}

int jobserver_fd(const Jobserver *jobserver) {
    return jobserver->fd;
}

void jobserver_give(Jobserver *jobserver) {
    GString *tokens = jobserver->tokens;
    fd_write_all(jobserver->fd, &tokens->str[tokens->len - 1], 1);
    g_string_truncate(tokens, tokens->len - 1);
}
