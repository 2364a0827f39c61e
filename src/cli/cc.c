#include <stdio.h>

#include "cli/cli.h"
#include "cli/commands.h"
#include "driver/driver.h"

static const char help[] =
    "Usage:\n"
    "  gpumake cc [OPTION...] FILE...      (also gpumake-cc)\n\n"
    "Compiles and links like gcc. .cu and .hip files go to the GPU compiler, and other sources to\n"
    "the host compiler. It takes gcc's options, nvcc's, and these:\n\n"
    "  --offload-arch=LIST  sm_90, gfx90a, native...; this also picks the vendor\n"
    "  -fgpu-rdc            separate device code; the device link happens by itself\n"
    "  -x cuda|hip          the language of the files that follow\n"
    "  --cuda-path=DIR      the CUDA install to use\n"
    "  --rocm-path=DIR      the ROCm install to use\n"
    "  -ccbin COMPILER      the host compiler\n"
    "  -cudart shared|none  how to link CUDA's runtime, which is otherwise static\n"
    "  -lib                 make a static library\n"
    "  -###                 print the commands and run none\n";

int cmd_cc(int argc, char **argv) {
    const char *const *words = (const char *const *)argv + 1;
    if (argc == 2 && g_strv_contains(words, "--help")) {
        fputs(help, stdout);
        return EXIT_DONE;
    }
    g_autoptr(GError) error = NULL;
    int status = driver_run(words, &error);
    // Build systems know a compiler by the start of this answer, so that is the host compiler's.
    if (status == 0 && g_strv_contains(words, "--version"))
        puts("Run by gpumake cc " GPUMAKE_VERSION);
    return error ? cli_failure(error) : status;
}
