/* Caches, TLBs and page walks, in the default geometry. */
#include "hal/x86/field.h"
#include "host/vpmu/model/emulator_fake.h"

enum {
    KIB = 1024,
    PRESENT = 0x1,
    LARGE = 0x81,
};

constexpr uint64_t CR0_PAGING = BP_BIT(31);
constexpr uint64_t CR4_PSE = BP_BIT(4);
constexpr uint64_t CR4_PAE = BP_BIT(5);

static struct vpmu_outcome touch(uint64_t address)
{
    return vpmu_memory_access(&emulator.cpu.memory, VPMU_DATA, address);
}

/* How the first access of a second lap goes. */
static struct vpmu_outcome after_a_lap(uint64_t size, uint64_t stride)
{
    for (uint64_t at = 0; at < size; at += stride)
        touch(at);
    return touch(0);
}

static void the_source_follows_the_working_set(void **)
{
    assert_int_equal(after_a_lap(32 * KIB, VPMU_LINE_SIZE).source, VPMU_FROM_L1);
    assert_int_equal(after_a_lap(64 * KIB, VPMU_LINE_SIZE).source, VPMU_FROM_L2);
    assert_int_equal(after_a_lap(KIB * KIB, VPMU_LINE_SIZE).source, VPMU_FROM_L3);
    assert_int_equal(after_a_lap(16 * KIB * KIB, VPMU_LINE_SIZE).source, VPMU_FROM_MEMORY);
}

static void a_full_set_loses_its_least_recently_used_line(void **)
{
    const uint64_t same_set = 32 * KIB / 8;

    after_a_lap(8 * same_set, same_set);
    touch(8 * same_set);
    assert_int_equal(touch(0).source, VPMU_FROM_L1);
    assert_int_equal(touch(same_set).source, VPMU_FROM_L2);
}

static void tlb_results_follow_the_number_of_pages(void **)
{
    assert_int_equal(after_a_lap(64 * VPMU_PAGE_SIZE, VPMU_PAGE_SIZE).tlb, VPMU_TLB_HIT);
    assert_int_equal(after_a_lap(128 * VPMU_PAGE_SIZE, VPMU_PAGE_SIZE).tlb, VPMU_TLB_REFILL);
    assert_int_equal(after_a_lap(4096 * VPMU_PAGE_SIZE, VPMU_PAGE_SIZE).tlb, VPMU_TLB_WALK);
}

static void the_fast_test_fails_where_state_would_change(void **)
{
    const struct vpmu_port *port = &emulator.cpu.memory.ports[VPMU_DATA];

    assert_false(vpmu_port_is_unmoved(port, 0, 8));
    touch(0);
    touch(VPMU_LINE_SIZE);
    assert_true(vpmu_port_is_unmoved(port, VPMU_LINE_SIZE - 8, 8));
    assert_false(vpmu_port_is_unmoved(port, VPMU_LINE_SIZE - 7, 8));
    touch(VPMU_PAGE_SIZE);
    assert_false(vpmu_port_is_unmoved(port, 0, 8));
}

static void put(uint64_t table, unsigned index, uint64_t entry, size_t size)
{
    memcpy(emulator.memory + table + index * size, &entry, size);
}

/* Page 1 and page 2 are one frame, and the second 2 MiB are a large page. */
static void page_in_long_mode(void)
{
    emulator.paging = (struct vpmu_paging){CR0_PAGING, 0x1000, CR4_PAE, true};
    put(0x1000, 0, 0x2000 | PRESENT, 8);
    put(0x2000, 0, 0x3000 | PRESENT, 8);
    put(0x2000, 1, 0x180000000 | LARGE, 8);
    put(0x3000, 0, 0x4000 | PRESENT, 8);
    put(0x3000, 1, 0x800000 | LARGE, 8);
    put(0x4000, 1, BP_BIT(63) | 0x77000 | PRESENT, 8);
    put(0x4000, 2, 0x77000 | PRESENT, 8);
}

static void assert_maps(uint64_t address, uint64_t physical, unsigned shift)
{
    struct vpmu_mapping mapping;

    assert_true(vpmu_translate(&emulator_guest, address, &mapping));
    assert_int_equal(mapping.physical, physical);
    assert_int_equal(mapping.page_shift, shift);
}

static void every_form_of_page_table_is_walked(void **)
{
    struct vpmu_mapping mapping;

    page_in_long_mode();
    assert_maps(0x1234, 0x77234, 12);
    assert_maps(0x212345, 0x812345, 21);
    assert_maps(0x41234567, 0x181234567, 30);
    assert_false(vpmu_translate(&emulator_guest, 0x3000, &mapping));

    emulator.paging = (struct vpmu_paging){CR0_PAGING, 0x5020, CR4_PAE, false};
    put(0x5020, 3, 0x3000 | PRESENT, 8);
    assert_maps(0xc0001234, 0x77234, 12);

    emulator.paging = (struct vpmu_paging){CR0_PAGING, 0x6000, CR4_PSE, false};
    put(0x6000, 0x300, 0x400000 | LARGE, 4);
    put(0x6000, 1, 0x7000 | PRESENT, 4);
    put(0x7000, 0x3ff, 0x55000 | PRESENT, 4);
    assert_maps(0xc0312345, 0x712345, 22);
    assert_maps(0x7ff123, 0x55123, 12);
}

static void caches_go_by_physical_address_unless_told_not_to(void **)
{
    page_in_long_mode();
    touch(0x1000);
    assert_int_equal(touch(0x2000).source, VPMU_FROM_L1);
    emulator.geometry.physical = false;
    vpmu_cpu_remap(&emulator.cpu, true);
    touch(0x1000);
    assert_int_equal(touch(0x2000).source, VPMU_FROM_MEMORY);
}

static void a_large_page_takes_one_entry_until_the_tables_change(void **)
{
    page_in_long_mode();
    assert_int_equal(touch(0x200000).tlb, VPMU_TLB_WALK);
    assert_int_equal(touch(0x3ff000).tlb, VPMU_TLB_HIT);
    vpmu_cpu_remap(&emulator.cpu, true);
    assert_int_equal(touch(0x3ff000).tlb, VPMU_TLB_WALK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMULATOR_TEST(the_source_follows_the_working_set),
        EMULATOR_TEST(a_full_set_loses_its_least_recently_used_line),
        EMULATOR_TEST(tlb_results_follow_the_number_of_pages),
        EMULATOR_TEST(the_fast_test_fails_where_state_would_change),
        EMULATOR_TEST(every_form_of_page_table_is_walked),
        EMULATOR_TEST(caches_go_by_physical_address_unless_told_not_to),
        EMULATOR_TEST(a_large_page_takes_one_entry_until_the_tables_change),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
