// The timeline is one JSON array of Chrome's trace events, which every compile extends.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/files.h"
#include "base/settings.h"
#include "run/report.h"

static const char ENDING[] = "\n]\n";

static void add_event(GString *text, json_t *event) {
    g_autofree char *line = json_dumps(event, JSON_COMPACT);
    g_string_append_printf(text, "%s%s", text->len ? ",\n" : "", line);
    json_decref(event);
}

static void add_span(GString *text, const json_t *span, const char *name, const char *how,
                     const char *why, json_int_t lane) {
    json_int_t duration = (json_int_t)(json_number_value(json_object_get(span, "seconds")) * 1e6);
    add_event(text,
              json_pack("{s:s,s:s,s:s,s:I,s:I,s:i,s:I,s:{s:s?}}", "ph", "X", "name", name, "cat",
                        how, "ts", json_integer_value(json_object_get(span, "started")), "dur",
                        duration, "pid", getpid(), "tid", lane, "args", "why", why));
}

static GString *events_of(const json_t *report) {
    GString *text = g_string_new("");
    const char *output = json_string_at(report, "output");
    const char *name = output ? output : "compile";
    add_event(text, json_pack("{s:s,s:s,s:i,s:i,s:i,s:{s:s}}", "ph", "M", "name", "process_name",
                              "pid", getpid(), "tid", 0, "ts", 0, "args", "name", name));
    add_span(text, report, name, json_string_at(report, "outcome"),
             json_string_at(report, "reason"), 0);
    size_t index;
    const json_t *step;
    json_array_foreach(json_object_get(report, "steps"), index, step) {
        if (json_object_get(step, "started"))
            add_span(text, step, json_string_at(step, "label"), json_string_at(step, "how"),
                     json_string_at(step, "why"), (json_int_t)index + 1);
    }
    return text;
}

void timeline_add(const json_t *report) {
    const char *path = setting("GPUMAKE_TRACE");
    int fd = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666) : -1;
    if (fd < 0)
        return;
    g_autoptr(GString) text = events_of(report);
    flock(fd, LOCK_EX);
    char last[sizeof ENDING] = "";
    off_t end = lseek(fd, 0, SEEK_END) - (off_t)strlen(ENDING);
    bool continues = end > 0 && pread(fd, last, strlen(ENDING), end) > 0 && !strcmp(last, ENDING);
    if (continues)
        lseek(fd, end, SEEK_SET);
    g_string_prepend(text, continues ? ",\n" : "[\n");
    g_string_append(text, ENDING);
    fd_write_all(fd, text->str, text->len);
    close(fd);
}
