#include "unit.h"

#include <elf.h>
#include <string.h>

#include "driver/command.h"
#include "driver/objects.h"
#include "driver/words.h"

TEST(each_name_finds_its_own_row) {
    for (const Option *option = cc_options; option->names; option++) {
        g_auto(GStrv) names = g_strsplit(option->names, " ", -1);
        for (int i = 0; names[i]; i++) {
            const char *value;
            if (option_find(names[i], &value) != option)
                fail_msg("%s is in two rows", names[i]);
        }
    }
}

TEST(nvccs_words_are_not_taken_for_gccs) {
    const char *value;
    assert_int_equal(option_find("-lineinfo", &value)->role, ROLE_NONE);
    assert_int_equal(option_find("-lineinfos", &value)->role, ROLE_LIBRARY);
    assert_int_equal(option_find("-gencode=x", &value)->role, ROLE_NVCC_ARCH);
    assert_int_equal(option_find("-gdwarf", &value)->role, ROLE_DEBUG);
    assert_int_equal(option_find("-Ofast", &value)->role, ROLE_OPTIMIZE);
    assert_int_equal(option_find("-Ofc=max", &value)->routes, TO_NVCC);
    assert_string_equal(value, "max");
}

static Strings *random_words(GRand *random, const char *const *pieces, int count) {
    Strings *words = strings_new();
    for (int i = g_rand_int_range(random, 0, 6); i > 0; i--) {
        GString *word = g_string_new("");
        for (int j = g_rand_int_range(random, 0, 4); j > 0; j--)
            g_string_append(word, pieces[g_rand_int_range(random, 0, count)]);
        g_ptr_array_add(words, g_string_free(word, FALSE));
    }
    return words;
}

TEST(random_words_survive_a_response_file_and_the_parser) {
    static const char *const pieces[] = {" ",  "\"", "'",  "\\",       "\n",         ",",
                                         "=",  "-",  "-x", "-Werror",  "-Xcompiler", "-Wl,",
                                         "-D", "cu", ".",  "-Xlinker", "-Wp,-MD,",   "\xE9"};
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int round = 0; round < 5000; round++) {
        g_autoptr(Strings) words = random_words(random, pieces, G_N_ELEMENTS(pieces));
        g_autofree char *text = words_to_response(strings_vector(words));
        g_autoptr(Strings) back = words_split(text, NULL);
        assert_true(g_strv_equal(strings_vector(words), strings_vector(back)));
        g_autoptr(GError) error = NULL;
        g_autoptr(Command) command = command_parse(strings_vector(words), &error);
        assert_true(command || g_str_has_suffix(error->message, "needs a value"));
    }
}

// An archive with one object, whose fat binary has one image.
static GString *small_archive(void) {
    struct {
        Elf64_Ehdr header;
        Elf64_Shdr sections[3];
        guint32 fatbin[16];
        char names[16];
    } object = {
        {ELFMAG "\2", ET_REL, .e_shoff = 64, .e_shnum = 3, .e_shstrndx = 1},
        {{0}, {.sh_offset = 320, .sh_size = 16}, {1, .sh_offset = 256, .sh_size = 64}},
        {0xBA55ED50, 16 << 16, 48, 0, 2, 48, [11] = 90, [14] = 1 << 20},
        "\0__nv_relfatbin",
    };
    GString *archive = g_string_new("");
    g_string_printf(archive, "!<arch>\n%-48s%-10zu`\n", "k.o/", sizeof object);
    return g_string_append_len(archive, (const char *)&object, sizeof object);
}

static GPtrArray *objects_in(const GString *archive, gsize length) {
    bool is_archive;
    g_autoptr(GBytes) bytes = g_bytes_new(archive->str, length);
    return gpu_objects_in_bytes(bytes, ".", &is_archive);
}

TEST(damaged_archives_are_read_within_their_bounds) {
    g_autoptr(GString) whole = small_archive();
    g_autoptr(GPtrArray) objects = objects_in(whole, whole->len);
    assert_int_equal(objects->len, 1);
    assert_true(((GpuObject *)objects->pdata[0])->relocatable);
    assert_string_equal(strings_at(((GpuObject *)objects->pdata[0])->archs, 0), "sm_90a");
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int round = 0; round < 50000; round++) {
        g_autoptr(GString) damaged = small_archive();
        if (round % 8 == 0)
            g_string_overwrite(damaged, 0, round % 16 ? "!<thin>\n//" : "!<thin>\n/0");
        for (int i = 0; i < 4; i++)
            damaged->str[g_rand_int_range(random, 0, damaged->len)] =
                (char)(round % 2 ? 0xFF : g_rand_int(random));
        g_autoptr(GPtrArray) found =
            objects_in(damaged, round % 5 ? damaged->len : round % damaged->len);
        assert_in_range(found->len, 0, 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_name_finds_its_own_row),
        cmocka_unit_test(nvccs_words_are_not_taken_for_gccs),
        cmocka_unit_test(random_words_survive_a_response_file_and_the_parser),
        cmocka_unit_test(damaged_archives_are_read_within_their_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
