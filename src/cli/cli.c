#include "cli/cli.h"

#include <locale.h>
#include <string.h>

#include "base/error.h"

bool cli_parse(int *argc, char ***argv, const char *operands, const char *summary,
               const GOptionEntry *options) {
    const char *command = (*argv)[0];
    g_autofree char *name = g_strconcat("gpumake ", command, NULL);
    g_set_prgname(name);
    setlocale(LC_CTYPE, "");
    g_autoptr(GOptionContext) context = g_option_context_new(operands);
    g_option_context_set_summary(context, summary);
    if (options)
        g_option_context_add_main_entries(context, options, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, argc, argv, &error)) {
        cli_usage_error(command, "%s", error->message);
        return false;
    }
    // GLib leaves the separator in place when an operand after it starts with a dash.
    for (int i = 1; i < *argc; i++) {
        if (strcmp((*argv)[i], "--") == 0) {
            memmove(*argv + i, *argv + i + 1, (*argc - i) * sizeof(char *));
            --*argc;
            break;
        }
    }
    return true;
}

int cli_usage_error(const char *command, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    complain("%s (see 'gpumake %s --help')", message, command);
    return EXIT_USAGE;
}

int cli_failure(const GError *error) {
    complain("%s", error->message);
    return EXIT_FAILED;
}

bool cli_platform(const char *command, const char *text, Platform *platform) {
    g_autoptr(GError) error = NULL;
    if (!platform_parse(text, platform, &error))
        cli_usage_error(command, "%s", error->message);
    return !error;
}
