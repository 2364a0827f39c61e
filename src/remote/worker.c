#include "remote/worker.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/paths.h"
#include "base/settings.h"
#include "base/staged.h"
#include "cache/folder.h"
#include "exec/observe.h"
#include "remote/bundle.h"
#include "remote/loan.h"
#include "toolchain/toolchain.h"

// Where a tool is, seen from a folder on PATH or from a compiler's.
static const char *const tool_folders[] = {".", "../nvvm/bin", "../llvm/bin", NULL};

// distccd's user seldom has a home, and without a memo each step would hash its tool anew.
static void choose_cache(void) {
    g_autofree char *folder = g_strdup_printf("%s/" WORKER_NAME "-%u", g_get_tmp_dir(), geteuid());
    if (!setting("GPUMAKE_CACHE_DIR") && private_folder(folder, NULL))
        g_setenv("GPUMAKE_CACHE_DIR", folder, TRUE);
}

static char *tool_near(const char *folder, const Bundle *bundle) {
    for (const char *const *below = tool_folders; *below; below++) {
        g_autofree char *path = g_build_filename(folder, *below, bundle->argv[0], NULL);
        g_autofree char *identity = tool_identity(path);
        if (g_strcmp0(identity, bundle->identity) == 0)
            return path_real(path);
    }
    return NULL;
}

static char *find_tool(const Bundle *bundle, GError **error) {
    char *tool = NULL;
    g_autoptr(Strings) folders = search_path("PATH");
    for (guint i = 0; i < folders->len && !tool; i++)
        tool = tool_near(strings_at(folders, i), bundle);
    g_autoptr(GPtrArray) installs = tool ? NULL : toolchain_list(PLATFORM_ANY);
    for (guint i = 0; !tool && i < installs->len; i++) {
        const char *compiler = ((Toolchain *)installs->pdata[i])->compiler;
        g_autofree char *folder = compiler ? g_path_get_dirname(compiler) : NULL;
        tool = folder ? tool_near(folder, bundle) : NULL;
    }
    if (!tool)
        fail(error, "this worker lacks the client's %s or C library", bundle->argv[0]);
    return tool;
}

static bool unpack_inputs(Entry *entry, const Bundle *bundle, const Job *job, GError **error) {
    guint count = g_strv_length(bundle->inputs);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)staged_free);
    g_autofree int *fds = g_new(int, count);
    for (guint i = 0; i < count; i++) {
        g_autofree char *path = job_path(job, bundle->inputs[i]);
        Staged *file = staged_new(path, 0600);
        if (!file)
            return fail_errno(error, "cannot write an input");
        g_ptr_array_add(files, file);
        fds[i] = file->fd;
    }
    if (!entry_extract(entry, fds, NULL, count))
        return fail(error, "the job is damaged, or the disk is full");
    for (guint i = 0; i < count; i++)
        if (!staged_commit(files->pdata[i]))
            return fail_errno(error, "cannot write an input");
    return true;
}

static bool run_tool(Job *job, const Bundle *bundle, const char *const *argv, GError **error) {
    if (!job_open_channel(job, error))
        return false;
    job->channel->pid = bundle->pid;
    job->channel->terminal = bundle->terminal;
    g_strlcpy(job->channel->cwd, bundle->cwd, PATH_MAX);
    g_strlcpy(job->channel->claimed_cwd, bundle->real_cwd, PATH_MAX);
    if (!job_start(job, argv, bundle->env, error))
        return false;
    job_wait(job);
    return true;
}

static Observation observe(const Job *job, const Bundle *bundle, const FactContext *context) {
    Tool tool = {bundle->argv[0], .ignores_clock = bundle->ignores_clock};
    g_autoptr(Plan) plan = plan_new();
    Step *step = plan_add_step(plan, step_new(&tool, tool.name, (const char **)bundle->argv));
    for (char **path = bundle->outputs; *path; path++)
        step_add_output(step, plan_add_artifact(plan, *path), *path);
    for (char **path = bundle->unread; *path; path++)
        step_add_output(step, plan_add_artifact(plan, *path), *path);
    return observe_job(job, step, context, NULL);
}

static bool answer(int fd, const Job *job, const Bundle *bundle, const char *program,
                   GError **error) {
    g_autofree char *cwd = getcwd(NULL, 0);
    g_auto(Places) places = tool_places(program, cwd);
    FactContext own = {bundle->env}, told = {bundle->env, .places = &places};
    g_auto(Observation) seen = observe(job, bundle, &own);
    if (job->status != 0 || !seen.facts || seen.unseen)
        return true;
    g_autoptr(GBytes) facts = facts_move(seen.facts, &own, &told);
    return !facts ||
           bundle_write(fd, answer_key(), &(EntryHead){facts, seen.out, seen.err}, job,
                        bundle->outputs) ||
           fail_errno(error, "cannot write the answer");
}

static bool serve(int in, int out, GError **error) {
    Digest key = bundle_key();
    g_autoptr(Entry) entry = entry_open(in, &key);
    if (!entry)
        return fail(error, "this is no job from gpumake " GPUMAKE_VERSION);
    g_auto(Bundle) bundle = bundle_unpack(entry_head(entry)->out);
    g_autofree char *program = bundle_check(&bundle, error) ? find_tool(&bundle, error) : NULL;
    g_autoptr(Workspace) workspace = program ? workspace_new(error) : NULL;
    g_autoptr(Job) job = workspace ? job_new(workspace, error) : NULL;
    if (!job || !unpack_inputs(entry, &bundle, job, error) ||
        !loan_lay_out(bundle.loan, job->folder, error))
        return false;
    if (chdir(job->folder) != 0)
        return fail_errno(error, "cannot enter %s", job->folder);
    g_autoptr(Strings) argv = strings_from(VECTOR(program));
    strings_add_all(argv, (const char **)bundle.argv + 1);
    return run_tool(job, &bundle, strings_vector(argv), error) &&
           answer(out, job, &bundle, program, error);
}

int worker_main(int argc, char **argv) {
    if (argc != 5 || strcmp(argv[1], "-c") != 0 || strcmp(argv[3], "-o") != 0) {
        complain(WORKER_NAME " is for distccd to run, as " WORKER_NAME " -c JOB -o ANSWER");
        return 2;
    }
    choose_cache();
    jobs_begin();
    g_autoptr(GError) error = NULL;
    int in = open(argv[2], O_RDONLY | O_CLOEXEC);
    int out = in < 0 ? -1 : open(argv[4], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (out < 0 ? fail_errno(&error, "cannot open %s", argv[in < 0 ? 2 : 4])
                : serve(in, out, &error))
        return 0;
    complain("%s", error->message);
    return 1;
}
