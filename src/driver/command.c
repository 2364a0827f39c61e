#include "driver/command.h"

#include <string.h>

#include "base/error.h"
#include "driver/words.h"

enum { NESTING_LIMIT = 32, LIST_LIMIT = 100000 };

static const struct {
    const char *suffixes, *languages;
    InputKind kind;
} input_kinds[] = {
    {" cu ", " cu cuda ", INPUT_CUDA},
    {" hip ", " hip ", INPUT_HIP},
    {" c ", " c c-header cpp-output ", INPUT_C},
    {" cc cp cpp cxx c++ C CPP ii s S sx m mm f F f90 F90 ", "", INPUT_OTHER_HOST},
};

// nvcc's -Werror takes these; gcc's -Werror= takes the name of a warning.
static const char nvcc_error_kinds[] =
    " all-warnings cross-execution-space-call reorder default-stream-launch "
    "missing-launch-bounds ext-lambda-captures-this ";

typedef struct {
    Command *command;
    const char *language; // from -x
    int depth, lists;
    bool in_compiler_list;
} Parser;

static bool lists(const char *list, const char *item, size_t length) {
    g_autofree char *padded = g_strdup_printf(" %.*s ", (int)length, item);
    return strstr(list, padded);
}

static void argument_free(void *data) {
    Argument *argument = data;
    g_free(argument->word);
    g_free(argument->value);
    g_free(argument->language);
    g_free(argument->object);
    g_free(argument);
}

void command_free(Command *command) {
    g_ptr_array_unref(command->arguments);
    g_free(command);
}

static Argument *add(Parser *parser, const Option *option, const char *word, const char *value) {
    Argument *argument = g_new(Argument, 1);
    *argument =
        (Argument){option, g_strdup(word), g_strdup(value), .for_host = parser->in_compiler_list};
    g_ptr_array_add(parser->command->arguments, argument);
    parser->command->last[option->role] = argument;
    return argument;
}

static void add_named(Parser *parser, const char *name, const char *value) {
    const char *unused;
    add(parser, option_find(name, &unused), name, value);
}

static void add_input(Parser *parser, const char *path) {
    static const Option input = {"", FLAG, 0, ROLE_INPUT};
    Argument *argument = add(parser, &input, path, path);
    const char *language = parser->language, *dot = strrchr(path, '.');
    const char *key = language ? language : dot ? dot + 1 : "";
    argument->kind = language || strcmp(path, "-") == 0 ? INPUT_OTHER_HOST : INPUT_FOR_LINKER;
    for (size_t i = 0; i < G_N_ELEMENTS(input_kinds); i++)
        if (lists(language ? input_kinds[i].languages : input_kinds[i].suffixes, key, strlen(key)))
            argument->kind = input_kinds[i].kind;
    // g++ would read a .c file as C++.
    argument->language = g_strdup(!language && argument->kind == INPUT_C ? "c" : language);
}

static void add_linker_list(Parser *parser, const char *list) {
    g_auto(GStrv) words = g_strsplit(list, ",", -1);
    for (int i = 0; words[i]; i++)
        if (*words[i])
            add_named(parser, "-Xlinker", words[i]);
}

// gcc's -Xlinker takes one word and nvcc's a list. Only nvcc has the form with "=", and no option
// of the linker's has a comma before its value.
static bool is_linker_list(const char *word, const char *value) {
    return strcmp(word, "-Xlinker") != 0 || (*value == '-' && value[strcspn(value, ",=")] == ',');
}

static bool parse_words(Parser *parser, const char *const *words, GError **error);

static bool parse_nested(Parser *parser, const char *const *words, GError **error) {
    if (++parser->depth > NESTING_LIMIT || ++parser->lists > LIST_LIMIT)
        return fail(error, "options files may nest %d deep", NESTING_LIMIT);
    bool parsed = parse_words(parser, words, error);
    parser->depth--;
    return parsed;
}

static bool parse_options_files(Parser *parser, const char *list, GError **error) {
    g_autoptr(Strings) paths = words_split(list, ",");
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *word = g_strconcat("@", strings_at(paths, i), NULL);
        if (!g_file_test(word + 1, G_FILE_TEST_EXISTS))
            return fail(error, "the options file %s does not exist", word + 1);
        if (!parse_nested(parser, VECTOR(word), error))
            return false;
    }
    return true;
}

// nvcc splits the list at commas, and then a shell splits it at spaces.
static bool parse_compiler_list(Parser *parser, const char *list, GError **error) {
    g_autoptr(Strings) words = words_split(list, ", \t");
    bool outer = parser->in_compiler_list;
    parser->in_compiler_list = true;
    bool parsed = parse_nested(parser, strings_vector(words), error);
    parser->in_compiler_list = outer;
    return parsed;
}

static bool take_option(Parser *parser, const Option *option, const char *word, const char *value,
                        GError **error) {
    const char *choices = option->role == ROLE_RDC      ? " true false "
                          : option->role == ROLE_CUDART ? " static shared none "
                                                        : NULL;
    if (choices && !lists(choices, value, strlen(value)))
        return fail(error, "%s: '%s' is not one of:%.*s", word, value, (int)strlen(choices) - 1,
                    choices);
    if (option->role == ROLE_COMPILER_LIST)
        return parse_compiler_list(parser, value, error);
    if (option->role == ROLE_OPTIONS_FILE)
        return parse_options_files(parser, value, error);
    if (option->role == ROLE_LINKER_LIST ||
        (option->role == ROLE_LINKER_WORD && is_linker_list(word, value)))
        add_linker_list(parser, value);
    else if (option->role == ROLE_NVCC_ARCH && strcmp(value, "native") == 0)
        add_named(parser, "--offload-arch", value); // with no GPU, nvcc would only warn
    else if (option->role == ROLE_LANGUAGE)
        parser->language =
            strcmp(value, "none") == 0 ? NULL : add(parser, option, word, value)->value;
    else
        add(parser, option, word, value);
    return true;
}

// Spellings that no row can describe. Returns the count of words taken.
static int take_irregular(Parser *parser, const char *const *words) {
    const char *word = words[0];
    if (g_str_has_prefix(word, "-Wp,-MD,") || g_str_has_prefix(word, "-Wp,-MMD,")) {
        add_named(parser, word[6] == 'D' ? "-MD" : "-MMD", NULL);
        add_named(parser, "-MF", strchr(word + strlen("-Wp,"), ',') + 1);
        return 1;
    }
    bool separate = strcmp(word, "-Werror") == 0;
    const char *kinds = separate                             ? words[1]
                        : g_str_has_prefix(word, "-Werror=") ? word + strlen("-Werror=")
                                                             : NULL;
    if (!kinds || !lists(nvcc_error_kinds, kinds, strcspn(kinds, ",")) ||
        strcmp(word, "-Werror=reorder") == 0)
        return 0;
    add_named(parser, "--Werror", kinds);
    return separate ? 2 : 1;
}

static bool parse_words(Parser *parser, const char *const *written, GError **error) {
    g_autoptr(Strings) expanded = words_expand(written, error);
    if (!expanded)
        return false;
    for (const char *const *words = strings_vector(expanded); *words; words++) {
        const char *word = *words, *value;
        int taken = take_irregular(parser, words);
        if (taken) {
            words += taken - 1;
        } else if (word[0] != '-' || !word[1]) {
            add_input(parser, word);
        } else {
            const Option *option = option_find(word, &value);
            if (!value && option->form != FLAG && !(value = *++words))
                return fail(error, "%s needs a value", word);
            if (!value)
                add(parser, option, word, NULL);
            else if (!take_option(parser, option, word, value, error))
                return false;
        }
    }
    return true;
}

Command *command_parse(const char *const *words, GError **error) {
    g_autoptr(Command) command = g_new0(Command, 1);
    command->arguments = g_ptr_array_new_full(1, argument_free);
    return parse_words(&(Parser){command}, words, error) ? g_steal_pointer(&command) : NULL;
}

const char *command_value(const Command *command, OptionRole role) {
    return command->last[role] ? command->last[role]->value : NULL;
}

bool command_has(const Command *command, const char *const *words) {
    FOR_EACH_ARGUMENT (argument, command)
        if (g_strv_contains(words, argument->word))
            return true;
    return false;
}

static bool is_header(const Argument *input) {
    const char *dot = strrchr(input->value, '.');
    return input->language ? g_str_has_suffix(input->language, "-header")
                           : dot && lists(" h hh hpp hxx H ", dot + 1, strlen(dot + 1));
}

bool command_links(const Command *command) {
    const Argument *const *last = command->last;
    // gcc precompiles headers with no -c.
    bool only_headers = last[ROLE_INPUT];
    FOR_EACH_ARGUMENT (argument, command)
        only_headers =
            only_headers && (argument->option->role != ROLE_INPUT || is_header(argument));
    return !only_headers && !last[ROLE_COMPILE] && !last[ROLE_COMPILE_RDC] && !last[ROLE_TEXT] &&
           !last[ROLE_SYNTAX] && !last[ROLE_DEVICE_OUTPUT] && !last[ROLE_ONLY_DEPENDENCIES];
}

bool command_is_static(const Command *command) {
    return command_has(command, VECTOR("-static", "-static-pie"));
}

bool command_wants_rdc(const Command *command) {
    const Argument *rdc = command->last[ROLE_RDC];
    if (command->last[ROLE_COMPILE_RDC] || !rdc)
        return command->last[ROLE_COMPILE_RDC] || command->last[ROLE_DEVICE_LINK];
    return rdc->value ? strcmp(rdc->value, "true") == 0 : !g_str_has_prefix(rdc->word, "-fno-");
}

void argument_add(const Argument *argument, Strings *words) {
    const Option *option = argument->option;
    int length = (int)strcspn(option->names, " ");
    if (option->form == PREFIX) {
        strings_add(words, argument->word);
    } else if (option->role == ROLE_LINKER_WORD && !strchr(argument->value, ',')) {
        strings_addf(words, "-Wl,%s", argument->value);
    } else if (option->form == EQUALS && option->role != ROLE_LINKER_WORD) {
        strings_addf(words, "%.*s=%s", length, option->names, argument->value);
    } else if (option->form == VALUE && length == 2 && *argument->value) {
        strings_addf(words, "%.*s%s", length, option->names, argument->value);
    } else {
        strings_addf(words, "%.*s", length, option->names);
        if (argument->value)
            strings_add(words, argument->value);
    }
}
