/* Multiboot's and ACPI's tables, sound and damaged. Their layouts are the specifications'. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "boards/pc/memory_fake.h"

constexpr int MEGABYTE = 1 << 20;
#define NAME(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (d) << 24)

enum {
    START = 0x1000,
    RSDT = START,
    FADT = START + 0x100,
    MADT = START + 0x200,
};

static struct board board;
static uint32_t *const words = (uint32_t *)(DIRECT_MAP_BASE + START);

static const char *read_loader(uint32_t magic)
{
    memset(&board, 0, sizeof board);
    return multiboot_read(&board, magic, START, &(struct loader_extras){});
}

/* Each change is the index of a word, and its new value. */
static void assert_each_is_damage(uint32_t magic, const uint32_t (*changes)[2], size_t count)
{
    assert_null(read_loader(magic));
    assert_int_equal(board.free_memory.count, 1);
    assert_int_equal(board.free_memory.ranges[0].end, 3 * MEGABYTE);
    for (size_t i = 0; i < count; i++) {
        const uint32_t sound = words[changes[i][0]];

        words[changes[i][0]] = changes[i][1];
        assert_string_equal(read_loader(magic), "the loader's tables are damaged");
        words[changes[i][0]] = sound;
    }
}

static void damage_in_multiboots_tables_is_named(void **state)
{
    static const uint32_t info[] = {0x48, [5] = 1, START + 76, [11] = 24, START + 52};
    static const uint32_t region[] = {20, MEGABYTE, 0, 2 * MEGABYTE, 0, 1};
    static const uint32_t module[] = {0x2000, 0x3000};
    static const uint32_t changes[][2] = {
        {5, UINT32_MAX},      {6, UINT32_MAX}, {11, UINT32_MAX}, {11, 3},
        {12, UINT32_MAX - 8}, {13, 0},         {20, 0x1000},
    };

    (void)state;
    memory_fake_reset(START, info, sizeof info);
    memcpy(&words[13], region, sizeof region);
    memcpy(&words[19], module, sizeof module);
    assert_each_is_damage(FAKE_MULTIBOOT, changes, sizeof changes / sizeof *changes);
}

static void damage_in_multiboot2s_tags_is_named(void **state)
{
    static const uint32_t info[] = {
        56, 0, 6, 40, 24, 0, MEGABYTE, 0, 2 * MEGABYTE, 0, 1, 0, 0, 8,
    };
    static const uint32_t changes[][2] = {
        {0, 48}, {0, UINT32_MAX}, {3, 0}, {3, 12}, {3, UINT32_MAX}, {4, 0}, {12, 99},
    };

    (void)state;
    memory_fake_reset(START, info, sizeof info);
    assert_each_is_damage(FAKE_MULTIBOOT2, changes, sizeof changes / sizeof *changes);

    /* Some loaders put it at address 0. */
    memory_fake_reset(0, info, sizeof info);
    assert_null(multiboot_read(&board, FAKE_MULTIBOOT2, 0, &(struct loader_extras){}));
}

/* Returns how many CPUs were found, or -1 if the tables were refused. */
static int read_acpi_with(uint32_t address, uint32_t value)
{
    static const uint32_t rsdp[9] = {[4] = RSDT};
    static const uint32_t rsdt[] = {NAME('R', 'S', 'D', 'T'), 44, [9] = FADT, MADT};
    static const uint32_t fadt[] = {NAME('F', 'A', 'C', 'P'), 116, [19] = 0x608};
    static const uint32_t madt[] = {
        NAME('A', 'P', 'I', 'C'), 60, [11] = 0x01000800, 1, 0x02000800, 1};

    memory_fake_reset(RSDT, rsdt, sizeof rsdt);
    memcpy(physical_to_virtual(FADT), fadt, sizeof fadt);
    memcpy(physical_to_virtual(MADT), madt, sizeof madt);
    memcpy(physical_to_virtual(address), &value, sizeof value);
    memset(&board, 0, sizeof board);
    return acpi_read(&board, rsdp, &(struct acpi_devices){}) ? -1 : (int)board.cpu_count;
}

static void acpi_is_read_only_as_far_as_it_is_sound(void **state)
{
    (void)state;
    assert_int_equal(read_acpi_with(0, 0), 2);
    assert_int_equal(read_acpi_with(RSDT + 4, UINT32_MAX), -1);
    assert_int_equal(read_acpi_with(FADT + 4, 36), -1);
    assert_int_equal(read_acpi_with(RSDT + 40, UINT32_MAX), 0);
    assert_int_equal(read_acpi_with(MADT + 4, UINT32_MAX), 0);
    assert_int_equal(read_acpi_with(MADT + 4, 56), 1);
    assert_int_equal(read_acpi_with(MADT + 52, 0x02000000), 1);
    assert_int_equal(read_acpi_with(MADT + 52, 0x02000100), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damage_in_multiboots_tables_is_named),
        cmocka_unit_test(damage_in_multiboot2s_tags_is_named),
        cmocka_unit_test(acpi_is_read_only_as_far_as_it_is_sound),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
