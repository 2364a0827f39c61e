// The readers of clang's listing and of its objects' names, on good and damaged input.
#include "unit.h"

#include "plan/elf_names.h"
#include "plan/hip.h"
#include "warm/method.h"

#define TEMPORARY VIRTUAL_PATH "/"
enum { NAMES_AT = 112 };

// The test's own program stands for a source.
static const char LISTING[] =
    "clang: warning: unused\n"
    "#|clang|-cc1|-emit-obj|-fcuda-is-device|-target-cpu|gfx90a|-dependency-file|k.d|-cuid=1|"
    "-o|" TEMPORARY "a.o|-x|hip|/proc/self/exe|"
    "#|lld|-flavor|gnu|-plugin-opt=mcpu=gfx90a|-o|" TEMPORARY "a.out|" TEMPORARY "a.o|"
    "#|clang-offload-bundler|-input=" TEMPORARY "a.out|-output=" TEMPORARY "a.hipfb|"
    "#/lib|clang|-cc1|-emit-obj|-dependency-file|k.d|-fcuda-include-gpubinary|" TEMPORARY
    "a.hipfb|-cuid=1|-o|" TEMPORARY "k.o|-x|hip|/proc/self/exe|"
    "#|ld|-m|elf_x86_64|-o|k|" TEMPORARY "k.o|";

static const char *answer;

static char *ask(G_GNUC_UNUSED const char *const *argv, G_GNUC_UNUSED bool repeatable,
                 G_GNUC_UNUSED GError **error) {
    return g_strdelimit(g_strdelimit(g_strdup(answer), "#", *LISTED_COMMAND), "|",
                        *LISTED_WORD_END);
}

static Plan *plan_of(const char *listing, GError **error) {
    answer = listing;
    return clang_plan(VECTOR("clang++", "k.hip"), ask, error);
}

TEST(a_listing_becomes_steps_without_temporary_names) {
    g_autoptr(Plan) plan = plan_of(LISTING, NULL);
    g_autoptr(Strings) labels = strings_new();
    for (guint i = 0; i < plan->steps->len; i++) {
        Step *step = plan->steps->pdata[i];
        g_autofree char *command = g_strjoinv(" ", (char **)strings_vector(step->argv));
        assert_null(strstr(command, TEMPORARY));
        strings_add(labels, step->label);
    }
    g_autofree char *all = g_strjoinv(",", (char **)strings_vector(labels));
    assert_string_equal(all, "compile gfx90a,set id gfx90a,lld gfx90a,bundle,fatbin outline,host "
                             "compile,host code generation,set id host,embed device code");
    assert_string_equal(plan->output, "k");
    assert_string_equal(plan->warnings->str, "clang: warning: unused\n");
    assert_string_equal(g_environ_getenv(plan->env, "LD_LIBRARY_PATH"), "/lib");
}

TEST(a_damaged_listing_gives_a_plan_or_a_reason) {
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    g_auto(GStrv) words = g_strsplit(LISTING, "|", -1);
    int count = (int)g_strv_length(words);
    for (int round = 0; round < 5000; round++) {
        g_autoptr(GString) listing = g_string_new("");
        for (int i = 0; i < count - 1; i++) {
            int chance = g_rand_int_range(random, 0, 60);
            if (chance)
                g_string_append_printf(listing, "%s|",
                                       words[chance == 1 ? g_rand_int_range(random, 0, count) : i]);
        }
        g_autoptr(GError) error = NULL;
        g_autoptr(Plan) plan = plan_of(listing->str, &error);
        assert_true(!plan != !error);
    }
}

// As LLVM lays it out, with one symbol.
static GString *object_with(Span names, Elf64_Word symbol, Elf64_Word strtab, Elf64_Word symtab) {
    Elf64_Off table = (NAMES_AT + names.size + 7) / 8 * 8;
    Elf64_Ehdr header = {ELFMAG "\2",      ET_REL,
                         .e_shoff = table, .e_shentsize = sizeof(Elf64_Shdr),
                         .e_shnum = 3,     .e_shstrndx = 1};
    Elf64_Sym symbols[2] = {{0}, {symbol}};
    Elf64_Shdr sections[3] = {{0},
                              {strtab, SHT_STRTAB, .sh_offset = NAMES_AT, .sh_size = names.size},
                              {symtab, SHT_SYMTAB, .sh_offset = 64, .sh_size = sizeof symbols}};
    GString *object = g_string_new_len((char *)&header, sizeof header);
    g_string_append_len(object, (char *)symbols, sizeof symbols);
    g_string_append_len(object, names.data, (gssize)names.size);
    g_string_append_len(object, (char[8]){0}, (gssize)(table - object->len));
    return g_string_append_len(object, (char *)sections, sizeof sections);
}

#define NAMES(text) ((Span){text, sizeof(text)})

static GString *renamed(const GString *object, const char *to) {
    char *data;
    size_t size;
    FILE *out = open_memstream(&data, &size);
    bool ok = elf_rename((Span){object->str, object->len}, VECTOR("12", to), out, NULL);
    fclose(out);
    GString *result = ok ? g_string_new_len(data, (gssize)size) : NULL;
    free(data);
    return result;
}

TEST(renaming_sorts_the_names_again) {
    g_autoptr(GString) object = object_with(NAMES("\0.strtab\0.symtab\0id_12"), 17, 1, 9);
    g_autoptr(GString) expected = object_with(NAMES("\0id_345f\0.strtab\0.symtab"), 1, 9, 17);
    g_autoptr(GString) actual = renamed(object, "345f");
    assert_true(g_string_equal(actual, expected));
    g_autoptr(GString) unsorted = object_with(NAMES("\0id_12\0.strtab\0.symtab"), 1, 7, 15);
    assert_null(renamed(unsorted, "345f"));
}

TEST(a_damaged_object_is_refused_or_renamed_within_its_bounds) {
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int round = 0; round < 50000; round++) {
        g_autoptr(GString) object = object_with(NAMES("\0.strtab\0.symtab\0id_12"), 17, 1, 9);
        for (int i = 0; i < 3; i++)
            object->str[g_rand_int_range(random, 0, (int)object->len)] = (char)g_rand_int(random);
        g_autoptr(GString) result = renamed(object, "34");
        assert_true(!result || (result->len % 8 == 0 && result->len < 2 * object->len));
    }
}

static const char DEPENDENCIES[] =
    STAND_IN ": src/" CLANG_STAND_IN " a\\ b.h $$c.h \\\n"
             "  /a/header/whose/path/is/too/long/for/the/first/line.h\n\na\\ b.h:\n";

TEST(a_dependency_file_is_filled_again) {
    g_autofree char *text = clang_rename_dependencies(DEPENDENCIES, "k", "k");
    assert_string_equal(text, "k: src/k a\\ b.h $$c.h /a/header/whose/path/is/too/long/for/the/"
                              "first/line.h\n\na\\ b.h:\n");
    assert_null(clang_rename_dependencies(STAND_IN ": k \\\n  " CLANG_STAND_IN "\n", "k", "l"));
    assert_null(clang_rename_dependencies(STAND_IN ": k " CLANG_STAND_IN "\n", "k", "k"));
}

TEST(a_damaged_dependency_file_is_refused_or_kept) {
    static const char marks[] = " \\\n$:x";
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    for (int round = 0; round < 50000; round++) {
        g_autofree char *text = g_strdup(DEPENDENCIES);
        for (int i = 0; i < 3; i++)
            text[g_rand_int_range(random, 0, sizeof DEPENDENCIES - 1)] =
                marks[g_rand_int_range(random, 0, sizeof marks)];
        g_autofree char *result = clang_rename_dependencies(text, STAND_IN, STAND_IN ".HIP");
        assert_true(!result || g_ascii_strcasecmp(result, text) == 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_listing_becomes_steps_without_temporary_names),
        cmocka_unit_test(a_damaged_listing_gives_a_plan_or_a_reason),
        cmocka_unit_test(renaming_sorts_the_names_again),
        cmocka_unit_test(a_damaged_object_is_refused_or_renamed_within_its_bounds),
        cmocka_unit_test(a_dependency_file_is_filled_again),
        cmocka_unit_test(a_damaged_dependency_file_is_refused_or_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
