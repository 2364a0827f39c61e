// libc's calls that take a path: each finds virtual files and records what it learned.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/preload.h"

static void record_lookup(int at, const char *path, bool found) {
    bool missing = !found && (errno == ENOENT || errno == ENOTDIR);
    record_path(missing ? RECORD_MISSING : RECORD_EXISTS, at, path, NULL);
}

static void record_open(int at, const char *path, int flags, int fd) {
    struct stat info;
    if ((flags & O_ACCMODE) != O_RDONLY) {
        // A wrapper script's log is no result of the step.
        if (fd >= 0 && !(is_script() && (flags & O_APPEND)))
            record_path(RECORD_WRITE, at, path, NULL);
    } else if (fd < 0 || syscall(SYS_fstat, fd, &info) != 0 || S_ISDIR(info.st_mode)) {
        record_lookup(at, path, fd >= 0);
    } else {
        record_path(S_ISREG(info.st_mode) ? RECORD_READ : RECORD_SPECIAL, at, path, &info);
    }
}

static int open_observed(int at, const char *path, int flags, mode_t mode) {
    char buffer[PATH_MAX];
    const char *real = real_location(path, buffer);
    int fd = (int)syscall(SYS_openat, at, real, flags, mode);
    record_open(at, real, flags, fd);
    preprocessor_opened(path, fd);
    clang_opened(path, fd);
    return fd;
}

// The mode is passed in a register whether it is declared or variadic.
HOOK(int, openat, int at, const char *path, int flags, mode_t mode) {
    return open_observed(at, path, flags, mode);
}
ALSO(openat, openat64);
ALSO(openat, __openat_2);
ALSO(openat, __openat64_2);

HOOK(int, open, const char *path, int flags, mode_t mode) {
    return open_observed(AT_FDCWD, path, flags, mode);
}
ALSO(open, open64);
ALSO(open, __open_2);
ALSO(open, __open64_2);

HOOK(int, creat, const char *path, mode_t mode) {
    return open_observed(AT_FDCWD, path, O_CREAT | O_WRONLY | O_TRUNC, mode);
}
ALSO(creat, creat64);

static void record_stream(const char *path, const char *mode, FILE *stream) {
    int flags = *mode == 'a' ? O_WRONLY | O_APPEND : *mode == 'w' ? O_WRONLY : O_RDONLY;
    record_open(AT_FDCWD, path, strchr(mode, '+') ? O_RDWR : flags, stream ? fileno(stream) : -1);
}

HOOK(FILE *, fopen, const char *path, const char *mode) {
    NEXT(fopen);
    FILE *stream = front_end_open(path, mode);
    if (stream)
        return stream;
    char buffer[PATH_MAX];
    const char *real = real_location(path, buffer);
    stream = next(real, mode);
    record_stream(real, mode, stream);
    preprocessor_output(path, stream);
    return stream;
}
ALSO(fopen, fopen64);

HOOK(FILE *, freopen, const char *path, const char *mode, FILE *old) {
    NEXT(freopen);
    char buffer[PATH_MAX];
    const char *real = real_location(path, buffer);
    FILE *stream = next(real, mode, old);
    record_stream(real, mode, stream);
    return stream;
}
ALSO(freopen, freopen64);

static int stat_observed(int at, const char *path, struct stat *info, int flags) {
    char buffer[PATH_MAX];
    const char *real = real_location(path, buffer);
    int result = (int)syscall(SYS_newfstatat, at, real, info, flags);
    if (result == 0 && S_ISLNK(info->st_mode))
        record_path(RECORD_LINK, at, real, NULL);
    else
        record_lookup(at, real, result == 0);
    return result;
}

HOOK(int, fstatat, int at, const char *path, struct stat *info, int flags) {
    return stat_observed(at, path, info, flags);
}
ALSO(fstatat, fstatat64);

HOOK(int, stat, const char *path, struct stat *info) {
    return stat_observed(AT_FDCWD, path, info, 0);
}
ALSO(stat, stat64);

HOOK(int, lstat, const char *path, struct stat *info) {
    return stat_observed(AT_FDCWD, path, info, AT_SYMLINK_NOFOLLOW);
}
ALSO(lstat, lstat64);

// The same calls in programs built against glibc before 2.33.
HOOK(int, __fxstatat, int version, int at, const char *path, struct stat *info, int flags) {
    (void)version;
    return stat_observed(at, path, info, flags);
}
ALSO(__fxstatat, __fxstatat64);

HOOK(int, __xstat, int version, const char *path, struct stat *info) {
    (void)version;
    return stat_observed(AT_FDCWD, path, info, 0);
}
ALSO(__xstat, __xstat64);

HOOK(int, __lxstat, int version, const char *path, struct stat *info) {
    (void)version;
    return stat_observed(AT_FDCWD, path, info, AT_SYMLINK_NOFOLLOW);
}
ALSO(__lxstat, __lxstat64);

HOOK(int, statx, int at, const char *path, int flags, unsigned mask, void *info) {
    char buffer[PATH_MAX];
    const char *real = real_location(path, buffer);
    int result = (int)syscall(SYS_statx, at, real, flags, mask, info);
    record_lookup(at, real, result == 0);
    return result;
}

static int access_observed(int at, const char *path, int mode) {
    char buffer[PATH_MAX];
    const char *real = real_location(path, buffer);
    int result = (int)syscall(SYS_faccessat, at, real, mode);
    record_lookup(at, real, result == 0);
    return result;
}

// A compiler does not run set-user-id, so the real and the effective user are one.
HOOK(int, faccessat, int at, const char *path, int mode) {
    return access_observed(at, path, mode);
}

HOOK(int, access, const char *path, int mode) {
    return access_observed(AT_FDCWD, path, mode);
}
ALSO(access, eaccess);
ALSO(access, euidaccess);

HOOK(ssize_t, readlink, const char *path, char *target, size_t size) {
    char buffer[PATH_MAX];
    const char *real = real_location(path, buffer);
    ssize_t length = syscall(SYS_readlinkat, AT_FDCWD, real, target, size);
    record_path(RECORD_LINK, AT_FDCWD, real, NULL);
    return length;
}

HOOK(char *, realpath, const char *path, char *resolved) {
    NEXT(realpath);
    char buffer[2 * PATH_MAX];
    if (real_location(path, buffer) != path && strlen(path) < PATH_MAX)
        return resolved ? memcpy(resolved, path, strlen(path) + 1) : strdup(path);
    char *result = next(path, resolved);
    if (!result) {
        record_lookup(AT_FDCWD, path, false);
    } else if (strcmp(path, result) != 0) {
        snprintf(buffer, sizeof buffer, "%s\n%s", path, result);
        record_path(RECORD_RESOLVE, AT_FDCWD, buffer, NULL);
    }
    return result;
}
ALSO(realpath, __realpath_chk);

HOOK(char *, canonicalize_file_name, const char *path) {
    return hook_realpath(path, NULL);
}

HOOK(DIR *, opendir, const char *path) {
    NEXT(opendir);
    DIR *folder = next(path);
    record_path(!folder && errno == ENOENT ? RECORD_MISSING : RECORD_LIST, AT_FDCWD, path, NULL);
    return folder;
}

HOOK(int, unlink, const char *path) {
    char buffer[PATH_MAX];
    return (int)syscall(SYS_unlinkat, AT_FDCWD, real_location(path, buffer), 0);
}

HOOK(int, remove, const char *path) {
    NEXT(remove);
    char buffer[PATH_MAX];
    return next(real_location(path, buffer));
}

HOOK(int, rename, const char *from, const char *to) {
    NEXT(rename);
    char buffers[2][PATH_MAX];
    const char *real = real_location(to, buffers[1]);
    int result = next(real_location(from, buffers[0]), real);
    record_path(RECORD_WRITE, AT_FDCWD, real, NULL);
    return result;
}

static int folder_changed(long result) {
    if (result == 0)
        note_folder_changed();
    return (int)result;
}

HOOK(int, chdir, const char *path) {
    return folder_changed(syscall(SYS_chdir, path));
}

HOOK(int, fchdir, int fd) {
    return folder_changed(syscall(SYS_fchdir, fd));
}
