/* The counter driver on the fake register file. Register numbers are spelt out, as a check. */
#include "hal/x86/core_fake.h"

#define INSTRUCTIONS 0xC0

static const struct fake_cpu *const all_cpus[] = {
    &fake_thuban, &fake_bulldozer, &fake_zen2,    &fake_zen4,
    &fake_conroe, &fake_skylake,   &fake_icelake, NULL};

static struct bp_event raw(uint64_t code, uint64_t period)
{
    return (struct bp_event){BP_TYPE_RAW, BOTH_MODES, 0, code, period};
}

static unsigned how_many_fit(uint64_t code)
{
    unsigned count = 0;

    while (start(raw(code, 0)))
        count++;
    return count;
}

static void a_sound_cpu_has_all_its_counters_and_no_findings(void **state)
{
    (void)state;
    for (const struct fake_cpu *const *cpu = all_cpus; *cpu; cpu++) {
        boot(*cpu);
        assert_int_equal(report()->findings, 0);
        assert_int_equal(report()->counters, fake_x86.caps.counters);
        assert_int_equal(report()->fixed_counters, fake_x86.caps.intel_version ? 3 : 0);
        assert_int_equal(how_many_fit(0xC4), fake_x86.caps.counters);
    }
}

static void counts_go_on_across_the_wrap(void **state)
{
    const uint64_t step = (1ULL << 39) + 12345;

    (void)state;
    for (const struct fake_cpu *const *cpu = all_cpus; *cpu; cpu++) {
        boot(*cpu);
        struct bp_counter *counter = start(raw(INSTRUCTIONS, 0));
        for (int i = 0; i < 1000; i++) {
            assert_false(fake_x86_count(INSTRUCTIONS, step));
            assert_int_equal(events_of(counter), step);
        }
    }
}

static void every_period_gives_one_sample_and_skid_is_made_up(void **state)
{
    (void)state;
    for (const struct fake_cpu *const *cpu = all_cpus; *cpu; cpu++) {
        boot(*cpu);
        struct bp_counter *fixed_if_any = start(raw(INSTRUCTIONS, 1000));
        struct bp_counter *general = start(raw(INSTRUCTIONS, 2500));
        for (int i = 0; i < 1430; i++) {
            if (fake_x86_count(INSTRUCTIONS, 7))
                assert_true(nmi());
        }
        assert_int_equal(core.samples, 10 + 4);
        assert_int_equal(core.events_told + events_of(fixed_if_any) + events_of(general),
                         2 * 10010);
    }
}

static void a_period_beyond_the_hardware_is_armed_in_stretches(void **state)
{
    (void)state;
    boot(&fake_skylake);
    start(raw(0xC4, 5ULL << 30));
    for (int i = 0; i < 5; i++) {
        assert_int_equal(core.samples, 0);
        if (fake_x86_count(0xC4, 1ULL << 30))
            assert_true(nmi());
    }
    assert_int_equal(core.samples, 1);
}

static void perfmon_v2_freezes_acknowledges_reloads_and_thaws(void **state)
{
    (void)state;
    boot(&fake_zen4);
    start(raw(0x0287, 0x1000));
    assert_write(0, 0xC001020B, 0xFFFFFFFFF000);
    assert_write(1, 0xC001020A, 0x530287);
    assert_true(fake_x86_count(0x0287, 0x1001));
    fake_x86_forget_writes();
    assert_true(nmi());
    assert_write(0, 0xC0000301, 0);
    assert_write(1, 0xC0000302, 0x20);
    assert_write(2, 0xC001020B, 0xFFFFFFFFF001);
    assert_write(3, 0xC0000301, 0x3F);
    assert_int_equal(fake_x86.write_count, 4);
}

static void fixed_counters_share_their_control_register(void **state)
{
    struct bp_event user_cycles = {BP_TYPE_HARDWARE, BP_EVENT_USER, 0, BP_CYCLES, 1000};

    (void)state;
    boot(&fake_skylake);
    struct bp_counter *instructions = start(raw(INSTRUCTIONS, 0));
    start(user_cycles);
    assert_int_equal(*fake_x86_msr(0x38D), 0xA3);
    stop(instructions);
    assert_int_equal(*fake_x86_msr(0x38D), 0xA0);
    assert_int_equal(how_many_fit(INSTRUCTIONS), 1 + 4);
}

static void family_15h_keeps_its_scarce_counters_for_cycles(void **state)
{
    (void)state;
    boot(&fake_bulldozer);
    for (int i = 0; i < 3; i++)
        assert_non_null(start(raw(INSTRUCTIONS, 0)));
    assert_int_equal(how_many_fit(0x76), 3);
}

static void a_large_increment_takes_a_pair_in_order(void **state)
{
    (void)state;
    boot(&fake_zen2);
    struct bp_counter *flops = start(raw(0xFF03, 0x100));
    assert_write(0, 0xC0010209, 0xFFFFFFFFFF00);
    assert_write(1, 0xC001020B, 0xFFFF);
    assert_write(2, 0xC001020A, 0xF004000FF);
    assert_write(3, 0xC0010208, 0x53FF03);
    assert_non_null(start(raw(INSTRUCTIONS, 0)));
    assert_int_equal(how_many_fit(0xFF03), 1);

    fake_x86_forget_writes();
    stop(flops);
    assert_write(0, 0xC0010208, 0);
    assert_write(1, 0xC001020A, 0);
    assert_int_equal(how_many_fit(INSTRUCTIONS), 3);
}

static void a_late_nmi_is_claimed_for_a_while_and_a_foreign_one_is_not(void **state)
{
    (void)state;
    for (const struct fake_cpu *const *cpu = all_cpus; *cpu; cpu++) {
        boot(*cpu);
        struct bp_counter *counter = start(raw(INSTRUCTIONS, 100));
        assert_false(nmi());
        assert_true(fake_x86_count(INSTRUCTIONS, 100));
        stop(counter);
        assert_true(nmi());
        assert_int_equal(core.samples, 0);
        assert_int_equal(report()->findings, BP_FOUND_LATE_NMI);
        fake_x86.tsc += FAKE_CLOCK_HZ;
        assert_false(nmi());
    }
}

static void a_counter_that_firmware_holds_is_never_touched(void **state)
{
    (void)state;
    fake_x86_reset(&fake_zen4);
    *fake_x86_msr(0xC0010202) = 0x4200C2;
    *fake_x86_msr(0xC0010203) = 77;
    *fake_x86_msr(0xC0000301) = 0x2;
    boot_as_is(fake_x86.apic);
    assert_int_equal(report()->findings, BP_FOUND_HELD_COUNTER);

    start(raw(INSTRUCTIONS, 100));
    assert_int_equal(how_many_fit(INSTRUCTIONS), 4);
    fake_x86_count(INSTRUCTIONS, 100);
    fake_x86_forget_writes();
    assert_true(nmi());
    assert_write(0, 0xC0000301, 0x2);
    assert_int_equal(*fake_x86_msr(0xC0010202), 0x4200C2);
    assert_int_equal(*fake_x86_msr(0xC0010203), 77);
}

static void dead_and_slow_counters_are_named_and_not_used(void **state)
{
    (void)state;
    fake_x86_reset(&fake_thuban);
    fake_x86.stuck_slots = 0x1;
    fake_x86.slow_slots = 0x8;
    boot_as_is(fake_x86.apic);
    assert_int_equal(report()->findings, BP_FOUND_DEAD_COUNTER | BP_FOUND_SLOW_COUNTER);
    assert_int_equal(start(raw(INSTRUCTIONS, 0))->slot, 2);
    assert_int_equal(how_many_fit(INSTRUCTIONS), 1);
}

static void a_fault_on_any_one_register_is_survived(void **state)
{
    static const struct {
        const struct fake_cpu *cpu;
        uint32_t msr;
        unsigned counters;
    } rows[] = {
        {&fake_zen4, 0xC0010200, 5}, {&fake_zen4, 0xC001020B, 5},   {&fake_zen4, 0xC0000300, 6},
        {&fake_zen4, 0xC0000302, 6}, {&fake_skylake, 0x186, 3},     {&fake_skylake, 0x38D, 4},
        {&fake_skylake, 0x38E, 4},   {&fake_thuban, 0xC0010007, 3},
    };

    (void)state;
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        fake_x86_reset(rows[i].cpu);
        fake_x86.faulting_msr = rows[i].msr;
        boot_as_is(fake_x86.apic);
        assert_int_equal(report()->findings, BP_FOUND_MSR_FAULT);
        assert_int_equal(report()->counters, rows[i].counters);
        start(raw(INSTRUCTIONS, 100));
        assert_true(fake_x86_count(INSTRUCTIONS, 100));
        assert_true(nmi());
        assert_int_equal(core.samples, 1);
    }
}

static void an_emulator_with_no_pmu_offers_nothing_and_runs_on_the_tsc(void **state)
{
    (void)state;
    fake_x86_reset(&fake_zen1);
    fake_x86.ignores_writes = true;
    boot_as_is(fake_x86.apic);
    assert_int_equal(report()->counters, 0);
    assert_null(offer(raw(INSTRUCTIONS, 0)));
    fake_x86.tsc = 4242;
    assert_int_equal(core.cpu.hal.run_clock(), 4242);
}

static void the_run_clock_is_mperf_where_that_runs(void **state)
{
    (void)state;
    boot(&fake_zen4);
    *fake_x86_msr(0xE7) = 99;
    assert_int_equal(core.cpu.hal.run_clock(), 99);
}

static void x2apic_serves_too_and_with_no_apic_counters_only_count(void **state)
{
    (void)state;
    fake_x86_reset(&fake_skylake);
    boot_as_is(NULL);
    start(raw(INSTRUCTIONS, 100));
    for (int i = 0; i < 2; i++)
        assert_true(fake_x86_count(INSTRUCTIONS, 100) && nmi());

    fake_x86_reset(&fake_skylake);
    fake_x86.faulting_msr = 0x834;
    boot_as_is(NULL);
    assert_null(offer(raw(INSTRUCTIONS, 100)));
    assert_non_null(start(raw(INSTRUCTIONS, 0)));
    assert_false(nmi());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_cpu_has_all_its_counters_and_no_findings),
        cmocka_unit_test(counts_go_on_across_the_wrap),
        cmocka_unit_test(every_period_gives_one_sample_and_skid_is_made_up),
        cmocka_unit_test(a_period_beyond_the_hardware_is_armed_in_stretches),
        cmocka_unit_test(perfmon_v2_freezes_acknowledges_reloads_and_thaws),
        cmocka_unit_test(fixed_counters_share_their_control_register),
        cmocka_unit_test(family_15h_keeps_its_scarce_counters_for_cycles),
        cmocka_unit_test(a_large_increment_takes_a_pair_in_order),
        cmocka_unit_test(a_late_nmi_is_claimed_for_a_while_and_a_foreign_one_is_not),
        cmocka_unit_test(a_counter_that_firmware_holds_is_never_touched),
        cmocka_unit_test(dead_and_slow_counters_are_named_and_not_used),
        cmocka_unit_test(a_fault_on_any_one_register_is_survived),
        cmocka_unit_test(an_emulator_with_no_pmu_offers_nothing_and_runs_on_the_tsc),
        cmocka_unit_test(the_run_clock_is_mperf_where_that_runs),
        cmocka_unit_test(x2apic_serves_too_and_with_no_apic_counters_only_count),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
