// Writing build.ninja and compile_commands.json.
#pragma once

#include "base/strings.h"

typedef struct {
    GString *text;
    GString *commands; // compile_commands.json
    const char *folder;
} Ninja;

Ninja ninja_start(const char *folder);
void ninja_finish(Ninja *ninja);
void ninja_clear(Ninja *ninja);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ninja, ninja_clear)

// The command is `words`, which stay text, and then `ending`, which is in ninja's own syntax as
// are the lines in `settings`.
void ninja_rule(Ninja *ninja, const char *name, const char *const *words, const char *ending,
                const char *settings);

// Any of the lists may be NULL. A change in `implicit` calls for the step again; `after` only
// comes before it.
void ninja_build(Ninja *ninja, const char *output, const char *rule, const char *const *inputs,
                 const char *const *implicit, const char *after);

// A variable of the last step, holding words for a command.
void ninja_words(Ninja *ninja, const char *name, const char *const *words);
// The same for a text that is only shown.
void ninja_label(Ninja *ninja, const char *label);

// The start of a compile command, for ninja_note_compile().
char *ninja_json_words(const char *const *words);
void ninja_note_compile(Ninja *ninja, const char *json_words, const char *source,
                        const char *object);
