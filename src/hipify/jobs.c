#include "hipify/jobs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/output.h"

static void job_free(void *data) {
    Job *job = data;
    g_free(job->input);
    g_free(job->output);
    g_free(job->link_target);
    g_clear_pointer(&job->renamed, g_hash_table_unref);
    translation_clear(&job->translation);
    g_string_free(job->diff, TRUE);
    g_clear_error(&job->error);
    g_free(job);
}

GPtrArray *porting_jobs_new(void) {
    return g_ptr_array_new_with_free_func(job_free);
}

Job *porting_jobs_add(GPtrArray *jobs, const char *input, const char *output) {
    Job *job = g_new(Job, 1);
    *job = (Job){g_strdup(input), g_strdup(output), .is_source = true, .diff = g_string_new("")};
    g_ptr_array_add(jobs, job);
    return job;
}

static GBytes *read_stream(int fd) {
    GString *all = g_string_new("");
    char buffer[1 << 16];
    ssize_t count;
    while ((count = read(fd, buffer, sizeof buffer)) > 0)
        g_string_append_len(all, buffer, count);
    GBytes *bytes = g_string_free_to_bytes(all);
    if (count < 0)
        g_clear_pointer(&bytes, g_bytes_unref);
    return bytes;
}

static GBytes *read_input(Job *job, int *mode) {
    int fd = job->input ? open(job->input, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    struct stat info;
    bool is_file = job->input && fd >= 0 && fstat(fd, &info) == 0 && S_ISREG(info.st_mode);
    // The copy of a read-only source can be edited.
    *mode = is_file ? (int)(info.st_mode & 0777) | S_IWUSR : 0666;
    g_autoptr(GMappedFile) file =
        is_file && info.st_size > 0 ? g_mapped_file_new_from_fd(fd, FALSE, NULL) : NULL;
    GBytes *bytes = file ? g_mapped_file_get_bytes(file) : fd >= 0 ? read_stream(fd) : NULL;
    if (!bytes)
        fail_errno(&job->error, "cannot read %s", job->input ? job->input : "standard input");
    if (fd >= 0)
        close(fd);
    return bytes;
}

// An earlier backup is never replaced, since it may be the only copy of the CUDA source.
static bool keep_backup(const char *path, const char *bytes, size_t length, int mode,
                        GError **error) {
    g_autofree char *backup = g_strconcat(path, ".prehip", NULL);
    struct stat info;
    for (int number = 1; lstat(backup, &info) == 0; number++) {
        g_free(backup);
        backup = g_strdup_printf("%s.prehip.%d", path, number);
    }
    return g_file_set_contents_full(backup, bytes, (gssize)length, G_FILE_SET_CONTENTS_CONSISTENT,
                                    mode, error);
}

typedef struct {
    const Job *job;
    const Porting *porting;
} IncludeContext;

static char *rename_include(const char *name, const void *data) {
    const IncludeContext *context = data;
    return tree_rename_include(context->job, context->porting, name);
}

static bool is_utf16(const char *bytes, size_t length) {
    return length >= 2 && (memcmp(bytes, "\xFF\xFE", 2) == 0 || memcmp(bytes, "\xFE\xFF", 2) == 0);
}

static void translate_bytes(Job *job, const Porting *porting, const char *bytes, size_t length) {
    IncludeContext context = {job, porting};
    Source source = {job->input, porting->name_lines, job->renamed ? rename_include : NULL,
                     &context};
    Translation *translation = &job->translation;
    translate(porting->dictionary, &source, bytes, length, translation);
    job->changed =
        translation->text->len != length || memcmp(translation->text->str, bytes, length) != 0;
    if (is_utf16(bytes, length)) {
        Warning warning = {1, 0, "UTF-16",
                           "is not read by HIP's compiler or translated; save the file as UTF-8"};
        g_array_prepend_val(translation->warnings, warning);
    }
    if (porting->diff && job->changed)
        diff_append(job->diff, job->input ? job->input : "-", bytes, length, translation);
}

static void run_job(void *data, void *shared) {
    Job *job = data;
    const Porting *porting = shared;
    if (job->link_target) {
        output_link(job->output, job->link_target, &job->error);
        return;
    }
    int mode;
    g_autoptr(GBytes) input = read_input(job, &mode);
    if (!input)
        return;
    size_t length;
    const char *bytes = g_bytes_get_data(input, &length);
    if (!job->is_source) {
        output_write(job->output, bytes, length, mode, &job->error);
        return;
    }
    translate_bytes(job, porting, bytes, length);
    g_autoptr(GString) text = g_steal_pointer(&job->translation.text);
    if (porting->in_place &&
        !(job->changed && keep_backup(job->input, bytes, length, mode, &job->error)))
        return;
    g_clear_pointer(&input, g_bytes_unref);
    if (job->output)
        output_write(job->output, text->str, text->len, mode, &job->error);
    else if (porting->to_stdout && !fd_write_all(STDOUT_FILENO, text->str, text->len))
        fail_errno(&job->error, "cannot write to standard output");
}

void porting_jobs_run(GPtrArray *jobs, const Porting *porting) {
    if (jobs->len == 1) {
        run_job(jobs->pdata[0], (Porting *)porting);
        return;
    }
    GThreadPool *pool =
        g_thread_pool_new(run_job, (Porting *)porting, (int)g_get_num_processors(), TRUE, NULL);
    for (guint i = 0; i < jobs->len; i++)
        g_thread_pool_push(pool, jobs->pdata[i], NULL);
    g_thread_pool_free(pool, FALSE, TRUE);
}
