// The quick ways on a hit's path give the answers of the plain ones.
#include "unit.h"

#include <fnmatch.h>
#include <glib/gstdio.h>

#include "base/files.h"
#include "base/strings.h"
#include "cache/facts.h"

static char *random_text(GRand *chance, const char *alphabet) {
    char *text = g_malloc0(8);
    for (int i = g_rand_int_range(chance, 0, 7); i-- > 0;)
        text[i] = alphabet[g_rand_int_range(chance, 0, (gint32)strlen(alphabet))];
    return text;
}

TEST(patterns_match_as_for_fnmatch) {
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    int matched = 0;
    for (int i = 0; i < 200000; i++) {
        g_autofree char *pattern = random_text(chance, "aaab*?[]\\");
        g_autofree char *text = random_text(chance, "aaaab*[\\");
        bool expected = fnmatch(pattern, text, 0) == 0;
        matched += expected;
        if (fits_any(VECTOR("other", pattern), text) != expected)
            fail_msg("'%s' against '%s'", pattern, text);
    }
    assert_true(matched > 1000);
}

static void write_file(const char *path, const char *text) {
    assert_true(g_file_set_contents_full(path, text, -1, 0, 0644, NULL));
}

// Only a stamp that is older than the clock's tick is remembered.
static GBytes *remembered_facts(void) {
    g_autoptr(Facts) facts = facts_new();
    for (const char *const *path = VECTOR("in/a.h", "in/b.h", "in/c.h"); *path; path++) {
        facts_observe(facts, &(FactContext){0}, FACT_TYPE, *path);
        facts_observe(facts, &(FactContext){0}, FACT_FILE, *path);
    }
    facts_observe(facts, &(FactContext){0}, FACT_TYPE, "in/");
    facts_observe(facts, &(FactContext){0}, FACT_TYPE, "in/sub");
    facts_observe(facts, &(FactContext){0}, FACT_LIST, "in");
    GBytes *stored = facts_store(facts);
    g_usleep(30000);
    for (int i = 0; i < 2; i++)
        assert_true(facts_hold(stored, &(FactContext){0}, NULL));
    return stored;
}

static void expect_change(GBytes **stored, const char *expected) {
    g_autofree char *why = NULL;
    assert_false(facts_hold(*stored, &(FactContext){0}, &why));
    assert_string_equal(why, expected);
    g_bytes_unref(*stored);
    *stored = remembered_facts();
}

TEST(a_change_is_seen_after_stamps_are_remembered) {
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    assert_true(g_chdir(folder) == 0 && g_mkdir_with_parents("in/sub", 0700) == 0);
    g_setenv("GPUMAKE_CACHE_DIR", folder, TRUE);
    for (const char *const *path = VECTOR("in/a.h", "in/b.h", "in/c.h"); *path; path++)
        write_file(*path, "1");
    g_autoptr(GBytes) stored = remembered_facts();

    write_file("in/b.h", "2");
    expect_change(&stored, "in/b.h changed");
    g_chmod("in/c.h", 0755);
    expect_change(&stored, "in/c.h was removed or replaced");
    write_file("in/d.h", "");
    expect_change(&stored, "in holds other files");
    g_rmdir("in/sub");
    write_file("in/sub", "");
    expect_change(&stored, "in/sub was removed or replaced");
    assert_true(file_remove_tree(folder));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_match_as_for_fnmatch),
        cmocka_unit_test(a_change_is_seen_after_stamps_are_remembered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
