// Host compiler flags that limit how its step may be rearranged.
#include "plan/nvcc_builder.h"

// The first row whose text starts a word decides.
static const struct {
    const char *start;
    HostTraits traits;
} flags[] = {
    {"-g0", 0},
    {"-gsplit-dwarf", HOST_LITERAL},
    {"-g", HOST_DEBUG | HOST_LINES},
    {"--debug", HOST_DEBUG | HOST_LINES},
    {"-fsanitize-coverage", HOST_LITERAL},
    {"-fsanitize", HOST_LINES},
    {"-fcontracts", HOST_LINES},
    {"-fopenacc", HOST_LINES},
    {"-pedantic", HOST_MARKERS | HOST_FATBIN},
    {"--pedantic", HOST_MARKERS | HOST_FATBIN},
    {"-Wpedantic", HOST_MARKERS | HOST_FATBIN},
    {"-Weverything", HOST_MARKERS | HOST_FATBIN},
    {"-Wc++98-compat-pedantic", HOST_FATBIN},
    {"-Wlong-long", HOST_FATBIN},
    {"-Woverlength-strings", HOST_FATBIN},
    {"-Wreserved-identifier", HOST_FATBIN},
    {"-Wzero-as-null-pointer-constant", HOST_FATBIN},
    {"--coverage", HOST_LITERAL},
    {"-coverage", HOST_LITERAL},
    {"-fauto-profile", HOST_LITERAL},
    {"-fbranch-probabilities", HOST_LITERAL},
    {"-fcallgraph-info", HOST_LITERAL},
    {"-fcompare-debug", HOST_LITERAL},
    {"-fcoverage-mapping", HOST_LITERAL},
    {"-fcs-profile", HOST_LITERAL},
    {"-fdiagnostics-format", HOST_LITERAL},
    {"-fdump-", HOST_LITERAL},
    {"-fembed-bitcode", HOST_LITERAL},
    {"-flto", HOST_LITERAL},
    {"-fopt-info", HOST_LITERAL},
    {"-fplugin", HOST_LITERAL},
    {"-fprofile", HOST_LITERAL},
    {"-frecord-", HOST_LITERAL},
    {"-fsave-optimization-record", HOST_LITERAL},
    {"-fstack-usage", HOST_LITERAL},
    {"-fsyntax-only", HOST_LITERAL},
    {"-ftest-coverage", HOST_LITERAL},
    {"-ftime-", HOST_LITERAL},
    {"-M", HOST_LITERAL},
    {"-S", HOST_LITERAL},
    {"-save-temps", HOST_LITERAL},
    {"--save-temps", HOST_LITERAL},
    {"-specs", HOST_LITERAL},
    {"--specs", HOST_LITERAL},
    {"--config", HOST_LITERAL},
    {"-Wa,-a", HOST_LITERAL},
    {"-Wa,-g", HOST_LITERAL},
    {"-Wa,--g", HOST_LITERAL},
    {"-Wp,-M", HOST_LITERAL},
    {"-Xassembler", HOST_LITERAL},
    {"-Xclang", HOST_LITERAL},
    {"@", HOST_LITERAL},
};

static bool has_start(const char *word, const char *start) {
    static const char as_error[] = "-Werror=";
    if (g_str_has_prefix(word, as_error) && g_str_has_prefix(start, "-W"))
        return g_str_has_prefix(word + strlen(as_error), start + strlen("-W"));
    return g_str_has_prefix(word, start);
}

HostTraits host_traits(const Strings *argv) {
    HostTraits traits = 0;
    for (guint i = 1; i < argv->len; i++) {
        size_t row = 0;
        while (row < G_N_ELEMENTS(flags) && !has_start(strings_at(argv, i), flags[row].start))
            row++;
        traits |= row < G_N_ELEMENTS(flags) ? flags[row].traits : 0;
    }
    return traits;
}
