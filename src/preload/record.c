// Attaches a process to its step's channel and writes records to it.
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/preload.h"

static Channel *current;
static bool elsewhere; // the working folder is not the step's
static bool script;

const char *variable(const char *name) {
    size_t length = strlen(name);
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

int open_quietly(const char *path, int flags) {
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0600);
}

const char *in_step(const char *name, char buffer[PATH_MAX]) {
    if (strlen(current->folder) + strlen(name) + 2 > PATH_MAX)
        return "";
    stpcpy(stpcpy(stpcpy(buffer, current->folder), "/"), name);
    return buffer;
}

int open_in_step(const char *name, int flags) {
    char buffer[PATH_MAX];
    return open_quietly(in_step(name, buffer), flags);
}

int reopen(int fd) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return open_quietly(path, O_RDONLY);
}

bool copy_start(int from, int to, off_t length) {
    for (off_t offset = 0; offset < length;)
        if (sendfile(to, from, &offset, length - offset) <= 0)
            return false;
    return to >= 0;
}

const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *real_location(const char *path, char buffer[PATH_MAX]) {
    if (!path || !channel())
        return path;
    front_end_path(path);
    // GCC looks for a line marker's bare name, to quote from it, and under nvcc finds nothing.
    if (strncmp(last_part(path), VIRTUAL_NAME, strlen(VIRTUAL_NAME)) == 0 &&
        (last_part(path) != path || strcmp(current->cwd, VIRTUAL_FOLDER) == 0))
        return in_step(last_part(path), buffer);
    if (*current->claimed_cwd)
        return lent_path(path, buffer);
    return clang_reads_padded(path) ? in_step(STEP_SOURCE, buffer)
                                    : preprocessor_path(path, buffer);
}

static Channel *map_channel(const char *path) {
    int fd = path ? open_quietly(path, O_RDWR) : -1;
    if (fd < 0)
        return NULL;
    void *block = mmap(NULL, CHANNEL_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return block == MAP_FAILED ? NULL : block;
}

bool same_file(const char *a, const char *b) {
    struct stat first, second;
    return syscall(SYS_newfstatat, AT_FDCWD, a, &first, 0) == 0 &&
           syscall(SYS_newfstatat, AT_FDCWD, b, &second, 0) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

Channel *channel(void) {
    static bool tried;
    if (!tried && environ) {
        int saved = errno;
        tried = true;
        current = map_channel(variable(CHANNEL_VARIABLE));
        note_folder_changed();
        errno = saved;
    }
    return current;
}

bool channel_switch(const char *path, uint64_t used) {
    Channel *next = map_channel(path);
    if (!next)
        return false;
    memcpy(next->records, current->records, used);
    next->used = used;
    munmap(current, CHANNEL_SIZE);
    current = next;
    return true;
}

void note_folder_changed(void) {
    elsewhere = current && !same_file(".", current->cwd);
}

static void add(RecordKind kind, const char *folder, const char *text, const struct stat *info) {
    uint32_t size;
    Record *entry = channel_reserve(current, strlen(folder) + strlen(text), &size);
    if (!entry)
        return;
    stpcpy(stpcpy(entry->text, folder), text);
    entry->kind = kind;
    if (kind == RECORD_READ) {
        entry->stamp = stamp_of(info);
        entry->recent = !stamp_is_before(&entry->stamp, current->began);
        current->unrepeatable |= entry->recent;
    }
    entry->size = size;
}

void record(RecordKind kind, const char *text) {
    if (channel())
        add(kind, "", text, NULL);
}

// The folder that `at` stands for, with a final slash.
static void folder_of(int at, char folder[PATH_MAX]) {
    char link[32] = "/proc/self/cwd";
    if (at != AT_FDCWD)
        snprintf(link, sizeof link, "/proc/self/fd/%d", at);
    long length = syscall(SYS_readlinkat, AT_FDCWD, link, folder, PATH_MAX - 2);
    stpcpy(folder + (length > 0 ? length : 0), "/");
}

void record_path(RecordKind kind, int at, const char *path, const struct stat *info) {
    if (!path || !*path || !channel())
        return;
    int saved = errno;
    char folder[PATH_MAX];
    size_t own = strlen(current->folder);
    folder[0] = '\0';
    if (strncmp(path, current->folder, own) == 0 && (path[own] == '/' || !path[own])) {
        // The step's own files are told by name, because the next run has another folder.
        if (kind == RECORD_WRITE)
            add(kind, STEP_FILE, last_part(path), NULL);
    } else if (strncmp(path, "/proc/", 6) != 0) {
        if (*path != '/' && (at != AT_FDCWD || elsewhere))
            folder_of(at, folder);
        add(kind, folder, path, info);
    }
    errno = saved;
}

static void record_code(const char *path) {
    struct stat info;
    if (syscall(SYS_newfstatat, AT_FDCWD, path, &info, 0) == 0)
        record_path(RECORD_READ, AT_FDCWD, path, &info);
}

static int record_library(struct dl_phdr_info *library, size_t size, void *count) {
    static int recorded;
    (void)size;
    if (++*(int *)count > recorded) {
        recorded++;
        if (strchr(library->dlpi_name, '/'))
            record_code(library->dlpi_name);
    }
    return 0;
}

void record_libraries(void) {
    int count = 0;
    dl_iterate_phdr(record_library, &count);
}

bool is_script(void) {
    return script;
}

static bool is_interpreter(const char *program) {
    static const char *const starts[] = {"sh", "bash", "dash", "zsh", "busybox", "perl", "python"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (strncmp(last_part(program), starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

static void at_exit(int status, void *unused) {
    (void)unused;
    record_libraries(); // plug-ins
    check_open_streams();
    report_exit(status);
}

__attribute__((constructor)) static void start(int argc, char **argv) {
    if (!channel())
        return;
    // Ending a step's first process then ends all of them, as does the death of gpumake.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const char *started = (const char *)getauxval(AT_EXECFN);
    char program[PATH_MAX] = "";
    syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program, sizeof program - 1);
    record_path(RECORD_RUN, AT_FDCWD, started, NULL);
    record_code(started);
    bool interpreted = !same_file(started, "/proc/self/exe");
    if (interpreted)
        record_code(program);
    script = interpreted || is_interpreter(program);
    if (script)
        record(RECORD_SCRIPT, "");
    if (argc > 1 && !script && !elsewhere)
        clang_driver_start(last_part(program), argv);
    record_libraries();
    on_exit(at_exit, NULL); // registered first, so it runs last
}

long proc_number(const char *path, const char *label) {
    char text[4096];
    int fd = open_quietly(path, O_RDONLY);
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    const char *at = strstr(text, label);
    return at ? strtol(at + strlen(label), NULL, 10) : 0;
}

void write_text(int at, const char *path, int flags, const char *text) {
    int fd = (int)syscall(SYS_openat, at, path, O_WRONLY | O_CLOEXEC | flags, 0600);
    syscall(SYS_write, fd, text, strlen(text));
    close(fd);
}
