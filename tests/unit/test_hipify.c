// Seeded fuzzing of the translator. FUZZ_ROUNDS in the environment makes it run longer.
#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/glob.h"
#include "hipify/jobs.h"

static Dictionary *dictionary;

static int rounds(void) {
    const char *asked = g_getenv("FUZZ_ROUNDS");
    return asked ? (int)strtol(asked, NULL, 10) : 20000;
}

// The input gets a block of exactly its size, so that the sanitizers see any read past it.
static GString *translated(const GString *input, const char *path) {
    g_autofree char *exact = memcpy(g_malloc(MAX(input->len, 1)), input->str, input->len);
    g_auto(Translation) result = {0};
    translate(dictionary, &(Source){path}, exact, input->len, &result);
    g_autoptr(GString) diff = g_string_new("");
    diff_append(diff, path, exact, input->len, &result);
    size_t mark = text_of(exact, input->len).begin - exact;
    return g_string_erase(g_steal_pointer(&result.text), (gssize)mark, (gssize)result.added);
}

static GString *soup(GRand *random, const char *const *pieces, int count) {
    GString *text = g_string_new("");
    for (int i = g_rand_int_range(random, 0, 40); i > 0; i--)
        g_string_append(text, pieces[g_rand_int_range(random, 0, count)]);
    return text;
}

static size_t line_ends(const GString *text) {
    size_t count = 0;
    for (size_t i = 0; i < text->len; i++)
        count += text->str[i] == '\n';
    return count;
}

// clang-format off
static const char *const any_pieces[] = {
    "cudaMalloc", "cudaFuncSetCacheConfig(", "__shfl_sync(", "__syncwarp(", "cuCtxCreate(", "umin(",
    "__stcs(", "cub", "::", "thrust", "cuda", "##", "CUDART_CB", "CUDA_VERSION", "__CUDA_ARCH__",
    "asm", "threadIdx.x", "WARP_SIZE", "32", "%", ".deviceOverlap", "namespace", "=", "<<", "<", ">",
    ">>", "(", ")", ",", ";", "{", "]", "\"", "'", "R\"x(", ")x\"", "1'0", "/*", "*/", "//", "/", "\\",
    "\\\n", "\n", "\r\n", "\r", " ", "\t", "#", "\n#include ", "<cuda.h>", "\"cub/a.cuh\"", "\n#if ",
    "\n#define ", "\n#endif", "\n#error ", "__has_include(", "defined", "\xEF\xBB\xBF", "\xE9", "k",
    "__global__", "}", "operator+=(", "float3", "&", "CUresult ", ".major", "__any(", "__VA_ARGS__"};

static const char *const whole_pieces[] = {
    "cudaMalloc ", "cudaFuncSetCacheConfig(k<1, 2>, c); ", "__shfl_sync(m,\n v, cudaSuccess); ",
    "cub::Sum ", "thrust::cuda::par ", "void CUDART_CB f(); ", "k << <1, 2 >> >(); ", "k<<<1, 2>>>(); ",
    "\"cudaFree\" ", "/* cudaFree */", "// cudaFree\n", "1'000 ", "'\"' ", "R\"(\")\" ", "umin(a, b); ",
    "\n#include <cuda.h>\n", "\n#ifdef __CUDA_ARCH__\n", "\n#if __CUDA_ARCH__ > 1\n", "\n#endif\n",
    "\n#define F(x) __stcs(p, \\\n x)\n", "(", ")", "; ", "\n", "__syncwarp(); ", "__global__ "};

static const char *const foreign_pieces[] = {
    "my_cudaMalloc ", "cudaMallocMine ", "\"cudaMalloc\" ", "\"\\\"cudaFree\" ", "'\"' ", "1'000'0 ",
    "/* \" cudaFree\n*/", "/*/ cudaFree */", "// cudaFree \\\n cudaFree\n", "R\"x()\" cudaFree )x\" ",
    "u8R\"(\ncudaFree)\" ", "\351cudaFree ", "$cudaFree ", "cub ", "my::cub::x ", "at::cuda::f ",
    "\n#include \"mylib/cuda.h\"\n", "\n#include <a/cudaFree.h>\n", "\n#error cudaFree\n", "\r\n",
    "operator<< <T>(); ", "a << b; ", "cudaFree\\\nMine ", "L'\\'' "};
// clang-format on

TEST(any_bytes_keep_their_lines) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = rounds(); round > 0; round--) {
        g_autoptr(GString) input = soup(random, any_pieces, G_N_ELEMENTS(any_pieces));
        if (input->len > 0 && round % 4 == 0)
            input->str[g_rand_int_range(random, 0, (int)input->len)] = (char)g_rand_int(random);
        g_autoptr(GString) output = translated(input, round % 2 ? "a.cu" : "a.h");
        if (line_ends(input) != line_ends(output))
            fail_msg("lines moved in:\n%s\nwhich gave:\n%s", input->str, output->str);
    }
}

TEST(translating_twice_changes_nothing_more) {
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = rounds(); round > 0; round--) {
        g_autoptr(GString) input = soup(random, whole_pieces, G_N_ELEMENTS(whole_pieces));
        Source source = {round % 2 ? "a.cu" : "a.h"};
        g_auto(Translation) once = {0};
        g_auto(Translation) twice = {0};
        translate(dictionary, &source, input->str, input->len, &once);
        translate(dictionary, &source, once.text->str, once.text->len, &twice);
        assert_string_equal(once.text->str, twice.text->str);
    }
}

TEST(what_is_not_cuda_stays_and_hides_nothing) {
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = rounds(); round > 0; round--) {
        g_autoptr(GString) input = soup(random, foreign_pieces, G_N_ELEMENTS(foreign_pieces));
        g_autofree char *expected = g_strconcat(input->str, "hipFree", NULL);
        g_autoptr(GString) output = translated(g_string_append(input, "cudaFree"), "a.cu");
        assert_string_equal(output->str, expected);
    }
}

static void check_found(const char *name, const char *hip) {
    g_autofree char *text = g_strconcat(*name == '.' ? "" : " ", name, NULL);
    Text whole = text_of(text, strlen(text));
    assert_ptr_equal(dictionary_next(dictionary, &whole, text), text + 1);
    assert_non_null(dictionary_find(dictionary, text + 1, strlen(text + 1)));
    // A HIP name must be the end of the road.
    const Word *again = hip ? dictionary_find(dictionary, hip, strlen(hip)) : NULL;
    if (again && again->hip && strcmp(again->hip, hip) != 0)
        fail_msg("%s gives %s, which gives %s", name, hip, again->hip);
}

TEST(every_word_is_found) {
    static const char *const rows[][2] = {
#define NAME(cuda, hip, since) {#cuda, #hip},
#define NEAR NAME
#define LACKS(cuda) {#cuda},
#include "hipify/names.def"
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        check_found(rows[i][0], rows[i][1]);
    for (const Word *word = special_words; word->cuda; word++) {
        bool is_member = word->kind == WORD_MEMBER || word->kind == WORD_CAPABILITY;
        g_autofree char *name = g_strconcat(is_member ? "." : "", word->cuda, NULL);
        check_found(name, word->hip);
    }
}

TEST(call_forms_keep_their_arguments_in_order) {
    for (const CallForm *form = call_forms; form->name; form++) {
        int last = 0;
        for (const char *p = form->pattern; (p = strchr(p, '$')); last = *++p - '0')
            assert_in_range(p[1] - '0', last + 1, form->arguments);
        const Word *word = dictionary_find(dictionary, form->name, strlen(form->name));
        for (const CallForm *row = word->forms; row < form; row++)
            assert_string_equal(row->name, form->name);
    }
}

TEST(globs_cross_folders_only_with_two_stars) {
    assert_true(glob_match("src/**/*.cu", "src/a.cu"));
    assert_true(glob_match("src/**/*.cu", "src/x/y/a.cu"));
    assert_true(glob_match("**/x/**/[ab].c?", "x/q/x/b.cu"));
    assert_true(glob_match("src/**", "src/x/a"));
    assert_false(glob_match("src/*.cu", "src/x/a.cu"));
    assert_false(glob_match("src/**/*.cu", "lib/src/a.cu"));
    assert_false(glob_match("**/a/**/a/**/a/**/a/**/b", "a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_keep_their_lines),
        cmocka_unit_test(translating_twice_changes_nothing_more),
        cmocka_unit_test(what_is_not_cuda_stays_and_hides_nothing),
        cmocka_unit_test(every_word_is_found),
        cmocka_unit_test(call_forms_keep_their_arguments_in_order),
        cmocka_unit_test(globs_cross_folders_only_with_two_stars),
    };
    dictionary = dictionary_new(HIP_NEWEST_KNOWN);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    dictionary_free(dictionary);
    return failures;
}
