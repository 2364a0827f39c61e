#include "project/resolve.h"

#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "toolchain/arch.h"
#include "toolchain/host.h"

static bool read_manifest(Project *project, GError **error) {
    const char *path = project_absolute(project, MANIFEST_NAME);
    g_autofree char *here = g_get_current_dir();
    const char *shown = project_own(project, relative_path(path, here), g_free);
    // The current folder's name may go through a link, from which .. leads elsewhere.
    shown = strchr(shown, '/') ? path : shown;
    GPtrArray *nodes = g_ptr_array_new_with_free_func(node_free);
    project_own(project, nodes, (GDestroyNotify)g_ptr_array_unref);
    strings_add(project->watched, path);
    if (!(project->manifest = node_read(shown, nodes, error)) ||
        !manifest_check(project->manifest, error))
        return false;
    const Node *version = node_get(project->manifest, "version");
    project->name = node_get(project->manifest, "project")->text;
    project->version = version ? version->text : NULL;
    return true;
}

static bool choose_toolchain(Project *project, GError **error) {
    char *const *choices = project->folder->choices;
    Platform platform;
    if (!platform_parse(choices[CHOICE_PLATFORM], &platform, error))
        return false;
    // A root says which vendor is meant, whatever GPU is present.
    const char *root = choices[CHOICE_ROOT];
    Toolchain *toolchain = root ? toolchain_resolve(platform, root, error) : NULL;
    project_own(project, toolchain, (GDestroyNotify)toolchain_free);
    if (root && !toolchain)
        return false;
    platform = toolchain ? toolchain->platform : platform;
    g_autoptr(Strings) archs = choices[CHOICE_ARCH]
                                   ? archs_parse(choices[CHOICE_ARCH], &platform, error)
                                   : archs_default(&platform, error);
    if (archs && !toolchain)
        toolchain = project_own(project, toolchain_resolve(platform, NULL, error),
                                (GDestroyNotify)toolchain_free);
    if (!archs || !toolchain || !toolchain_require_compiler(toolchain, error))
        return false;
    if (!archs->len && toolchain->platform == PLATFORM_HIP)
        return fail(
            error,
            "there is no AMD GPU to take the architecture from; name one, as in --arch gfx90a");
    for (guint i = 0; i < archs->len; i++)
        if (!arch_check(toolchain, strings_at(archs, i), NULL, error))
            return false;
    project->toolchain = toolchain;
    strings_add_all(project->archs, strings_vector(archs));
    strings_add_all(project->watched, VECTOR(toolchain->compiler, toolchain->root));
    strings_add_all(project->watched, strings_vector(toolchain->include_dirs));
    return true;
}

static bool choose_host_compiler(Project *project, GError **error) {
    g_autoptr(HostCompiler) host = host_compiler_choose(project->toolchain, NULL, error);
    if (!host)
        return false;
    project->host_compiler = project_text(project, "%s", host->path);
    strings_add(project->watched, host->path);
    return true;
}

bool project_resolve(Project *project, GError **error) {
    bool is_stub = g_strcmp0(project->folder->choices[CHOICE_PLATFORM], "stub") == 0;
    // /usr/local/cuda and /opt/rocm are links that can be turned to another toolkit.
    strings_add_all(project->watched, VECTOR(own_program_path(), "/usr/local/cuda", "/opt/rocm"));
    g_ptr_array_add(project->watched,
                    g_build_filename(g_get_user_config_dir(), "gpumake/settings", NULL));
    if (!read_manifest(project, error) || (!is_stub && !choose_toolchain(project, error)) ||
        !choose_host_compiler(project, error) || !packages_resolve(project, error))
        return false;
    configure_set_variables(project);
    return targets_resolve(project, error);
}
