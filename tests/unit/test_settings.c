#include "unit.h"

#include "base/settings.h"

TEST(sizes_take_binary_units) {
    static const struct {
        const char *text;
        guint64 size;
    } cases[] = {{"0", 0},          {"8", 8},           {"2k", 2048}, {"500M", 500 << 20},
                 {"1.5G", 3 << 29}, {"1 GiB", 1 << 30}, {"7B", 7},    {"1TB", 1ULL << 40}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        guint64 size = 1;
        assert_true(parse_size(cases[i].text, &size));
        assert_int_equal(size, cases[i].size);
    }
}

TEST(malformed_sizes_are_refused) {
    static const char *const cases[] = {"", "-1", "G", "5X", "5GG", "nan", "1e30", "99999999T"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        guint64 size;
        assert_false(parse_size(cases[i], &size));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_take_binary_units),
        cmocka_unit_test(malformed_sizes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
