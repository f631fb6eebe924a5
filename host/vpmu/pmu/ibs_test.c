/* Which instructions IBS picks, and what it says of them. */
#include "host/vpmu/pmu/driver_fake.h"

constexpr int CODE = 0x1000;
constexpr int DATA = 0x100000;
constexpr int PERIOD = 0x400;
constexpr uint64_t BY_OPS = BP_IBS_OP_ENABLE | BP_IBS_OP_COUNT_OPS | BP_IBS_PERIOD_BITS(PERIOD);
/* lock addl $1, (%rdi); nop; nop; jnz */
#define LOOP "f0830701 90 90 75f8"
constexpr int LOOP_SIZE = 8;
constexpr int BRANCH = CODE + 6;

static uint64_t rounds;

/* Runs the loop until a sample is due. Its access moves on by `stride` each round. */
static uint64_t sample(uint64_t control, uint64_t stride)
{
    struct vpmu_block *block = emulator_block(CODE, VPMU_USER, LOOP);
    uint32_t message;

    driver_write(BP_MSR_IBS_OP_CTL, control);
    emulator_enter(block, CODE);
    while (!vpmu_pmu_take_interrupt(&driver_pmu, &message)) {
        emulator_access(block, 0, DATA + rounds++ * stride);
        emulator_enter(block, CODE);
    }
    vpmu_cpu_cut(&emulator.cpu, CODE);
    return driver_read(BP_MSR_IBS_OP_RIP);
}

static void each_instruction_of_a_loop_is_as_likely(void **)
{
    unsigned at_offset[LOOP_SIZE] = {};

    driver_boot("zen4", nullptr);
    for (unsigned i = 0; i < 4000; i++)
        at_offset[sample(BY_OPS, 0) - CODE]++;
    /* The standard deviation is 27. */
    assert_in_range(at_offset[0], 900, 1100);
    for (unsigned offset = 4; offset <= 6; offset++)
        assert_in_range(at_offset[offset], 900, 1100);
    assert_in_range(emulator_total(VPMU_INSTRUCTIONS) / 4000, PERIOD * 0.99, PERIOD * 1.01);
}

static void a_branch_has_its_outcome_and_target(void **)
{
    driver_boot("zen4", nullptr);
    while (sample(BY_OPS, 0) != BRANCH)
        assert_int_equal(driver_read(BP_MSR_IBS_OP_DATA) & BP_IBS_DATA_BRANCH, 0);
    assert_int_equal(driver_read(BP_MSR_IBS_OP_DATA) >> 32,
                     (BP_IBS_DATA_BRANCH | BP_IBS_DATA_TAKEN) >> 32);
    assert_int_equal(driver_read(BP_MSR_IBS_BRANCH_TARGET), CODE);
    assert_int_equal(driver_read(BP_MSR_IBS_OP_DATA3), 0);
    assert_int_equal(driver_read(BP_MSR_IBS_OP_CTL) & ~BP_IBS_OP_COUNT_RANDOM,
                     BY_OPS | BP_IBS_OP_VALID);
}

static void the_l3_filter_keeps_only_misses_and_they_are_whole(void **)
{
    const struct vpmu_geometry *geometry = &emulator.geometry;
    const uint64_t flags = BP_IBS_DATA3_LOAD | BP_IBS_DATA3_STORE | BP_IBS_DATA3_LOCKED |
                           BP_IBS_DATA3_CACHE_MISS | BP_IBS_DATA3_L2_MISS |
                           BP_IBS_DATA3_L1_TLB_MISS | BP_IBS_DATA3_L2_TLB_MISS |
                           BP_IBS_DATA3_LINEAR_VALID | BP_IBS_DATA3_PHYSICAL_VALID;

    driver_boot("zen4", nullptr);
    for (unsigned i = 0; i < 20; i++) {
        assert_int_equal(sample(BY_OPS | BP_IBS_OP_L3_MISS_ONLY, VPMU_PAGE_SIZE), CODE);
        assert_int_equal(driver_read(BP_MSR_IBS_DATA_LINEAR), DATA + (rounds - 1) * VPMU_PAGE_SIZE);
    }
    assert_int_equal(driver_read(BP_MSR_IBS_DATA_PHYSICAL), driver_read(BP_MSR_IBS_DATA_LINEAR));
    assert_int_equal(BP_IBS_SOURCE(driver_read(BP_MSR_IBS_OP_DATA2)), BP_IBS_SOURCE_DRAM);
    assert_int_equal(driver_read(BP_MSR_IBS_OP_DATA3),
                     flags | BP_FIELD_MAKE(BP_IBS_DATA3_WIDTH, 3) |
                         BP_FIELD_MAKE(BP_IBS_DATA3_OPEN_REQUESTS, 1) |
                         BP_FIELD_MAKE(BP_IBS_DATA3_MISS_LATENCY, geometry->memory_latency) |
                         BP_FIELD_MAKE(BP_IBS_DATA3_TLB_REFILL_LATENCY, geometry->walk_latency));
}

static void the_latency_filter_keeps_only_slow_loads(void **)
{
    driver_boot("zen4", nullptr);
    driver_caps.ibs |= BP_IBS_CAP_LOAD_LATENCY;
    for (unsigned i = 0; i < 20; i++) {
        sample(BY_OPS | BP_IBS_OP_LATENCY_ENABLE, VPMU_LINE_SIZE / 2);
        assert_int_equal(BP_FIELD_GET(driver_read(BP_MSR_IBS_OP_DATA3), BP_IBS_DATA3_MISS_LATENCY),
                         emulator.geometry.memory_latency);
    }
}

static void k10_lacks_the_later_fields(void **)
{
    driver_boot("k10", nullptr);
    while (sample(BY_OPS, VPMU_PAGE_SIZE) != CODE)
        continue;
    assert_true(driver_read(BP_MSR_IBS_OP_DATA3) & BP_IBS_DATA3_CACHE_MISS);
    assert_int_equal(driver_read(BP_MSR_IBS_OP_DATA3) & (BP_BITS(31, 20) | BP_BITS(63, 48)), 0);
}

static void the_op_count_can_be_read_and_a_sample_stops_it(void **)
{
    driver_boot("zen4", nullptr);
    driver_write(BP_MSR_IBS_OP_CTL, BY_OPS | BP_FIELD_MAKE(BP_IBS_OP_COUNT, 7));
    assert_int_equal(driver_run(VPMU_USER, 100), 0);
    assert_int_equal(BP_FIELD_GET(driver_read(BP_MSR_IBS_OP_CTL), BP_IBS_OP_COUNT), 107);
    assert_int_equal(driver_run(VPMU_USER, 2 * PERIOD), 1);
    assert_int_equal(driver_run(VPMU_USER, 10 * PERIOD), 0);
}

static void zen2_restarts_its_fetch_count_only_as_the_enable_rises(void **)
{
    const uint64_t control = BP_IBS_FETCH_ENABLE | BP_IBS_PERIOD_BITS(PERIOD);

    driver_boot("zen2", nullptr);
    driver_write(BP_MSR_IBS_FETCH_CTL, control);
    assert_int_equal(driver_run(VPMU_USER, 4 * PERIOD), 1);
    assert_int_equal(driver_read(BP_MSR_IBS_FETCH_LINEAR), CODE);
    assert_int_equal(driver_read(BP_MSR_IBS_FETCH_CTL),
                     control | BP_FIELD_MAKE(BP_IBS_FETCH_COUNT, PERIOD / BP_IBS_PERIOD_UNIT) |
                         BP_FIELD_MAKE(BP_IBS_FETCH_LATENCY, 1) | BP_IBS_FETCH_VALID |
                         BP_IBS_FETCH_COMPLETED | BP_IBS_FETCH_PHYSICAL_VALID);
    driver_write(BP_MSR_IBS_FETCH_CTL, control);
    assert_int_equal(driver_run(VPMU_USER, 2), 1);
    driver_write(BP_MSR_IBS_FETCH_CTL, 0);
    driver_write(BP_MSR_IBS_FETCH_CTL, control);
    assert_int_equal(driver_run(VPMU_USER, 2), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMULATOR_TEST(each_instruction_of_a_loop_is_as_likely),
        EMULATOR_TEST(a_branch_has_its_outcome_and_target),
        EMULATOR_TEST(the_l3_filter_keeps_only_misses_and_they_are_whole),
        EMULATOR_TEST(the_latency_filter_keeps_only_slow_loads),
        EMULATOR_TEST(k10_lacks_the_later_fields),
        EMULATOR_TEST(the_op_count_can_be_read_and_a_sample_stops_it),
        EMULATOR_TEST(zen2_restarts_its_fetch_count_only_as_the_enable_rises),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
