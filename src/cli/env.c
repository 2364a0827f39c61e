#include <stdio.h>

#include "cli/cli.h"
#include "cli/commands.h"
#include "toolchain/arch.h"
#include "toolchain/environment.h"

static int print_environment(Platform platform, const char *root, const char *arch_list,
                             const char *format) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Strings) archs = arch_list ? archs_parse(arch_list, &platform, &error) : NULL;
    g_autoptr(Toolchain) toolchain = error ? NULL : toolchain_resolve(platform, root, &error);
    if (!toolchain)
        return cli_failure(error);
    for (guint i = 0; archs && i < archs->len; i++)
        if (!arch_check(toolchain, strings_at(archs, i), NULL, &error))
            return cli_failure(error);
    if (!archs && !(archs = archs_default(&toolchain->platform, &error)))
        return cli_failure(error);
    g_autofree char *text = environment_text(toolchain, archs, format);
    fputs(text, stdout);
    toolchain_print_warnings(toolchain);
    return EXIT_DONE;
}

int cmd_env(int argc, char **argv) {
    g_autofree char *platform_text = NULL, *root = NULL, *format = NULL, *archs = NULL;
    const GOptionEntry entries[] = {
        {"format", 0, 0, G_OPTION_ARG_STRING, &format, "What to write", "sh|fish|cmake|spack"},
        {"arch", 0, 0, G_OPTION_ARG_STRING, &archs, "The architectures, if not this machine's",
         "LIST"},
        CLI_TOOLCHAIN_OPTIONS(platform_text, root),
        {NULL},
    };
    Platform platform;
    if (!cli_parse(&argc, &argv, "",
                   "Prints the settings that point other tools at the toolchain:\n"
                   "  eval \"$(gpumake env)\"",
                   entries) ||
        !cli_platform("env", platform_text, &platform))
        return EXIT_USAGE;
    if (argc > 1)
        return cli_usage_error("env", "unexpected '%s'", argv[1]);
    if (format && !environment_has_format(format))
        return cli_usage_error("env", "the format is sh, fish, cmake or spack, not '%s'", format);
    return print_environment(platform, root, archs, format ? format : "sh");
}
