// Seeded mutation of what comes from other machines and other programs.
#include "unit.h"

#include "cache/facts.h"
#include "plan/nvcc.h"
#include "remote/bundle.h"
#include "remote/loan.h"

static const Places HERE = {{"/w/a/build", "/w/a/build", "/w/a", "/real/a"}};
static const Places THERE = {{"/b", "/b", "/src/b", "/src/b"}};

static GString *mutate(GRand *random, Span original) {
    static const char telling[] = "\0\1/\"\\ \n$-.@=";
    GString *text = g_string_new_len(original.data, (gssize)original.size);
    for (int edits = g_rand_int_range(random, 1, 5); edits-- > 0 && text->len > 1;) {
        int at = g_rand_int_range(random, 0, text->len), kind = g_rand_int_range(random, 0, 4);
        int from = g_rand_int_range(random, 0, original.size);
        int length = g_rand_int_range(random, 1, 120);
        if (kind == 0)
            g_string_erase(text, at, MIN((size_t)length, text->len - at));
        else if (kind == 1)
            g_string_insert_len(text, at, original.data + from,
                                MIN((size_t)length, original.size - from));
        else
            text->str[at] = (char)(kind == 2 ? telling[from % sizeof telling] : from);
    }
    return text;
}

static GBytes *mutate_bytes(GRand *random, GBytes *original) {
    g_autoptr(GString) text = mutate(random, span_of(original));
    return g_bytes_new(text->str, text->len);
}

TEST(only_whole_paths_move) {
    static const char text[] =
        "-I/w/a/inc /w/a/build/x.h \"/w/a\" m=/real/a=. /w/ab /x/w/a x/w/a /w/a/builder";
    g_autofree char *hidden = places_hide(&HERE, text), *moved = places_fill(&THERE, hidden);
    assert_string_equal(
        moved, "-I/src/b/inc /b/x.h \"/src/b\" m=/src/b=. /w/ab /x/w/a x/w/a /src/b/builder");
    assert_null(places_fill(&THERE, "\0014"));

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) other = mutate(random, (Span){text, strlen(text)});
        g_autofree char *marked = places_hide(&HERE, other->str);
        g_autofree char *back = places_fill(&HERE, marked);
        assert_string_equal(back, other->str);
        g_free(places_fill(&HERE, other->str));
    }
}

TEST(damaged_facts_are_refused_or_renewed) {
    FactContext local = {(char *[]){"V=/w/a/x", NULL}}, shared = {local.env, .places = &HERE};
    g_autoptr(Facts) facts = facts_new();
    facts_observe(facts, &local, FACT_VARIABLE, "V");
    facts_observe(facts, &local, FACT_MISSING, "/w/a/none.h");
    facts_observe(facts, &local, FACT_TYPE, "/w/a/folder");
    g_autoptr(GBytes) stored = facts_store(facts), moved = facts_move(stored, &local, &shared);
    FactContext other = {(char *[]){"V=/src/b/x", NULL}, .places = &THERE};
    assert_true(facts_hold(moved, &other, NULL));
    other.env = local.env;
    assert_false(facts_hold(moved, &other, NULL));

    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 5000; round++) {
        g_autoptr(GBytes) damaged = mutate_bytes(random, moved);
        g_autoptr(GBytes) renewed = facts_renew(damaged, &shared);
        g_autoptr(GBytes) back = facts_move(damaged, &shared, &local);
        g_autofree char *why = NULL;
        if (!facts_hold(damaged, &shared, &why))
            continue;
        assert_non_null(renewed);
        assert_true(!back || facts_hold(back, &local, NULL));
    }
}

#define OWN(name) VIRTUAL_PATH name
#define LIST(...) (GStrv) VECTOR(__VA_ARGS__)

static Bundle bundle_with(GStrv argv) {
    static char *lists[][2] = {{"LANG=C"}, {OWN(".ii")}, {OWN(".ptx")}, {OWN(".c")}};
    return (Bundle){argv, lists[0], lists[1], lists[2], lists[3], "/w", "/w", "identity"};
}

TEST(a_worker_refuses_other_programs_and_files) {
    const GStrv refused[] = {
        LIST("sh", "-c", "true"),
        LIST("../cicc", "-m64"),
        LIST("clang", "-c", OWN(".ii")),
        LIST("clang", "-cc1", "-fpass-plugin=x"),
        LIST("clang", "-cc1", "-dependency-file", "/w/x"),
        LIST("cicc", "-o", "/w/x"),
        LIST("cicc", "-o", OWN("/../x")),
        LIST("cicc", "@options"),
        LIST("cicc", "-load", OWN(".ii")),
        LIST("cicc", "-o", "--orig_src_file_name", "--x=/w/x"),
        LIST("ptxas", "--options-file", OWN(".ii")),
        LIST("ptxas", "--orig_src_file_name", "/w/k.cu"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        Bundle bundle = bundle_with(refused[i]);
        assert_false(bundle_check(&bundle, NULL));
    }
    assert_false(bundle_carries("LD_PRELOAD=x"));
}

static void assert_own_files(char **paths) {
    for (; *paths; paths++) {
        g_autofree char *folder = g_path_get_dirname(*paths);
        assert_string_equal(folder, VIRTUAL_FOLDER);
    }
}

TEST(no_damaged_bundle_gets_out_of_its_folder) {
    Bundle good =
        bundle_with(LIST("cicc", "--orig_src_file_name", "/w/k.cu", OWN(".ii"), "-o", OWN(".ptx")));
    g_autoptr(Facts) facts = facts_new();
    facts_observe(facts, &(FactContext){0}, FACT_MISSING, "/w/none.h");
    facts_observe(facts, &(FactContext){0}, FACT_TYPE, "/");
    g_autoptr(GBytes) lent = facts_store(facts);
    g_autoptr(GVariant) loan = loan_of(lent, NULL);
    good.loan = loan;
    g_autoptr(GBytes) packed = bundle_pack(&good);
    g_auto(Bundle) same = bundle_unpack(packed);
    assert_true(bundle_check(&same, NULL) && g_strv_equal((void *)same.argv, (void *)good.argv));
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 10000; round++) {
        g_autoptr(GBytes) damaged = mutate_bytes(random, packed);
        g_auto(Bundle) bundle = bundle_unpack(damaged);
        if (!bundle_check(&bundle, NULL))
            continue;
        assert_string_equal(bundle.argv[0], "cicc");
        assert_own_files(bundle.inputs);
        assert_own_files(bundle.outputs);
    }
}

#define TMP "/tmp/tmpxft_0000791a_00000000-"
static const char LISTING[] =
    "#$ CICC_PATH=/cuda/nvvm/bin\n"
    "#$ gcc -D__CUDA_ARCH__=900 -E -x c++ \"/proc/self/exe\" -o \"" TMP "7_k.cpp1.ii\" \n"
    "#$ gcc -E -x c++ \"/proc/self/exe\" -o \"" TMP "5_k.cpp4.ii\" \n"
    "#$ -- Filter Dependencies -- > k.d\n"
    "#$ cudafe++ --gen_c_file_name " TMP "6_k.cudafe1.cpp --stub_file_name "
    "tmpxft_0000791a_00000000-6_k.stub.c --gen_module_id_file --module_id_file_name " TMP
    "4_k.module_id " TMP "5_k.cpp4.ii\n"
    "#$ \"$CICC_PATH/cicc\" -arch compute_90 --include_file_name "
    "tmpxft_0000791a_00000000-3_k.fatbin.c --module_id_file_name " TMP "4_k.module_id "
    "--stub_file_name " TMP "6_k.stub.c " TMP "7_k.cpp1.ii -o " TMP "6_k.ptx\n"
    "#$ ptxas -arch=sm_90 " TMP "6_k.ptx -o " TMP "8_k.cubin\n"
    "#$ fatbinary \"--image3=kind=elf,file=" TMP "8_k.cubin\" --embedded-fatbin=" TMP
    "3_k.fatbin.c\n"
    "#$ rm " TMP "3_k.fatbin\n"
    "#$ gcc -c -x c++ " TMP "6_k.cudafe1.cpp -o \"k.o\" \n";

static const char *listing;

static char *give_listing(G_GNUC_UNUSED const char *const *argv, G_GNUC_UNUSED bool repeatable,
                          G_GNUC_UNUSED GError **error) {
    return g_strdup(listing);
}

// The scheduler would wait for ever for an input that no earlier step makes.
static void assert_runnable(const Plan *plan) {
    for (guint i = 0, made; i < plan->steps->len; i++) {
        const Step *step = plan->steps->pdata[i];
        for (guint j = 0; j < step->inputs->len; j++) {
            const Step *producer = port_at(step->inputs, j)->artifact->producer;
            assert_true(g_ptr_array_find(plan->steps, producer, &made) && made < i);
        }
    }
}

TEST(a_damaged_listing_gives_a_reason_or_a_plan_that_can_run) {
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int round = 0; round < 10000; round++) {
        g_autoptr(GString) damaged = mutate(random, (Span){LISTING, strlen(LISTING)});
        listing = round ? damaged->str : LISTING;
        g_autoptr(GError) error = NULL;
        g_autoptr(Plan) plan =
            nvcc_plan(VECTOR("nvcc", round % 2 ? "-MD" : "-c", "k.cu"), give_listing, &error);
        assert_true(plan ? !error : round && error);
        if (plan)
            assert_runnable(plan);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_whole_paths_move),
        cmocka_unit_test(damaged_facts_are_refused_or_renewed),
        cmocka_unit_test(a_worker_refuses_other_programs_and_files),
        cmocka_unit_test(no_damaged_bundle_gets_out_of_its_folder),
        cmocka_unit_test(a_damaged_listing_gives_a_reason_or_a_plan_that_can_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
