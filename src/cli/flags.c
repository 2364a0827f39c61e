#include "cli/cli.h"
#include "cli/commands.h"
#include "toolchain/arch.h"
#include "toolchain/report.h"
#include "toolchain/requirement.h"

// A version of one vendor's library says nothing about its counterpart, so only the name is kept.
static const Component *require(Toolchain *toolchain, const char *text, GError **error) {
    const CatalogEntry *entry = requirement_parse(text, error);
    if (!entry)
        return NULL;
    const char *name = component_name_for(entry->name, toolchain->platform);
    bool is_counterpart = name && entry->platform != toolchain->platform;
    if (!requirement_check(toolchain, is_counterpart ? name : text, error))
        return NULL;
    return component_find(toolchain, name);
}

static Strings *cc_words(const Toolchain *toolchain, const Strings *archs) {
    Strings *words = strings_new();
    strings_addf(words, toolchain->platform == PLATFORM_CUDA ? "--cuda-path=%s" : "--rocm-path=%s",
                 toolchain->root);
    for (guint i = 0; i < archs->len; i++)
        strings_addf(words, "--offload-arch=%s", strings_at(archs, i));
    return words;
}

static bool print_flags(Platform platform, const char *root, const char *arch_list,
                        char **requirements, GError **error) {
    g_autoptr(Strings) archs =
        arch_list ? archs_parse(arch_list, &platform, error) : archs_default(&platform, error);
    g_autoptr(Toolchain) toolchain = archs ? toolchain_resolve(platform, root, error) : NULL;
    if (!toolchain)
        return false;
    g_autoptr(Strings) cc = cc_words(toolchain, archs);
    g_autoptr(Strings) cflags = strings_new();
    g_autoptr(Strings) libs = strings_new();
    component_add_cflags(
        toolchain, component_find(toolchain, component_name_for("cudart", toolchain->platform)),
        cflags);
    for (; *requirements; requirements++) {
        const Component *component = require(toolchain, *requirements, error);
        if (!component)
            return false;
        component_add_cflags(toolchain, component, cflags);
        component_add_libs(toolchain, component, libs);
    }
    json_auto_t *report =
        json_pack("{ss so so so so so}", "platform", platform_name(toolchain->platform), "root",
                  json_text(toolchain->root), "version", json_text(toolchain->version), "cc",
                  report_texts(cc), "cflags", report_texts(cflags), "libs", report_texts(libs));
    report_print_json(report);
    toolchain_print_warnings(toolchain);
    return true;
}

int cmd_flags(int argc, char **argv) {
    g_autofree char *platform_text = NULL, *root = NULL, *archs = NULL;
    const GOptionEntry entries[] = {
        {"arch", 0, 0, G_OPTION_ARG_STRING, &archs, "The architectures, which also pick the vendor",
         "LIST"},
        CLI_TOOLCHAIN_OPTIONS(platform_text, root),
        {NULL},
    };
    Platform platform;
    if (!cli_parse(&argc, &argv, "[NAME[>=VERSION]...]",
                   "Prints, as JSON, the options that tie 'gpumake cc' to one toolchain, and the\n"
                   "flags of the named components. The other vendor's name, such as cufft for\n"
                   "AMD, means its counterpart.",
                   entries) ||
        !cli_platform("flags", platform_text, &platform))
        return EXIT_USAGE;
    g_autoptr(GError) error = NULL;
    return print_flags(platform, root, archs, argv + 1, &error) ? EXIT_DONE : cli_failure(error);
}
