// The readers of nvcc's command line, its listing and its preprocessed text.
#include "unit.h"

#include <unistd.h>

#include "base/process.h"
#include "plan/line_marker.h"
#include "plan/nvcc.h"
#include "plan/nvcc_options.h"
#include "plan/words.h"

static char *random_text(GRand *chance, const char *const *pieces, int most) {
    GString *text = g_string_new("");
    int kinds = (int)g_strv_length((char **)pieces);
    for (int count = g_rand_int_range(chance, 0, most); count > 0; count--)
        g_string_append(text, pieces[g_rand_int_range(chance, 0, kinds)]);
    return g_string_free(text, FALSE);
}

TEST(words_are_those_that_a_shell_reads) {
    const char *const *pieces = VECTOR("a", "-D", "=", " ", " ", "\"", "\"", "'", "\\", "$V", "$",
                                       ",", "#", "~", "*", "\t", "\xE9");
    const char *const *env = VECTOR("V=x y");
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    int accepted = 0;
    for (int round = 0; round < 2000; round++) {
        g_autofree char *line = random_text(chance, pieces, 9);
        g_autoptr(Strings) words = shell_split(line, (char **)env, NULL);
        if (!words)
            continue;
        accepted++;
        g_autofree char *script = g_strconcat("printf '[%s]' . ", line, NULL);
        g_auto(ProcessResult) shell = {0};
        assert_true(process_capture(VECTOR("/bin/sh", "-c", script), env, 0, &shell, NULL));
        g_autoptr(GString) ours = g_string_new("[.]");
        for (guint i = 0; i < words->len; i++)
            g_string_append_printf(ours, "[%s]", strings_at(words, i));
        assert_string_equal(ours->str, shell.out->str);
    }
    assert_true(accepted > 300);
}

TEST(option_spellings_are_unique) {
    for (const NvccOption *a = nvcc_options; a->name; a++) {
        for (const NvccOption *b = a + 1; b->name; b++) {
            assert_string_not_equal(a->name, b->name);
            assert_string_not_equal(a->short_name, b->short_name);
        }
    }
}

TEST(options_are_read_in_each_spelling) {
    g_auto(NvccRequest) request = {0};
    assert_true(nvcc_request_parse(&request,
                                   VECTOR("-Ofc", "max", "-Xcompiler", "-E", "--dependency-output",
                                          "x.cu", "-MT=t", "-t4", "-fPIC", "-o", "a", "-odir", "d",
                                          "-arch=native", "-lm"),
                                   NULL));
    assert_string_equal(request.given[NVCC_OUTPUT], "a");
    assert_string_equal(request.given[NVCC_OUTPUT_FOLDER], "d");
    assert_string_equal(request.given[NVCC_DEPENDENCY_TARGET], "t");
    assert_string_equal(request.given[NVCC_THREADS], "4");
    assert_null(request.given[NVCC_NOT_A_COMPILE]);
    assert_false(request.has_source);
    assert_true(request.native);
    assert_int_equal(request.unknown->len, 1);
}

TEST(an_options_file_that_names_itself_is_refused) {
    g_autofree char *path = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    g_autofree char *text = g_strconcat("-optf ", path, ",", path, NULL);
    assert_true(g_file_set_contents(path, text, -1, NULL));
    g_auto(NvccRequest) request = {0};
    g_autoptr(GError) error = NULL;
    assert_false(nvcc_request_parse(&request, VECTOR("--options-file", path), &error));
    assert_non_null(strstr(error->message, "more than 256 options files"));
    unlink(path);
}

TEST(random_options_are_read_or_refused_with_a_reason) {
    const char *const *pieces = VECTOR("-", "--", "o", "t", "MT", "=", " ", " ", "\"", "\\", "x.cu",
                                       "@", "optf", "arch", "keep", "1", "\r\n");
    g_autoptr(GRand) chance = g_rand_new_with_seed(2);
    for (int round = 0; round < 20000; round++) {
        g_autofree char *text = random_text(chance, pieces, 14);
        g_auto(GStrv) args = g_strsplit(round % 2 ? text : "", " ", -1);
        g_setenv("NVCC_APPEND_FLAGS", round % 2 ? "" : text, TRUE);
        g_auto(NvccRequest) request = {0};
        g_autoptr(GError) error = NULL;
        assert_true(nvcc_request_parse(&request, (const char **)args, &error) == !error);
    }
    g_unsetenv("NVCC_APPEND_FLAGS");
}

TEST(line_markers) {
    static const char text[] = "# 12 \"a \\\"1\\\" 2.h\" 1 3 4\n";
    LineMarker marker;
    assert_true(line_marker_parse((Span){text, strlen(text)}, &marker));
    assert_true(marker.line == 12 && marker.enters && marker.system && !marker.returns);
    assert_true(span_is(marker.file, "a \\\"1\\\" 2.h"));
    assert_false(line_marker_parse((Span){"#pragma 1", 9}, &marker));
    for (size_t length = 1; length < sizeof text; length++) {
        g_autofree char *cut = g_memdup2(text, length);
        if (line_marker_parse((Span){cut, length}, &marker) && marker.file.data)
            assert_true(marker.file.data + marker.file.size < cut + length);
    }
}

// SOURCE stands for a file that exists, and T for the start of a temporary name.
static const char LISTING[] =
    "nvcc warning : early\n#$ CICC_PATH=/cuda/nvvm\n"
    "#$ gcc -E -x c++ \"SOURCE\" -o \"/tmp/T-5_k.cpp4.ii\"\n"
    "#$ gcc -D__CUDA_ARCH__=800 -E -x c++ \"SOURCE\" -o \"/tmp/T-7_k.cpp1.ii\"\n"
    "#$ -- Filter Dependencies -- > k.d\n"
    "#$ cudafe++ --gen_c_file_name \"/tmp/T-6_k.cpp\" --stub_file_name \"T-6_k.stub.c\" "
    "--gen_module_id_file --module_id_file_name \"/tmp/T-4_k.id\" \"/tmp/T-5_k.cpp4.ii\"\n"
    "#$ \"$CICC_PATH/cicc\" -arch compute_80 --include_file_name \"T-3_k.fatbin.c\" "
    "--module_id_file_name \"/tmp/T-4_k.id\" --stub_file_name \"/tmp/T-6_k.stub.c\" "
    "\"/tmp/T-7_k.cpp1.ii\" -o \"/tmp/T-6_k.ptx\"\n"
    "#$ ptxas -arch=sm_80 \"/tmp/T-6_k.ptx\" -o \"/tmp/T-8_k.cubin\"\n"
    "#$ fatbinary \"--image3=kind=elf,file=/tmp/T-8_k.cubin\" "
    "--embedded-fatbin=\"/tmp/T-3_k.fatbin.c\"\n#$ rm /tmp/T-3_k.fatbin\n"
    "#$ gcc -c -x c++ \"/tmp/T-6_k.cpp\" -o \"k.o\"\n";

static GString *answer;

static char *ask_fake(G_GNUC_UNUSED const char *const *argv, G_GNUC_UNUSED bool repeatable,
                      G_GNUC_UNUSED GError **error) {
    return g_strdup(answer->str);
}

static GString *listing_new(void) {
    GString *text = g_string_new(LISTING);
    g_string_replace(text, "T-", "tmpxft_00001a2b_00000000-", 0);
    g_string_replace(text, "SOURCE", "/proc/self/exe", 0);
    return text;
}

static void assert_producers_come_first(const Plan *plan) {
    for (guint i = 0, at; i < plan->steps->len; i++) {
        const Step *step = plan->steps->pdata[i];
        for (guint j = 0; j < step->inputs->len; j++)
            assert_true(
                g_ptr_array_find(plan->steps, port_at(step->inputs, j)->artifact->producer, &at) &&
                at < i);
    }
}

TEST(a_listing_becomes_a_graph) {
    g_autoptr(GString) text = listing_new();
    answer = text;
    g_autoptr(Plan) plan = nvcc_plan(VECTOR("nvcc", "-c", "k.cu"), ask_fake, NULL);
    assert_non_null(plan);
    assert_string_equal(plan->output, "k.o");
    assert_string_equal(plan->warnings->str, "nvcc warning : early\n");
    const Step *cicc = plan->steps->pdata[4];
    assert_string_equal(strings_at(cicc->argv, 0), "/cuda/nvvm/cicc");
    assert_non_null(cicc->eager);
    assert_producers_come_first(plan);
}

static void mutate(GRand *chance, GString *text) {
    int at = g_rand_int_range(chance, 0, (int)text->len);
    int from = g_rand_int_range(chance, 0, (int)text->len);
    int length = g_rand_int_range(chance, 0, g_rand_boolean(chance) ? 4 : 90);
    g_autofree char *piece = g_strndup(text->str + from, length);
    if (g_rand_boolean(chance))
        g_string_insert(text, at, piece);
    else
        g_string_erase(text, at, MIN(length, (int)text->len - at));
}

TEST(a_damaged_listing_is_a_sound_graph_or_a_reason) {
    g_autoptr(GRand) chance = g_rand_new_with_seed(3);
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) text = answer = listing_new();
        for (int count = g_rand_int_range(chance, 1, 4); count > 0; count--)
            mutate(chance, text);
        g_autoptr(GError) error = NULL;
        const char *mode = (const char *[]){"-c", "-c", "--keep", "-O2"}[round % 4];
        g_autoptr(Plan) plan = nvcc_plan(VECTOR("nvcc", mode, "k.cu"), ask_fake, &error);
        assert_true(!plan == !!error);
        if (plan)
            assert_producers_come_first(plan);
    }
}

int main(void) {
    g_log_set_always_fatal(G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_are_those_that_a_shell_reads),
        cmocka_unit_test(option_spellings_are_unique),
        cmocka_unit_test(options_are_read_in_each_spelling),
        cmocka_unit_test(an_options_file_that_names_itself_is_refused),
        cmocka_unit_test(random_options_are_read_or_refused_with_a_reason),
        cmocka_unit_test(line_markers),
        cmocka_unit_test(a_listing_becomes_a_graph),
        cmocka_unit_test(a_damaged_listing_is_a_sound_graph_or_a_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
