#include "unit.h"

#include "toolchain/component.h"
#include "toolchain/remedy.h"
#include "toolchain/requirement.h"

TEST(the_catalog_refers_only_to_itself) {
    for (const CatalogEntry *entry = catalog; entry->name; entry++) {
        assert_ptr_equal(catalog_entry(entry->name), entry);
        g_auto(GStrv) needs = g_strsplit(entry->needs ? entry->needs : "", " ", -1);
        for (int i = 0; needs[i]; i++)
            assert_int_equal(catalog_entry(needs[i])->platform, entry->platform);
        if (entry->counterpart)
            assert_int_not_equal(catalog_entry(entry->counterpart)->platform, entry->platform);
    }
    assert_string_equal(component_name_for("cuFFT", PLATFORM_HIP), "hipfft");
    assert_null(component_name_for("cutensor", PLATFORM_HIP));
}

TEST(every_need_has_a_command) {
    for (Platform platform = PLATFORM_CUDA; platform <= PLATFORM_HIP; platform++) {
        for (Packager packager = 0; packager <= PACKAGER_SPACK; packager++) {
            for (Need need = 0; need <= NEED_PROGRAM; need++) {
                g_autofree char *command = remedy(&(Toolchain){platform, packager}, need, "12.4");
                assert_non_null(g_strrstr(command, " install "));
                assert_false(g_regex_match_simple("\\$[VD0]", command, 0, 0));
            }
        }
    }
}

TEST(random_requirements_parse_as_their_grammar_says) {
    static const char *const pieces[] = {">=", "<", "==", "!=", "=", ",", " ", "8", "10", ".", "x"};
    g_autoptr(GRegex) grammar = g_regex_new(
        "^cudnn((?<clause> *(>=|<=|==|!=|<|=) *[0-9]+(\\.[0-9]+)* *)(,(?&clause))*)?$", 0, 0, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) text = g_string_new("cudnn");
        for (int i = g_rand_int_range(random, 0, 6); i > 0; i--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        if (!requirement_parse(text->str, NULL) != !g_regex_match(grammar, text->str, 0, NULL))
            fail_msg("'%s' is read wrongly", text->str);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_catalog_refers_only_to_itself),
        cmocka_unit_test(every_need_has_a_command),
        cmocka_unit_test(random_requirements_parse_as_their_grammar_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
