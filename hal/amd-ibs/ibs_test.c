/* The IBS driver on the fake register file. Register numbers are spelt out, as a check. */
#include "hal/amd-ibs/registers.h"
#include "hal/x86/core_fake.h"

#define FETCH_CTL 0xC0011030
#define OP_CTL 0xC0011033

static struct bp_event op(uint64_t mode, uint64_t period)
{
    return (struct bp_event){BP_TYPE_IBS_OP, BOTH_MODES, 0, mode, period};
}

static struct bp_event fetch(uint64_t mode, uint64_t period)
{
    return (struct bp_event){BP_TYPE_IBS_FETCH, BOTH_MODES, 0, mode, period};
}

static struct bp_event precise(uint16_t type, uint64_t config)
{
    return (struct bp_event){type, BOTH_MODES | BP_EVENT_PRECISE, 0, config, 0x1000};
}

/* The register after each control register is the sample's address. */
static void tag(uint32_t ctl, uint64_t address)
{
    *fake_x86_msr(ctl) |= ctl == OP_CTL ? BP_BIT(18) : BP_BIT(49);
    *fake_x86_msr(ctl + 1) = address;
    fake_x86_forget_writes();
}

static uint64_t control_for(const struct fake_cpu *cpu, struct bp_event event, uint32_t ctl)
{
    boot(cpu);
    start(event);
    return *fake_x86_msr(ctl);
}

static void periods_are_rounded_and_kept_in_range(void **state)
{
    (void)state;
    assert_int_equal(control_for(&fake_zen4, op(0, 0x123456F), OP_CTL), 0x1223456);
    assert_int_equal(control_for(&fake_zen4, op(0, 1), OP_CTL), 0x20009);
    assert_int_equal(control_for(&fake_zen4, op(0, 1ULL << 40), OP_CTL), 0x7F2FFFF);
    assert_int_equal(control_for(&fake_thuban, op(0, 1ULL << 40), OP_CTL), 0x2FFFF);
    assert_int_equal(control_for(&fake_zen4, fetch(0, 1ULL << 40), FETCH_CTL), 0x100000000FFFF);
}

static void modes_need_their_capabilities(void **state)
{
    struct fake_cpu no_fetch = fake_zen2;

    (void)state;
    no_fetch.ibs = 0x3FD;
    boot(&no_fetch);
    assert_null(offer(fetch(0, 1000)));
    assert_null(offer(op(BP_IBS_OP_L3_MISS_ONLY, 1000)));
    boot(&fake_zen4);
    assert_non_null(offer(op(BP_IBS_OP_L3_MISS_ONLY, 1000)));
    assert_null(offer(op(BP_IBS_OP_LATENCY_ENABLE, 1000)));
    boot(&fake_zen5);
    assert_non_null(offer(op(BP_IBS_OP_LATENCY_ENABLE, 1000)));
    boot(&fake_zen1);
    assert_null(offer(op(0, 1000)));
}

static void a_cpu_with_no_fetch_unit_needs_none_of_its_registers(void **state)
{
    struct fake_cpu no_fetch = fake_zen3;

    (void)state;
    no_fetch.ibs = 0x3FD; /* as some Zen 3 clients have it: the extended register's bit is set */
    fake_x86_reset(&no_fetch);
    fake_x86.faulting_msr = 0xC001103C;
    boot_as_is(fake_x86.apic);
    assert_non_null(offer(op(0, 1000)));
}

static void precise_cycles_and_ops_become_op_samples(void **state)
{
    (void)state;
    assert_int_equal(control_for(&fake_zen4, precise(BP_TYPE_HARDWARE, BP_CYCLES), OP_CTL),
                     0x20100);
    assert_int_equal(control_for(&fake_zen4, precise(BP_TYPE_RAW, 0xC1), OP_CTL), 0xA0100);
    assert_null(start(op(0, 1000)));
    assert_null(offer(precise(BP_TYPE_HARDWARE, BP_BRANCHES)));
    boot(&fake_skylake);
    assert_null(offer(precise(BP_TYPE_HARDWARE, BP_CYCLES)));
}

static void an_op_sample_has_its_registers_and_keeps_the_random_count(void **state)
{
    (void)state;
    boot(&fake_zen4);
    struct bp_counter *counter = start(op(BP_IBS_OP_COUNT_OPS, 0x1000));
    tag(OP_CTL, 0x401000);
    *fake_x86_msr(OP_CTL) |= 0x1A5ULL << 32;
    *fake_x86_msr(0xC0011038) = 0xDA7A;
    *fake_x86_msr(0xC001103B) = 0x402000;
    assert_true(nmi());

    assert_int_equal(core.ibs.pc, 0x401000);
    assert_int_equal(core.ibs.count, 8);
    assert_int_equal(core.ibs.registers[BP_OP_CTL], 0x1A5000E0100);
    assert_int_equal(core.ibs.registers[BP_OP_DC_LINADDR], 0xDA7A);
    assert_int_equal(core.ibs.registers[BP_OP_BR_TARGET], 0x402000);
    assert_int_equal(core.events_told, 0x1000);
    assert_int_equal(*fake_x86_msr(OP_CTL), 0x25000A0100);
    *fake_x86_msr(OP_CTL) += 0x300ULL << 32;
    assert_int_equal(events_of(counter), 0x300);
    assert_int_equal(events_of(counter), 0);
}

static void one_nmi_serves_both_units(void **state)
{
    (void)state;
    boot(&fake_zen2);
    start(op(0, 0x1000));
    start(fetch(0, 0x2000));
    assert_false(nmi());
    tag(OP_CTL, 1);
    tag(FETCH_CTL, 2);
    assert_true(nmi());
    assert_int_equal(core.samples, 2);
    assert_write(0, FETCH_CTL, 0);
    assert_write(1, FETCH_CTL, 0x1000000000200);
    assert_write(2, OP_CTL, 0x20100);
}

static void stopping_keeps_a_waiting_sample_and_claims_its_nmi(void **state)
{
    (void)state;
    boot(&fake_zen4);
    struct bp_counter *counter = start(op(0, 0x1000));
    tag(OP_CTL, 0x401000);
    assert_int_equal(events_of(counter), 0x1000);
    stop(counter);
    assert_int_equal(*fake_x86_msr(OP_CTL), 0);
    assert_true(nmi());
    assert_int_equal(core.samples, 1);
    assert_int_equal(core.events_told, 0);
}

static void an_op_with_no_address_takes_the_interrupts(void **state)
{
    (void)state;
    boot(&fake_zen4);
    start(op(0, 0x1000));
    tag(OP_CTL, 0xBAD);
    *fake_x86_msr(0xC0011035) = BP_BIT(38);
    assert_true(nmi());
    assert_int_equal(core.ibs.pc, interrupted_frame.pc);
}

static void family_10h_gets_an_lvt_and_stops_in_two_steps(void **state)
{
    (void)state;
    boot(&fake_thuban);
    assert_int_equal(*fake_x86_msr(0xC001103A), 0x101);
    assert_int_equal(bp_apic_read(fake_x86.apic, 0x510), 0x400);
    struct bp_counter *counter = start(op(0, 0x1000));
    fake_x86_forget_writes();
    stop(counter);
    assert_write(0, OP_CTL, 0x20000);
    assert_write(1, OP_CTL, 0);
}

static void bulldozer_has_its_sticky_bits_cleared(void **state)
{
    (void)state;
    boot(&fake_bulldozer);
    start(op(0, 0x1000));
    tag(OP_CTL, 1);
    *fake_x86_msr(0xC0011037) = 0x48;
    assert_true(nmi());
    assert_int_equal(core.ibs.registers[BP_OP_DATA3], 0x48);
    assert_write(0, 0xC0011037, 0);
}

static void zen3_drops_a_fetch_from_address_zero_and_goes_on(void **state)
{
    (void)state;
    boot(&fake_zen3);
    start(fetch(0, 0x1000));
    tag(FETCH_CTL, 0);
    assert_true(nmi());
    assert_int_equal(core.dropped, 1);
    assert_int_equal(*fake_x86_msr(FETCH_CTL), 0x1000000000100);
}

static void assert_unusable(uint32_t cause)
{
    boot_as_is(fake_x86.apic);
    assert_int_equal(report()->findings, BP_FOUND_IBS_UNUSABLE | cause);
    assert_int_equal(report()->ibs_capabilities, 0);
    assert_null(offer(op(0, 1000)));
}

static void ibs_that_faults_is_held_or_has_no_interrupt_is_left_alone(void **state)
{
    (void)state;
    for (uint32_t msr = FETCH_CTL; msr <= 0xC001103C; msr++) {
        fake_x86_reset(&fake_zen4);
        fake_x86.faulting_msr = msr;
        assert_unusable(BP_FOUND_MSR_FAULT);
    }
    fake_x86_reset(&fake_zen4);
    *fake_x86_msr(OP_CTL) = 0x20100;
    assert_unusable(BP_FOUND_HELD_COUNTER);
    assert_int_equal(*fake_x86_msr(OP_CTL), 0x20100);
    fake_x86_reset(&fake_zen4);
    *fake_x86_msr(0xC001103A) = 0;
    assert_unusable(0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(periods_are_rounded_and_kept_in_range),
        cmocka_unit_test(modes_need_their_capabilities),
        cmocka_unit_test(a_cpu_with_no_fetch_unit_needs_none_of_its_registers),
        cmocka_unit_test(precise_cycles_and_ops_become_op_samples),
        cmocka_unit_test(an_op_sample_has_its_registers_and_keeps_the_random_count),
        cmocka_unit_test(one_nmi_serves_both_units),
        cmocka_unit_test(stopping_keeps_a_waiting_sample_and_claims_its_nmi),
        cmocka_unit_test(an_op_with_no_address_takes_the_interrupts),
        cmocka_unit_test(family_10h_gets_an_lvt_and_stops_in_two_steps),
        cmocka_unit_test(bulldozer_has_its_sticky_bits_cleared),
        cmocka_unit_test(zen3_drops_a_fetch_from_address_zero_and_goes_on),
        cmocka_unit_test(ibs_that_faults_is_held_or_has_no_interrupt_is_left_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
