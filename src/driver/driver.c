#include "driver/driver.h"

#include "base/error.h"
#include "driver/compile.h"
#include "driver/device_link.h"
#include "driver/link.h"

// When only the host compiler is at work, it compiles and links in one command, which gives its
// own names to coverage notes and the like. That command can have but one -std.
static bool needs_objects(const Command *command) {
    const char *standard = command_value(command, ROLE_STANDARD);
    bool needed = command->last[ROLE_DEPENDENCIES] || command->last[ROLE_ARCHIVE] ||
                  command->last[ROLE_DEVICE_LINK];
    FOR_EACH_ARGUMENT (argument, command)
        needed |= is_gpu_source(argument) ||
                  (is_source(argument) && standard_given(command, argument) != standard);
    return needed;
}

static bool plan_compiles(Context *context, GPtrArray *jobs, GError **error) {
    const Command *command = context->command;
    bool links = command_links(command);
    if (links && !needs_objects(command))
        return true;
    FOR_EACH_ARGUMENT (input, command) {
        if (links ? !is_source(input) : input->option->role != ROLE_INPUT)
            continue;
        g_autofree char *base = g_path_get_basename(input->value);
        g_autofree char *name = g_strconcat(base, ".o", NULL);
        if (links && !(input->object = workspace_file(&context->workspace, command, name, error)))
            return false;
        Strings *words = compile_command(context, input, error);
        if (!words)
            return false;
        jobs_add(jobs, words, is_gpu_source(input));
    }
    return links || jobs->len < 2 || !command->last[ROLE_OUTPUT] ||
           fail(error, "-o names one file, and there are %u sources to compile", jobs->len);
}

// With no input, the command is a question for the host compiler, such as -dumpversion.
static bool reaches_linker(const Command *command) {
    return command_links(command) || !command->last[ROLE_INPUT];
}

int driver_run(const char *const *words, GError **error) {
    g_auto(Context) context = {command_parse(words, error)};
    if (!context.command)
        return 1;
    Platform linked = PLATFORM_ANY;
    g_autoptr(GPtrArray) inputs =
        command_links(context.command) ? gpu_inputs_find(context.command) : NULL;
    g_autoptr(GPtrArray) jobs = jobs_new();
    if ((inputs && !gpu_inputs_platform(inputs, &linked, error)) ||
        !context_prepare(&context, linked, error) || !plan_compiles(&context, jobs, error))
        return 1;
    int status = jobs_run(jobs, context.command);
    return status || !reaches_linker(context.command) ? status : link_run(&context, error);
}
