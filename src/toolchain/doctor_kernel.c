// The last check: a real kernel, through `gpumake cc`, with no cache.
#include <string.h>

#include "base/files.h"
#include "base/process.h"
#include "base/quoting.h"
#include "toolchain/arch.h"
#include "toolchain/doctor.h"
#include "toolchain/report.h"

enum { BUILD_TIMEOUT_MS = 120000, RUN_TIMEOUT_MS = 30000 };

static const char source[] =
    "#include <stdio.h>\n"
    "#ifdef __HIP__\n"
    "#define API(name) hip##name\n"
    "#else\n"
    "#define API(name) cuda##name\n"
    "#endif\n"
    "#define CHECK(call) \\\n"
    "    if (API(Error_t) e = call) \\\n"
    "        return fprintf(stderr, \"error %d: %s\\n\", e, API(GetErrorString)(e)), 1\n"
    "__global__ void answer(int *out) { *out = 42; }\n"
    "int main() {\n"
    "    int *device, host = 0;\n"
    "    CHECK(API(Malloc)((void **)&device, sizeof host));\n"
    "    answer<<<1, 1>>>(device);\n"
    "    CHECK(API(GetLastError)());\n"
    "    CHECK(API(Memcpy)(&host, device, sizeof host, API(MemcpyDeviceToHost)));\n"
    "    return host != 42 && fprintf(stderr, \"error: the kernel gave %d, not 42\\n\", host);\n"
    "}\n";

static const char *present_arch(const Examination *exam) {
    for (guint i = 0; i < exam->gpus->list->len; i++) {
        const Gpu *gpu = exam->gpus->list->pdata[i];
        if (gpu->platform == exam->toolchain->platform && gpu->arch)
            return gpu->arch;
    }
    return NULL;
}

static const char *any_arch(const Toolchain *toolchain) {
    static const char *const choices[][4] = {[PLATFORM_CUDA] = {"sm_90", "sm_75", "sm_60"},
                                             [PLATFORM_HIP] = {"gfx90a", "gfx1100", "gfx900"}};
    const char *const *archs = choices[toolchain->platform];
    while (archs[1] && !arch_check(toolchain, *archs, NULL, NULL))
        archs++;
    return *archs;
}

// The first line that tells of an error, else the first line.
static char *gist(const ProcessResult *result) {
    const char *text = result->err->str, *line = strstr(text, "error");
    while (line && line > text && line[-1] != '\n')
        line--;
    line = line ? line : text;
    if (result->timed_out || !*line)
        return result->timed_out ? g_strdup("it did not end in time")
                                 : g_strdup_printf("status %d", result->status);
    return g_strndup(line, strcspn(line, "\n"));
}

static bool attempt(Examination *exam, const char *verb, const char *const *argv, int timeout_ms) {
    g_auto(GStrv) env = g_environ_setenv(g_get_environ(), "GPUMAKE_DISABLE", "1", TRUE);
    g_auto(ProcessResult) result = {0};
    g_autoptr(GError) error = NULL;
    if (process_capture(argv, (const char *const *)env, timeout_ms, &result, &error) &&
        !result.status)
        return true;
    g_autofree char *why = error ? g_strdup(error->message) : gist(&result);
    doctor_note(exam, SEVERITY_ERROR, "test-kernel", shell_join(argv),
                "the test kernel did not %s: %s (the command shows it in full)", verb, why);
    return false;
}

json_t *doctor_try_kernel(Examination *exam) {
    const Toolchain *toolchain = exam->toolchain;
    json_t *outcome = json_pack("{sn sn sn}", "arch", "built", "ran");
    if (!toolchain || !toolchain->compiler)
        return outcome;
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = g_dir_make_tmp("gpumake-doctor-XXXXXX", &error);
    g_autofree char *file = g_build_filename(folder, "kernel.cu", NULL);
    g_autofree char *program = g_build_filename(folder, "kernel", NULL);
    if (!folder || !file_update(file, source, strlen(source), &error)) {
        doctor_note(exam, SEVERITY_ERROR, "test-kernel", g_strdup("export TMPDIR=\"$HOME\""), "%s",
                    error->message);
        return outcome;
    }
    const char *present = present_arch(exam), *arch = present ? present : any_arch(toolchain);
    const char *root_option = toolchain->platform == PLATFORM_CUDA ? "--cuda-path" : "--rocm-path";
    bool good = attempt(exam, "build",
                        VECTOR(own_program_path(), "cc", root_option, toolchain->root,
                               "--offload-arch", arch, file, "-o", program),
                        BUILD_TIMEOUT_MS);
    json_object_set_new(outcome, "arch", json_text(arch));
    json_object_set_new(outcome, "built", json_boolean(good));
    if (good && present) {
        good = attempt(exam, "run", VECTOR(program), RUN_TIMEOUT_MS);
        json_object_set_new(outcome, "ran", json_boolean(good));
    }
    if (good) // otherwise the command in the report needs them
        file_remove_tree(folder);
    return outcome;
}
