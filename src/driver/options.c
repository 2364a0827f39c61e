#include "driver/options.h"

#include <string.h>

enum {
    COMPILES = TO_HOST | TO_XCOMPILER | TO_CLANG,
    EVERYWHERE = COMPILES | TO_LINK,
    ALL_COMPILERS = TO_HOST | TO_NVCC | TO_CLANG,
    HOST_CODE = TO_HOST | TO_LINK | TO_XCOMPILER | TO_CLANG_HOST,
    NVCC_AND_LINK = TO_NVCC | TO_DEVICE_LINK,
    CLANG_AND_LINK = TO_CLANG | TO_DEVICE_LINK,
};

#define PRECISE_DIVISION "-fhip-fp32-correctly-rounded-divide-sqrt"

// clang-format off
const Option cc_options[] = {
    // What to make, and for which GPU.
    {"-o --output-file", VALUE, 0, ROLE_OUTPUT},
    {"-x --x", VALUE, 0, ROLE_LANGUAGE},
    {"-c --compile -dw --device-w", FLAG, 0, ROLE_COMPILE},
    {"-dc --device-c", FLAG, 0, ROLE_COMPILE_RDC},
    {"-E --preprocess", FLAG, ALL_COMPILERS, ROLE_TEXT},
    {"-S", FLAG, TO_HOST | TO_CLANG, ROLE_TEXT},
    {"-fsyntax-only", FLAG, TO_HOST | TO_CLANG, ROLE_SYNTAX},
    {"-ptx --ptx", FLAG, TO_NVCC, ROLE_DEVICE_OUTPUT},
    {"-cubin --cubin", FLAG, TO_NVCC, ROLE_DEVICE_OUTPUT},
    {"-fatbin --fatbin", FLAG, TO_NVCC, ROLE_DEVICE_OUTPUT},
    {"-optix-ir --optix-ir", FLAG, TO_NVCC, ROLE_DEVICE_OUTPUT},
    {"-ltoir --ltoir", FLAG, TO_NVCC, ROLE_DEVICE_OUTPUT},
    {"-cuda --cuda", FLAG, TO_NVCC, ROLE_DEVICE_OUTPUT},
    {"-dlink --device-link", FLAG, 0, ROLE_DEVICE_LINK},
    {"-lib --lib --emit-static-lib", FLAG, 0, ROLE_ARCHIVE},
    {"-link --link --hip-link -forward-unknown-to-host-compiler -forward-unknown-to-host-linker "
     "--forward-unknown-to-host-compiler --forward-unknown-to-host-linker -forward-unknown-opts "
     "--forward-unknown-opts", FLAG, 0},
    {"--offload-arch --cuda-gpu-arch --amdgpu-target", EQUALS, 0, ROLE_ARCH},
    {"-arch --gpu-architecture", EQUALS, NVCC_AND_LINK, ROLE_NVCC_ARCH},
    {"-code --gpu-code", EQUALS, NVCC_AND_LINK, ROLE_NVCC_ARCH},
    {"-gencode --generate-code", EQUALS, NVCC_AND_LINK, ROLE_NVCC_ARCH},
    {"-fgpu-rdc -fcuda-rdc", FLAG, 0, ROLE_RDC},
    {"-fno-gpu-rdc", FLAG, 0, ROLE_RDC},
    {"-rdc --relocatable-device-code", EQUALS, 0, ROLE_RDC},
    {"-nodlink --no-device-link", FLAG, 0, ROLE_NO_DEVICE_LINK},
    {"-ccbin --compiler-bindir", EQUALS, 0, ROLE_HOST_COMPILER},
    {"--cuda-path", EQUALS, 0, ROLE_CUDA_ROOT},
    {"--rocm-path", EQUALS, 0, ROLE_ROCM_ROOT},
    {"-cudart --cudart", EQUALS, 0, ROLE_CUDART},
    {"-### -dryrun --dryrun", FLAG, 0, ROLE_DRY_RUN},
    {"-v --verbose", FLAG, TO_HOST | TO_LINK, ROLE_VERBOSE},
    {"-Xcompiler --compiler-options", EQUALS, 0, ROLE_COMPILER_LIST},
    {"-optf --options-file", EQUALS, 0, ROLE_OPTIONS_FILE},

    // The preprocessor.
    {"-D --define-macro", VALUE, ALL_COMPILERS, ROLE_MACRO},
    {"-U --undefine-macro", VALUE, ALL_COMPILERS, ROLE_MACRO},
    {"-I --include-path", VALUE, ALL_COMPILERS, ROLE_INCLUDE_PATH},
    {"-isystem --system-include", VALUE, ALL_COMPILERS, ROLE_INCLUDE_PATH},
    {"-include --pre-include --include", VALUE, ALL_COMPILERS, ROLE_INCLUDE_PATH},
    {"-iquote", VALUE, COMPILES},
    {"-idirafter", VALUE, COMPILES},
    {"-imacros", VALUE, COMPILES},
    {"-iprefix", VALUE, COMPILES},
    {"-iwithprefix", VALUE, COMPILES},
    {"-iwithprefixbefore", VALUE, COMPILES},
    {"-isysroot", VALUE, COMPILES},
    {"-Xpreprocessor", SEPARATE, COMPILES},
    {"-include-pch", SEPARATE, TO_HOST},
    {"-M --generate-dependencies", FLAG, ALL_COMPILERS, ROLE_ONLY_DEPENDENCIES},
    {"-MM --generate-nonsystem-dependencies", FLAG, ALL_COMPILERS, ROLE_ONLY_DEPENDENCIES},
    {"-MD --generate-dependencies-with-compile", FLAG, ALL_COMPILERS, ROLE_DEPENDENCIES},
    {"-MMD --generate-nonsystem-dependencies-with-compile", FLAG, ALL_COMPILERS, ROLE_DEPENDENCIES},
    {"-MP --generate-dependency-targets", FLAG, ALL_COMPILERS},
    {"-MG", FLAG, TO_HOST | TO_CLANG},
    {"-MF --dependency-output", VALUE, 0, ROLE_DEPENDENCY_FILE},
    {"-MT --dependency-target-name", VALUE, 0, ROLE_DEPENDENCY_TARGET},
    {"-MQ", VALUE, 0, ROLE_DEPENDENCY_TARGET},

    // Code generation and warnings.
    {"-std --std", EQUALS, 0, ROLE_STANDARD},
    {"-O", PREFIX, EVERYWHERE | TO_DEVICE_LINK, ROLE_OPTIMIZE},
    {"-g --debug", PREFIX, EVERYWHERE, ROLE_DEBUG},
    {"-ffast-math -fno-fast-math -funsafe-math- -ffinite-math-only -fassociative-math "
     "-freciprocal-math -fno-signed-zeros -ffp-contract=", PREFIX, EVERYWHERE, ROLE_ARITHMETIC},
    {"-pg --profile", FLAG, TO_HOST | TO_LINK | TO_NVCC | TO_CLANG_HOST},
    {"-w --disable-warnings", FLAG, ALL_COMPILERS | TO_LINK},
    {"-Wno-deprecated-declarations --Wno-deprecated-declarations", FLAG, ALL_COMPILERS},
    {"-ftemplate-depth --ftemplate-depth", EQUALS, ALL_COMPILERS},
    {"-ftemplate-backtrace-limit --ftemplate-backtrace-limit", EQUALS, ALL_COMPILERS},
    {"-m64 --m64", FLAG, ALL_COMPILERS | TO_LINK},
    {"--param", SEPARATE, TO_HOST | TO_LINK | TO_XCOMPILER},
    {"--sysroot", EQUALS, EVERYWHERE},
    {"-B", VALUE, EVERYWHERE},
    {"-target", SEPARATE, EVERYWHERE},
    {"-Xassembler", SEPARATE, HOST_CODE},
    {"-Xclang", SEPARATE, TO_HOST | TO_CLANG},
    {"-dumpbase", SEPARATE, TO_HOST},
    {"-dumpdir", SEPARATE, TO_HOST},
    {"-fcf-protection -fsanitize -fno-sanitize -fstack-protector -fstack-clash-protection "
     "-fprofile- -ftest-coverage --coverage -Wa,", PREFIX, HOST_CODE},
    // These fault the code that nvcc generates, such as its line directives.
    {"-pedantic -Wpedantic -Werror=pedantic", PREFIX, TO_HOST | TO_CLANG},
    // Link-time optimization would merge the embedded GPU code of two nvcc objects under one name,
    // and clang's form of it is not the host compiler's.
    {"-flto -ffat-lto-objects -fno-fat-lto-objects -fuse-linker-plugin", PREFIX, TO_HOST | TO_LINK},
    // gcc's own, which clang refuses.
    {"-fno-gnu-unique -fconcepts -fmodules-ts -fdeps- -fmodule-mapper -fvar-tracking -fipa- "
     "-fno-ipa- -fno-var-tracking -fanalyzer -specs= -mno-direct-extern-access", PREFIX,
     TO_HOST | TO_LINK | TO_XCOMPILER},

    // The link.
    {"-l --library", VALUE, TO_LINK, ROLE_LIBRARY},
    {"-L --library-path", VALUE, TO_LINK, ROLE_LIBRARY_PATH},
    {"-Wl,", PREFIX, TO_LINK, ROLE_LINKER_LIST},
    {"-Xlinker --linker-options", EQUALS, TO_LINK, ROLE_LINKER_WORD},
    {"-shared --shared", FLAG, TO_LINK},
    {"-static -shared-lib -fuse-ld= --ld-path= -rtlib= --rtlib= -unwindlib=", PREFIX, TO_LINK},
    {"-rdynamic", FLAG, TO_LINK}, {"-pie", FLAG, TO_LINK}, {"-no-pie", FLAG, TO_LINK},
    {"-s", FLAG, TO_LINK}, {"-r", FLAG, TO_LINK}, {"-nostdlib", PREFIX, TO_LINK},
    {"-nostartfiles", FLAG, TO_LINK}, {"-nodefaultlibs", FLAG, TO_LINK},
    {"-T", VALUE, TO_LINK}, {"-u", SEPARATE, TO_LINK}, {"-z", SEPARATE, TO_LINK},
    {"-e", SEPARATE, TO_LINK},

    // clang's own for HIP. They are left out for NVIDIA.
    {"-fgpu- -fno-gpu- -fhip- -fno-hip- -fcuda- -fno-cuda- -munsafe-fp-atomics "
     "-mno-unsafe-fp-atomics -mwavefrontsize -mno-wavefrontsize -mcumode -mno-cumode -mamdgpu- "
     "-mprintf-kind= --gpu-max-threads-per-block= -cuid= -fuse-cuid= -Rpass --cuda-device-only "
     "--cuda-host-only --offload-device-only --offload-host-only --gpu-bundle-output "
     "--no-gpu-bundle-output -nogpu", PREFIX, TO_CLANG},
    {"--offload-compress --no-offload-compress -mcode-object-version= --hip-path= "
     "--hip-device-lib --rocm-device-lib-path= --hip-version=", PREFIX, CLANG_AND_LINK},
    {"-mllvm", SEPARATE, CLANG_AND_LINK},
    {"-Xoffload-linker", SEPARATE, CLANG_AND_LINK},
    {"-Xarch_device", SEPARATE, TO_CLANG},
    {"-Xarch_host", SEPARATE, TO_CLANG},

    // nvcc's own. Those with no name in clang are left out for AMD.
    // Not -ffast-math, which also reorders sums and assumes that nothing is infinite or NaN.
    {"-use_fast_math --use_fast_math", FLAG, TO_NVCC, ROLE_NONE,
     "-fgpu-flush-denormals-to-zero -fno-hip-fp32-correctly-rounded-divide-sqrt "
     "-fcuda-approx-transcendentals"},
    {"-ftz --ftz", EQUALS, TO_NVCC, ROLE_NONE, "-fgpu-flush-denormals-to-zero",
     "-fno-gpu-flush-denormals-to-zero"},
    {"-fmad --fmad", EQUALS, TO_NVCC, ROLE_NONE, "", "-Xarch_device -ffp-contract=off"},
    // clang has one flag for both, so only asking for precision is passed on.
    {"-prec-div --prec-div", EQUALS, TO_NVCC, ROLE_NONE, PRECISE_DIVISION, ""},
    {"-prec-sqrt --prec-sqrt", EQUALS, TO_NVCC, ROLE_NONE, PRECISE_DIVISION, ""},
    {"-default-stream --default-stream", EQUALS, TO_NVCC, ROLE_NONE, "-fgpu-default-stream="},
    {"-G --device-debug", FLAG, NVCC_AND_LINK, ROLE_NONE, "-Xarch_device -g"},
    {"-lineinfo --generate-line-info", FLAG, NVCC_AND_LINK},
    {"-dlto --dlink-time-opt -lto --lto", FLAG, NVCC_AND_LINK},
    {"-allow-unsupported-compiler --allow-unsupported-compiler", FLAG, NVCC_AND_LINK},
    {"-Wno-deprecated-gpu-targets --Wno-deprecated-gpu-targets", FLAG, NVCC_AND_LINK},
    {"-res-usage --resource-usage", FLAG, NVCC_AND_LINK},
    {"-no-compress --no-compress", FLAG, NVCC_AND_LINK},
    {"-Xnvlink --nvlink-options", EQUALS, NVCC_AND_LINK},
    {"-Xptxas --ptxas-options", EQUALS, NVCC_AND_LINK},
    {"-Xfatbin --fatbin-options", EQUALS, NVCC_AND_LINK},
    {"-maxrregcount --maxrregcount", EQUALS, NVCC_AND_LINK},
    {"-compress-mode --compress-mode", EQUALS, NVCC_AND_LINK},
    {"-cudadevrt --cudadevrt", EQUALS, NVCC_AND_LINK},
    {"-split-compile --split-compile", EQUALS, NVCC_AND_LINK},
    {"-split-compile-extended --split-compile-extended", EQUALS, NVCC_AND_LINK},
    {"-t --threads", EQUALS, NVCC_AND_LINK},
#define NVCC_FLAG(short_name, long_name) {"-" short_name " --" long_name, FLAG, TO_NVCC}
#define NVCC_VALUE(short_name, long_name) {"-" short_name " --" long_name, EQUALS, TO_NVCC}
#define NVCC_SAME(form, name) {"-" name " --" name, form, TO_NVCC}
    NVCC_SAME(FLAG, "expt-relaxed-constexpr"), NVCC_SAME(FLAG, "extended-lambda"),
    NVCC_SAME(FLAG, "expt-extended-lambda"), NVCC_SAME(FLAG, "extra-device-vectorization"),
    NVCC_SAME(FLAG, "keep"), NVCC_SAME(FLAG, "keep-device-functions"), NVCC_SAME(FLAG, "restrict"),
    NVCC_SAME(FLAG, "gen-opt-lto"), NVCC_SAME(FLAG, "fdevice-syntax-only"),
    NVCC_SAME(FLAG, "Wdefault-stream-launch"), NVCC_SAME(FLAG, "Wmissing-launch-bounds"),
    NVCC_SAME(FLAG, "Wext-lambda-captures-this"), NVCC_SAME(FLAG, "jobserver"),
    NVCC_SAME(EQUALS, "dopt"), NVCC_SAME(EQUALS, "keep-dir"),
    NVCC_SAME(EQUALS, "diag-error"), NVCC_SAME(EQUALS, "diag-suppress"),
    NVCC_SAME(EQUALS, "diag-warn"), NVCC_SAME(EQUALS, "fdevice-time-trace"),
    NVCC_SAME(EQUALS, "static-global-template-stub"), NVCC_SAME(EQUALS, "device-stack-protector"),
    NVCC_SAME(EQUALS, "device-entity-has-hidden-visibility"), NVCC_SAME(EQUALS, "sanitize"),
    NVCC_FLAG("src-in-ptx", "source-in-ptx"), NVCC_FLAG("noeh", "no-exceptions"),
    NVCC_FLAG("nohdinitlist", "no-host-device-initializer-list"),
    NVCC_FLAG("nohdmoveforward", "no-host-device-move-forward"),
    NVCC_FLAG("objtemp", "objdir-as-tempdir"), NVCC_FLAG("ewp", "extensible-whole-program"),
    NVCC_FLAG("err-no", "display-error-number"), NVCC_FLAG("no-err-no", "no-display-error-number"),
    NVCC_FLAG("reloc-ptx", "relocatable-ptx"), NVCC_FLAG("astoolspatch", "compile-as-tools-patch"),
    NVCC_VALUE("Ofc", "Ofast-compile"), NVCC_VALUE("opt-info", "optimization-info"),
    NVCC_VALUE("brief-diag", "brief-diagnostics"), NVCC_VALUE("jtd", "jump-table-density"),
    NVCC_VALUE("ldir", "libdevice-directory"), NVCC_VALUE("target-dir", "target-directory"),
    NVCC_VALUE("Xcudafe", "cudafe-options"), NVCC_VALUE("Xcicc", "cicc-options"),
    {"-save-temps --save-temps", FLAG, ALL_COMPILERS},
    {"-frandom-seed --frandom-seed", EQUALS, COMPILES},
    {"--Werror", EQUALS, TO_NVCC}, {"--Wreorder", FLAG, TO_NVCC}, {"--time", EQUALS, TO_NVCC},
    {"--entries", EQUALS, TO_NVCC},
    {NULL},
};
// clang-format on

static bool matches(const Option *option, const char *word, size_t length, const char **value) {
    const char *rest = word + length;
    OptionForm form = option->form == VALUE && word[1] == '-' ? EQUALS : option->form;
    if (form == PREFIX || (form == VALUE && *rest))
        *value = rest;
    else if (form == EQUALS && *rest == '=')
        *value = rest + 1;
    else if (!*rest)
        *value = NULL;
    else
        return false;
    return true;
}

const Option *option_find(const char *word, const char **value) {
    static const Option unknown = {"", PREFIX, EVERYWHERE};
    const Option *best = &unknown;
    size_t longest = 0;
    *value = word;
    for (const Option *option = cc_options; option->names; option++) {
        for (const char *name = option->names; *name; name += strspn(name, " ")) {
            size_t length = strcspn(name, " ");
            if (length > longest && strncmp(word, name, length) == 0 &&
                matches(option, word, length, value)) {
                best = option;
                longest = length;
            }
            name += length;
        }
    }
    return best;
}
