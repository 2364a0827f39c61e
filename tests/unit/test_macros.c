#include "unit.h"

#include <string.h>

#include "toolchain/macros.h"

static bool value_in(const char *text, size_t length, gint64 *value) {
    // An exact copy, so that a sanitizer sees any read past the end.
    g_autoptr(GBytes) bytes = g_bytes_new(text, length);
    g_autoptr(Macros) macros = macros_from_bytes(bytes);
    return macros_value(macros, "V", value);
}

TEST(headers_as_they_are_written) {
    static const struct {
        const char *text;
        gint64 value;
    } cases[] = {
        {"#define V 7", 7},
        {"\xEF\xBB\xBF  #  define\tV  0x10UL // caf\xE9\r\n", 16},
        {"#define V 2 * 100 + \\\r\n 3 /* three\n */ + 1\r\n", 204},
        {"/*\n#define V 1\n*/\n// #define V 2\n#define V 3\n#define V 4", 3},
        {"// see include/*.h\nchar *s = \"/*\";\n#define V 5\n/* */", 5},
        {"#define V(x) 1\n#define VV 2\n#define V (A * 10)\n#define A 1 + 2", 21},
        {"#define V (((C) / 100) % 1000)\n#define C 300201", 2},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        gint64 value = -1;
        assert_true(value_in(cases[i].text, strlen(cases[i].text), &value));
        assert_int_equal(value, cases[i].value);
    }
}

TEST(what_is_no_integer_has_no_value) {
    static const char *const cases[] = {
        "",
        "#define V",
        "#define V \"1\"",
        "#define V V",
        "#define V A",
        "#define V 1 / 0",
        "#define V (1",
        "#define V 1 2",
        "#define V 1.5",
        "#defineV 1",
        "/* #define V 1",
        "#define V 9223372036854775807 + 1",
        "#define V A+A\n#define A B+B\n#define B V+V",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        gint64 value;
        if (value_in(cases[i], strlen(cases[i]), &value))
            fail_msg("'%s' gave a value", cases[i]);
    }
}

// Writes a random bracketed expression and returns its value.
static gint64 write_expression(GRand *random, int depth, GString *text) {
    if (depth == 0 || g_rand_int_range(random, 0, 4) == 0) {
        int number = g_rand_int_range(random, 1, 12);
        g_string_append_printf(text, g_rand_boolean(random) ? "%d" : " 0x%xL /* , */", number);
        return number;
    }
    char sign = "+-*"[g_rand_int_range(random, 0, 3)];
    g_string_append_c(text, '(');
    gint64 left = write_expression(random, depth - 1, text);
    g_string_append_printf(text, g_rand_boolean(random) ? "%c" : " \\\n%c ", sign);
    gint64 right = write_expression(random, depth - 1, text);
    g_string_append_c(text, ')');
    return sign == '+' ? left + right : sign == '-' ? left - right : left * right;
}

TEST(random_expressions_and_damaged_copies) {
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int round = 0; round < 3000; round++) {
        g_autoptr(GString) text = g_string_new("#define V ");
        gint64 expected = write_expression(random, 4, text), value = 0;
        assert_true(value_in(text->str, text->len, &value));
        assert_int_equal(value, expected);
        for (int i = 0; i < 3; i++)
            text->str[g_rand_int_range(random, 0, text->len)] = "\0\\\n\"/*(V#9"[round % 10];
        value_in(text->str, g_rand_int_range(random, 0, text->len + 1), &value);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(headers_as_they_are_written),
        cmocka_unit_test(what_is_no_integer_has_no_value),
        cmocka_unit_test(random_expressions_and_damaged_copies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
