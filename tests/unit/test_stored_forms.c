// Cache entries, facts and objects: what is written reads back, and damage never passes.
#include "unit.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/strings.h"
#include "cache/entry.h"
#include "cache/facts.h"
#include "plan/elf_section.h"

static int memory_file(const void *data, size_t size) {
    int fd = memfd_create("test", 0);
    assert_true(fd_write_all(fd, data, size) && lseek(fd, 0, SEEK_SET) == 0);
    return fd;
}

static GBytes *take_contents(int fd) {
    size_t size = lseek(fd, 0, SEEK_END);
    char *data = g_malloc(size + 1);
    assert_int_equal(pread(fd, data, size, 0), size);
    close(fd);
    return g_bytes_new_take(data, size);
}

// The entry's one file, or NULL if it is refused.
static GBytes *read_back(const void *stored, size_t size, const Digest *key) {
    g_autoptr(Entry) entry = entry_open(memory_file(stored, size), key);
    int out = memory_file("", 0);
    bool ok = entry && entry_extract(entry, &out, NULL, 1);
    g_autoptr(GBytes) file = take_contents(out);
    return ok ? g_steal_pointer(&file) : NULL;
}

TEST(an_entry_is_whole_or_refused) {
    g_autoptr(GString) text = g_string_new("");
    for (int i = 0; i < 300; i++)
        g_string_append_printf(text, "line %d\n", i * i);
    g_autoptr(GBytes) original = g_bytes_new(text->str, text->len);
    int source = memory_file(text->str, text->len), fd = memory_file("", 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", source);
    Digest key = {{1}};
    assert_true(entry_write(fd, &key, &(EntryHead){.err = original}, &(EntryFile){path}, 1));
    close(source);
    size_t size;
    g_autofree guint8 *stored = g_bytes_unref_to_data(take_contents(fd), &size);

    g_autoptr(GBytes) intact = read_back(stored, size, &key);
    assert_true(intact && g_bytes_equal(intact, original));
    assert_null(read_back(stored, size, &(Digest){{2}}));
    for (size_t at = 0; at < size; at++) {
        assert_null(read_back(stored, at, &key));
        stored[at] ^= 1 << at % 8;
        g_autoptr(GBytes) file = read_back(stored, size, &key);
        assert_true(!file || g_bytes_equal(file, original));
        stored[at] ^= 1 << at % 8;
    }
}

TEST(facts_hold_until_one_changes) {
    FactContext context = {(char **)VECTOR("A=1", "B=2")};
    g_autoptr(Facts) facts = facts_new();
    facts_observe(facts, &context, FACT_MISSING, "/proc/no such file");
    facts_observe(facts, &context, FACT_VARIABLE, "A");
    g_autoptr(GBytes) stored = facts_store(facts);
    assert_true(facts_hold(stored, &(FactContext){(char **)VECTOR("A=1")}, NULL));
    g_autofree char *why = NULL;
    assert_false(facts_hold(stored, &(FactContext){(char **)VECTOR("A=")}, &why));
    assert_string_equal(why, "A changed in the environment");
    for (size_t cut = 1; cut <= sizeof(Digest) + 2; cut++) {
        g_autoptr(GBytes) part =
            g_bytes_new(g_bytes_get_data(stored, NULL), g_bytes_get_size(stored) - cut);
        assert_false(facts_hold(part, &context, NULL));
    }
    facts_add(facts, FACT_VARIABLE, "A", &(Digest){0});
    assert_null(facts_store(facts));
}

static GBytes *assemble(size_t size) {
    int fd = memory_file("", 0);
    g_autofree char *script = g_strdup_printf(
        "printf '.section .blob,\"a\"; .align 8; blob: .fill %zu,1,7; .section .after,\"a\";"
        ".align 32; .quad blob; .section .none,\"a\"; .bss; .zero 9\\n' | as -o /proc/%d/fd/%d",
        size, getpid(), fd);
    g_auto(ProcessResult) result = {0};
    assert_true(process_capture(VECTOR("sh", "-c", script), NULL, 0, &result, NULL));
    assert_string_equal(result.err->str, "");
    return take_contents(fd);
}

static void write_sevens(FILE *out, void *size) {
    for (size_t i = 0; i < *(size_t *)size; i++)
        fputc(7, out);
}

static GBytes *resize(Span object, size_t size) {
    char *data;
    size_t length;
    FILE *out = open_memstream(&data, &length);
    SectionChange change = {
        .name = ".blob", .old_size = 16, .size = size, .write = write_sevens, .data = &size};
    bool ok = elf_replace_section(object, &change, out, NULL);
    fclose(out);
    g_autoptr(GBytes) bytes = g_bytes_new_take(data, length);
    return ok ? g_steal_pointer(&bytes) : NULL;
}

TEST(a_resized_section_is_laid_out_as_the_assembler_does) {
    g_autoptr(GBytes) object = assemble(16);
    for (size_t size = 8; size < 200; size += 8) {
        g_autoptr(GBytes) expected = assemble(size), actual = resize(span_of(object), size);
        assert_true(actual && g_bytes_equal(actual, expected));
    }
}

TEST(a_damaged_object_is_not_read_past_its_end) {
    g_autoptr(GBytes) object = assemble(16);
    Span whole = span_of(object);
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    int refused = 0;
    for (int round = 0; round < 5000; round++) {
        g_autofree char *copy = g_memdup2(whole.data, whole.size);
        for (int i = 0; i < 3; i++)
            copy[g_rand_int_range(chance, 0, (int)whole.size)] = (char)g_rand_int(chance);
        g_autoptr(GBytes) result = resize((Span){copy, whole.size}, 64);
        refused += !result;
    }
    assert_in_range(refused, 100, 4900);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entry_is_whole_or_refused),
        cmocka_unit_test(facts_hold_until_one_changes),
        cmocka_unit_test(a_resized_section_is_laid_out_as_the_assembler_does),
        cmocka_unit_test(a_damaged_object_is_not_read_past_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
