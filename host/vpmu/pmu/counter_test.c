/* Both vendors' counters, their interrupts, and the faults that can be switched on. */
#include "host/vpmu/pmu/driver_fake.h"

constexpr uint64_t COUNTING = BP_SELECT_ENABLE | BP_SELECT_USER | BP_SELECT_KERNEL;
constexpr uint64_t INSTRUCTIONS = BP_AMD_EVENT_INSTRUCTIONS | COUNTING;
constexpr uint64_t WRAP = BP_BIT(48);
constexpr uint64_t FIXED_0 = BP_BIT(32);

static void sample_amd(uint64_t period)
{
    driver_write(BP_MSR_AMD_COUNTER(0), -period);
    driver_write(BP_MSR_AMD_SELECT(0), INSTRUCTIONS | BP_SELECT_INTERRUPT);
}

static void a_counter_interrupts_as_it_wraps_and_counts_on(void **)
{
    driver_boot("zen4", nullptr);
    sample_amd(1001);
    assert_int_equal(driver_run(VPMU_USER, 1000), 0);
    assert_int_equal(driver_read(BP_MSR_AMD_COUNTER(0)), WRAP - 1);
    assert_int_equal(driver_run(VPMU_USER, 10), 1);
    assert_int_equal(driver_read(BP_MSR_AMD_LEGACY_COUNTER(0)), 9);
    assert_int_equal(driver_read(BP_MSR_AMD_GLOBAL_STATUS), 1);
    driver_write(BP_MSR_AMD_GLOBAL_CLEAR, UINT64_MAX);
    assert_int_equal(driver_read(BP_MSR_AMD_GLOBAL_STATUS), 0);
}

static void a_counter_needs_its_mode_its_enable_and_the_global_bit(void **)
{
    driver_boot("zen4", nullptr);
    driver_write(BP_MSR_AMD_SELECT(5), INSTRUCTIONS & ~BP_SELECT_KERNEL);
    driver_run(VPMU_USER, 10);
    driver_run(VPMU_KERNEL, 200);
    driver_write(BP_MSR_AMD_GLOBAL_CONTROL, 0);
    driver_run(VPMU_USER, 3000);
    driver_write(BP_MSR_AMD_GLOBAL_CONTROL, BP_BIT(5));
    driver_run(VPMU_USER, 4);
    driver_write(BP_MSR_AMD_SELECT(5), INSTRUCTIONS & ~BP_SELECT_ENABLE);
    driver_run(VPMU_USER, 50000);
    assert_int_equal(driver_read(BP_MSR_AMD_COUNTER(5)), 14);
    assert_int_equal(driver_read(BP_MSR_MPERF), 53214);
}

static void only_an_event_that_needs_a_part_starts_it(void **)
{
    driver_boot("zen4", nullptr);
    driver_write(BP_MSR_AMD_SELECT(0), BP_AMD_EVENT_BRANCHES | COUNTING);
    assert_int_equal(emulator.machine.wanted_parts, 0);
    driver_write(BP_MSR_AMD_SELECT(0), BP_AMD_EVENT_BRANCH_MISSES | COUNTING);
    assert_int_equal(emulator.machine.wanted_parts, VPMU_PREDICTOR);
    assert_true(emulator.cpu.yield);
}

static void what_is_not_modelled_stays_at_zero(void **)
{
    driver_boot("zen4", nullptr);
    driver_write(BP_MSR_AMD_SELECT(0), BP_AMD_EVENT_FLOPS | COUNTING);
    driver_write(BP_MSR_AMD_SELECT(1), INSTRUCTIONS | BP_SELECT_EDGE);
    driver_run(VPMU_USER, 100);
    assert_int_equal(driver_read(BP_MSR_AMD_COUNTER(0)) | driver_read(BP_MSR_AMD_COUNTER(1)), 0);
}

static void registers_that_a_cpu_lacks_raise_gp(void **)
{
    uint64_t value;

    driver_boot("k10", nullptr);
    assert_false(driver_faults_on(BP_MSR_AMD_LEGACY_SELECT(3)));
    assert_true(driver_faults_on(BP_MSR_AMD_SELECT(0)));
    assert_true(driver_faults_on(BP_MSR_AMD_GLOBAL_CONTROL));
    assert_true(driver_faults_on(BP_MSR_IBS_BRANCH_TARGET));
    assert_true(driver_faults_on(BP_MSR_INTEL_SELECT(0)));
    assert_false(vpmu_pmu_rdpmc(&driver_pmu, 4, &value));
}

static void intel_extends_the_sign_of_a_narrow_write(void **)
{
    driver_boot("skylake", nullptr);
    driver_write(BP_MSR_INTEL_COUNTER(1), 0x1280000000);
    assert_int_equal(driver_read(BP_MSR_INTEL_WIDE_COUNTER(1)), 0xffff80000000);
    driver_write(BP_MSR_INTEL_WIDE_COUNTER(1), 0x1280000000);
    assert_int_equal(driver_read(BP_MSR_INTEL_COUNTER(1)), 0x1280000000);
    assert_false(vpmu_pmu_write_msr(&driver_pmu, BP_MSR_INTEL_WIDE_COUNTER(1), WRAP));
}

static void intel_masks_its_lvt_on_each_delivery(void **)
{
    uint64_t value;

    driver_boot("skylake", nullptr);
    driver_write(BP_MSR_INTEL_FIXED_CONTROL, BP_INTEL_FIXED_USER | BP_INTEL_FIXED_INTERRUPT);
    driver_write(BP_MSR_INTEL_GLOBAL_CONTROL, FIXED_0);
    driver_write(BP_MSR_INTEL_FIXED_COUNTER(0), WRAP - 10);
    assert_int_equal(driver_run(VPMU_USER, 16), 1);
    assert_true(vpmu_pmu_rdpmc(&driver_pmu, BP_RDPMC_FIXED, &value));
    assert_int_equal(value, 6);
    assert_int_equal(driver_read(BP_MSR_INTEL_GLOBAL_STATUS), FIXED_0);
    assert_int_equal(driver_read(BP_MSR_INTEL_GLOBAL_IN_USE), FIXED_0);
    assert_int_equal(driver_read(BP_MSR_X2APIC(BP_APIC_LVT_COUNTERS)),
                     BP_APIC_NMI | BP_APIC_MASKED);
    driver_write(BP_MSR_INTEL_FIXED_COUNTER(0), WRAP - 10);
    assert_int_equal(driver_run(VPMU_USER, 16), 0);
}

static void intel_version_2_lacks_later_registers(void **)
{
    driver_boot("skylake", nullptr);
    driver_caps.intel_version = 2;
    assert_false(driver_faults_on(BP_MSR_INTEL_GLOBAL_STATUS));
    assert_true(driver_faults_on(BP_MSR_INTEL_WIDE_COUNTER(0)));
    assert_true(driver_faults_on(BP_MSR_INTEL_GLOBAL_SET));
}

static void the_width_of_absent_counters_does_not_matter(void **)
{
    driver_boot("skylake", nullptr);
    driver_caps.counters = driver_caps.fixed_counters = 0;
    driver_caps.counter_bits = driver_caps.fixed_bits = UINT8_MAX;
    vpmu_pmu_reset(&driver_pmu, &emulator.cpu, &driver_caps, driver_pmu.faults);
    assert_true(driver_faults_on(BP_MSR_INTEL_WIDE_COUNTER(0)));
    assert_true(driver_faults_on(BP_MSR_INTEL_FIXED_COUNTER(0)));
    assert_int_equal(driver_read(BP_MSR_INTEL_GLOBAL_CONTROL), 0);
}

static void skid_delays_the_nmi(void **)
{
    driver_boot("zen4", "skid=50");
    sample_amd(100);
    assert_int_equal(driver_run(VPMU_USER, 148), 0);
    assert_int_equal(driver_run(VPMU_USER, 2), 1);
}

static void a_late_nmi_follows_one_that_was_served(void **)
{
    driver_boot("zen4", "late-nmi=50");
    sample_amd(100);
    assert_int_equal(driver_run(VPMU_USER, 100), 1);
    assert_int_equal(driver_run(VPMU_USER, 50), 1);
    assert_int_equal(driver_run(VPMU_USER, 5000), 0);
}

static void an_nmi_can_follow_a_stop(void **)
{
    driver_boot("zen4", "nmi-after-stop");
    sample_amd(1000000);
    assert_int_equal(driver_run(VPMU_USER, 20000), 0);
    driver_write(BP_MSR_AMD_SELECT(0), 0);
    assert_int_equal(driver_run(VPMU_USER, 100), 1);
}

static void one_msr_can_raise_gp(void **)
{
    driver_boot("zen4", "msr-gp=0xc0010203");
    assert_true(driver_faults_on(BP_MSR_AMD_COUNTER(1)));
    assert_false(driver_faults_on(BP_MSR_AMD_COUNTER(0)));
}

static void a_held_counter_runs_from_reset(void **)
{
    driver_boot("zen4", "held-counter=2");
    driver_run(VPMU_KERNEL, 10);
    assert_true(driver_read(BP_MSR_AMD_SELECT(2)) & BP_SELECT_ENABLE);
    assert_int_equal(driver_read(BP_MSR_AMD_COUNTER(2)), 10);
}

static void a_slow_counter_overflows_late(void **)
{
    driver_boot("zen4", "slow-counter");
    sample_amd(10);
    assert_int_equal(driver_run(VPMU_USER, 10 * VPMU_SLOW_DIVISOR - 2), 0);
    assert_int_equal(driver_run(VPMU_USER, 2), 1);
}

static void a_stuck_counter_keeps_its_value(void **)
{
    driver_boot("zen4", "stuck-counter=0");
    sample_amd(10);
    assert_int_equal(driver_run(VPMU_USER, 100), 0);
    assert_int_equal(driver_read(BP_MSR_AMD_COUNTER(0)), WRAP - 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMULATOR_TEST(a_counter_interrupts_as_it_wraps_and_counts_on),
        EMULATOR_TEST(a_counter_needs_its_mode_its_enable_and_the_global_bit),
        EMULATOR_TEST(only_an_event_that_needs_a_part_starts_it),
        EMULATOR_TEST(what_is_not_modelled_stays_at_zero),
        EMULATOR_TEST(registers_that_a_cpu_lacks_raise_gp),
        EMULATOR_TEST(intel_extends_the_sign_of_a_narrow_write),
        EMULATOR_TEST(intel_masks_its_lvt_on_each_delivery),
        EMULATOR_TEST(intel_version_2_lacks_later_registers),
        EMULATOR_TEST(the_width_of_absent_counters_does_not_matter),
        EMULATOR_TEST(skid_delays_the_nmi),
        EMULATOR_TEST(a_late_nmi_follows_one_that_was_served),
        EMULATOR_TEST(an_nmi_can_follow_a_stop),
        EMULATOR_TEST(one_msr_can_raise_gp),
        EMULATOR_TEST(a_held_counter_runs_from_reset),
        EMULATOR_TEST(a_slow_counter_overflows_late),
        EMULATOR_TEST(a_stuck_counter_keeps_its_value),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
