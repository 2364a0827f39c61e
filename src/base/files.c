#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

char *file_read_text(const char *path, size_t limit, size_t *length, GError **error) {
    static const char mark[] = "\xEF\xBB\xBF";
    struct stat info;
    if (stat(path, &info) == 0 && (size_t)info.st_size > limit) {
        fail(error, "%s is larger than the limit of %zu bytes", path, limit);
        return NULL;
    }
    char *text;
    size_t size;
    if (!g_file_get_contents(path, &text, &size, error))
        return NULL;
    if (g_str_has_prefix(text, mark)) {
        size -= strlen(mark);
        memmove(text, text + strlen(mark), size + 1);
    }
    if (length)
        *length = size;
    return text;
}

bool fd_write_all(int fd, const void *data, size_t length) {
    for (const char *next = data; length > 0;) {
        ssize_t written = write(fd, next, length);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return false;
        next += written;
        length -= written;
    }
    return true;
}

static bool file_holds(const char *path, const void *data, size_t length) {
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    return file && g_mapped_file_get_length(file) == length &&
           (length == 0 || memcmp(g_mapped_file_get_contents(file), data, length) == 0);
}

bool file_update(const char *path, const void *data, size_t length, GError **error) {
    if (file_holds(path, data, length))
        return true;
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return fail_errno(error, "cannot make the folder %s", folder);
    return g_file_set_contents_full(path, data, length, G_FILE_SET_CONTENTS_CONSISTENT, 0666,
                                    error);
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *info,
                        G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *walk) {
    remove(path);
    return 0;
}

bool file_remove_tree(const char *path) {
    struct stat info;
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return lstat(path, &info) != 0 && errno == ENOENT;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *folder_names(const char *path) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    DIR *folder = opendir(path); // g_dir_open() words its errors, which loads a character set
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            g_ptr_array_add(names, g_strdup(entry->d_name));
    if (folder)
        closedir(folder);
    g_ptr_array_sort(names, compare_names);
    return names;
}

const char *own_program_path(void) {
    static char *path;
    if (!path)
        path = g_file_read_link("/proc/self/exe", NULL);
    return path ? path : "gpumake";
}
