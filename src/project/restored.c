#include "project/restored.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/channel.h"

// ninja's log of dependency files, from 1.9 on. After the heading, each record is a size and that
// many bytes, in 32-bit words. It holds either a path, padded and followed by one word, or, if the
// size has its top bit set, an output, its time in two words, and its inputs. Paths are numbered as
// they come, and an output's last record counts.
static const char heading[] = "# ninjadeps\n";
enum { LOG_VERSION = 4, HEADING_WORDS = 4, FIRST_INPUT = 3 };
static const guint32 lists_inputs = 1U << 31;

typedef struct {
    const char *path; // not terminated
    int length;
    gint64 arrived;
    const guint32 *record;
    size_t words;
} Entry;

// 0 if the time of modification tells the truth.
static gint64 arrival(int folder, const char *path) {
    struct stat info;
    if (fstatat(folder, path, &info, 0) != 0)
        return 0;
    Stamp stamp = stamp_of(&info);
    return stamp.changed > stamp.modified ? stamp.changed : 0;
}

static GArray *read_log(const char *bytes, size_t length) {
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    const guint32 *words = (const void *)bytes;
    size_t count = length / sizeof *words;
    if (count < HEADING_WORDS || memcmp(bytes, heading, strlen(heading)) != 0 ||
        words[HEADING_WORDS - 1] != LOG_VERSION)
        return entries;
    for (size_t at = HEADING_WORDS, size = 0; at < count; at += 1 + size) {
        size = (words[at] & ~lists_inputs) / sizeof *words;
        if (size == 0 || size >= count - at)
            break;
        const guint32 *record = words + at + 1;
        if (!(words[at] & lists_inputs)) {
            Entry entry = {(const char *)record, (int)((size - 1) * sizeof *words)};
            g_array_append_val(entries, entry);
        } else if (size >= FIRST_INPUT && *record < entries->len) {
            g_array_index(entries, Entry, *record).record = record;
            g_array_index(entries, Entry, *record).words = size;
        }
    }
    return entries;
}

static bool is_outdated(const GArray *entries, const Entry *output) {
    gint64 made = (gint64)((guint64)output->record[2] << 32 | output->record[1]);
    for (size_t i = FIRST_INPUT; i < output->words; i++)
        if (output->record[i] < entries->len &&
            g_array_index(entries, Entry, output->record[i]).arrived > made)
            return true;
    return false;
}

static void check_compiles(const BuildFolder *folder, int fd) {
    g_autofree char *log = g_build_filename(folder->path, OWN_FOLDER, ".ninja_deps", NULL);
    g_autofree char *bytes = NULL;
    gsize length = 0;
    if (!g_file_get_contents(log, &bytes, &length, NULL))
        return;
    g_autoptr(GArray) entries = read_log(bytes, length);
    for (guint i = 0; i < entries->len; i++) {
        Entry *entry = &g_array_index(entries, Entry, i);
        if (entry->record)
            continue;
        g_autofree char *path = g_strndup(entry->path, entry->length);
        entry->arrived = arrival(fd, path);
    }
    for (guint i = 0; i < entries->len; i++) {
        const Entry *entry = &g_array_index(entries, Entry, i);
        if (!entry->record || !is_outdated(entries, entry))
            continue;
        g_autofree char *path = g_strndup(entry->path, entry->length);
        if (g_str_has_prefix(path, OWN_FOLDER "/") && !strstr(path, "/../"))
            unlinkat(fd, path, 0);
    }
}

static void check_other_steps(const BuildFolder *folder, int fd) {
    g_autoptr(Strings) pairs = build_folder_load(folder, PLAIN_INPUTS);
    for (guint i = 0; i + 1 < pairs->len; i += 2) {
        gint64 arrived = arrival(fd, strings_at(pairs, i + 1));
        struct stat output;
        if (arrived && fstatat(fd, strings_at(pairs, i), &output, 0) == 0 &&
            arrived > stamp_of(&output).modified)
            unlinkat(fd, strings_at(pairs, i), 0);
    }
}

void restored_remove_outputs(const BuildFolder *folder) {
    int fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return;
    check_compiles(folder, fd);
    check_other_steps(folder, fd);
    close(fd);
}
