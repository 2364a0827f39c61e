#include "project/ninja.h"

#include <jansson.h>
#include <string.h>

#include "base/json.h"
#include "base/quoting.h"
#include "project/folder.h"

Ninja ninja_start(const char *folder) {
    // A path cannot escape |, but it can get one from a variable.
    return (Ninja){
        g_string_new("# Written by gpumake build, which also notices when it is out of date.\n"
                     "ninja_required_version = 1.8\n"
                     "builddir = " OWN_FOLDER "\n"
                     "bar = |\n"),
        g_string_new("["), folder};
}

void ninja_finish(Ninja *ninja) {
    g_string_append(ninja->commands, "\n]\n");
}

void ninja_clear(Ninja *ninja) {
    g_string_free(ninja->text, TRUE);
    g_string_free(ninja->commands, TRUE);
}

static void append_escaped(GString *out, const char *text, const char *special) {
    for (size_t plain; text[plain = strcspn(text, special)]; text += plain + 1) {
        g_string_append_c(g_string_append_len(out, text, (gssize)plain), '$');
        text[plain] == '|' ? g_string_append(out, "{bar}") : g_string_append_c(out, text[plain]);
    }
    g_string_append(out, text);
}

static void append_words(GString *out, const char *const *words) {
    g_autofree char *line = shell_join(words);
    append_escaped(out, line, "$");
}

static void append_paths(GString *out, const char *before, const char *const *paths) {
    g_string_append(out, paths && *paths ? before : "");
    for (; paths && *paths; paths++)
        append_escaped(g_string_append_c(out, ' '), *paths, "$ :|");
}

void ninja_rule(Ninja *ninja, const char *name, const char *const *words, const char *ending,
                const char *settings) {
    g_string_append_printf(ninja->text, "\nrule %s\n  command = ", name);
    append_words(ninja->text, words);
    g_string_append_printf(ninja->text, " %s\n%s", ending, settings);
}

void ninja_build(Ninja *ninja, const char *output, const char *rule, const char *const *inputs,
                 const char *const *implicit, const char *after) {
    append_paths(ninja->text, "build", VECTOR(output));
    g_string_append(g_string_append(ninja->text, ": "), rule);
    append_paths(ninja->text, "", inputs);
    append_paths(ninja->text, " |", implicit);
    append_paths(ninja->text, " ||", VECTOR(after));
    g_string_append_c(ninja->text, '\n');
}

void ninja_words(Ninja *ninja, const char *name, const char *const *words) {
    g_string_append_printf(ninja->text, "  %s = ", name);
    append_words(ninja->text, words);
    g_string_append_c(ninja->text, '\n');
}

void ninja_label(Ninja *ninja, const char *label) {
    append_escaped(g_string_append(ninja->text, "  label = "), label, "$");
    g_string_append_c(ninja->text, '\n');
}

static int append_dumped(const char *bytes, size_t length, void *out) {
    g_string_append_len(out, bytes, (gssize)length);
    return 0;
}

static void append_json(GString *out, const char *before, const char *text) {
    json_auto_t *string = json_text(text);
    json_dump_callback(string, append_dumped, g_string_append(out, before), JSON_ENCODE_ANY);
}

char *ninja_json_words(const char *const *words) {
    GString *out = g_string_new("");
    for (; *words; words++)
        append_json(out, out->len ? ", " : "", *words);
    return g_string_free(out, FALSE);
}

void ninja_note_compile(Ninja *ninja, const char *json_words, const char *source,
                        const char *object) {
    GString *out = ninja->commands;
    g_autofree char *file = g_canonicalize_filename(source, ninja->folder);
    append_json(out, out->len > 1 ? ",\n{\"directory\": " : "\n{\"directory\": ", ninja->folder);
    append_json(out, ", \"file\": ", file);
    append_json(out, ", \"output\": ", object);
    g_string_append(g_string_append(out, ", \"arguments\": ["), json_words);
    append_json(out, ", \"-c\", ", source);
    append_json(out, ", \"-o\", ", object);
    g_string_append(out, "]}");
}
