// What the flags of a `clang -cc1` command mean for rearranging it.
#include "plan/hip_builder.h"

#define LITERAL (CLANG_UNSPLIT | CLANG_COLD | CLANG_OWN_ID | CLANG_WHOLE)

// The first row with a pattern that matches decides. A flag in no row has CLANG_UNSPLIT, because
// the code generator takes some of its settings from the language's, which bitcode does not have.
static const struct {
    ClangTraits traits;
    const char *const *patterns;
} flags[] = {
    // They write other files, name the output in it, or report on the run itself.
    {CLANG_REFUSED, VECTOR("@*", "-v", "-H", "--show-includes", "-save-temps*", "-split-dwarf-*",
                           "-coverage-*-file*", "-ftest-coverage", "-ftime-*", "-opt-record-*",
                           "-stack-usage-file", "-serialize-diagnostic*", "-stats-file*",
                           "-header-include-file", "-diagnostic-log-file", "-fmodules",
                           "-fmodule-*", "-load", "-fpass-plugin*", "-gcodeview", "-emit-pch")},
    {LITERAL, VECTOR("-S", "-emit-llvm*", "-fsanitize*", "-fembed-*", "-ffat-lto-*", "-fprofile-*",
                     "-fcoverage-mapping", "-mcmodel*")},
    {CLANG_OWN_ID, VECTOR("-fgpu-rdc")},
    // Debug information has a checksum of the source.
    {CLANG_UNSPLIT | CLANG_COLD,
     VECTOR("-debug-info-kind=*", "-R*", "-include-pch", "-ivfsoverlay")},
    // Some give the source's real path, or lines as they are in the file.
    {CLANG_COLD, VECTOR("-fdiagnostics-*", "-fno-diagnostics-*")},
    {CLANG_OWN_NAME, VECTOR("-fopenmp")},
    {CLANG_OWN_NAME | CLANG_UNSPLIT,
     VECTOR("-fopenmp*", "-funique-internal-*", "-fxray-*", "-fpseudo-probe-*", "-fmemory-prof*",
            "--warning-suppression-mappings*")},
    {CLANG_UNSPLIT, VECTOR("-W*frame-larger-than*")},
    // The preprocessor, the language and messages.
    {0, VECTOR("-[DUIWw]*", "-i*", "-M[TP]", "-dependency-file", "-sys-header-deps",
               "-resource-dir", "-std=*", "-pedantic*", "-x", "-f*-diagnostics",
               "-fmessage-length*", "-ferror-limit", "-f*-prefix-map=*", "-f*-compilation-dir=*",
               "-fdeprecated-macro", "-fgnuc-version=*", "-fskip-odr-check-in-gmf", "-f*rtti",
               "-f*exceptions", "-fvisibility*", "-ftemplate-*", "-fconstexpr-*", "-pthread",
               "-source-date-epoch", "-fhip-new-launch-api", "-fcuda-*", "-cuid=*", "-fgpu-*",
               "-fno-implicit-modules", "-f*semantic-interposition", "-mcode-object-version=*")},
    // Code generation that does not depend on the language.
    {0, VECTOR("-cc1", "-o", "-emit-obj", "-O[0123sz]", "-*triple", "-target-*", "-tune-cpu",
               "-*mrelax-*", "-disable-free", "-clear-ast-before-backend", "-disable-llvm-verifier",
               "-discard-value-names", "-main-file-name", "-mrelocation-model", "-pic-*",
               "-mframe-pointer=*", "-fmath-errno", "-fno-rounding-math", "-ffp-contract=o*",
               "-mconstructor-aliases", "-funwind-tables=*", "-debugger-tuning=*", "-faddrsig",
               "-vectorize-*", "-f*-sections", "-stack-protector*", "-f*strict-aliasing",
               "-relaxed-aliasing", "-dumpdir", "-mllvm", "-amdgpu-*", "-treat-scalable-*")},
};

// The commands for each architecture and for the host have most of their flags in common.
static ClangTraits traits_of(const char *word) {
    static GHashTable *known;
    if (!known)
        known = g_hash_table_new(g_str_hash, g_str_equal);
    void *traits;
    if (!g_hash_table_lookup_extended(known, word, NULL, &traits)) {
        size_t row = 0;
        while (row < G_N_ELEMENTS(flags) && !fits_any(flags[row].patterns, word))
            row++;
        traits = GUINT_TO_POINTER(row < G_N_ELEMENTS(flags) ? flags[row].traits : CLANG_UNSPLIT);
        g_hash_table_insert(known, g_strdup(word), traits);
    }
    return GPOINTER_TO_UINT(traits);
}

ClangTraits clang_traits(const Strings *argv, const char **refused) {
    ClangTraits traits = 0;
    for (guint i = 1; i < argv->len && !(traits & CLANG_REFUSED); i++) {
        *refused = strings_at(argv, i);
        // Half of a command is include folders, and every hit comes through here.
        if (strspn(*refused, "-@") && !g_str_has_prefix(*refused, "-internal-"))
            traits |= traits_of(*refused);
    }
    return traits;
}
