/* Expected values are those of the vendors' descriptions of each CPU. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "hal/amd-ibs/registers.h"
#include "hal/x86/hardware_fake.h"
#include "hal/x86/registers.h"

static struct bp_x86_caps caps_of(const struct fake_cpu *cpu)
{
    struct bp_x86_caps caps;

    bp_x86_read_caps(&caps, fake_x86_cpuid, cpu);
    return caps;
}

static void real_cpus_have_their_known_counters(void **state)
{
    static const struct {
        const struct fake_cpu *cpu;
        unsigned family, model, counters, bits, fixed, ibs;
    } rows[] = {
        {&fake_thuban, 0x10, 0x0A, 4, 48, 0, 0x1F}, {&fake_bulldozer, 0x15, 0x01, 6, 48, 0, 0xFF},
        {&fake_zen1, 0x17, 0x01, 6, 48, 0, 0},      {&fake_zen2, 0x17, 0x71, 6, 48, 0, 0x3FF},
        {&fake_zen4, 0x19, 0x61, 6, 48, 0, 0xBFF},  {&fake_zen5, 0x1A, 0x44, 6, 48, 0, 0x81BFF},
        {&fake_conroe, 6, 0x0F, 2, 40, 0x7, 0},     {&fake_skylake, 6, 0x5E, 4, 48, 0x7, 0},
        {&fake_icelake, 6, 0x7E, 8, 48, 0xF, 0},
    };

    (void)state;
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        const struct bp_x86_caps caps = caps_of(rows[i].cpu);

        assert_int_equal(caps.family, rows[i].family);
        assert_int_equal(caps.model, rows[i].model);
        assert_int_equal(caps.counters, rows[i].counters);
        assert_int_equal(caps.counter_bits, rows[i].bits);
        assert_int_equal(caps.fixed_counters, rows[i].fixed);
        assert_int_equal(caps.ibs, rows[i].ibs);
    }
}

static void zen1_describes_ibs_without_offering_it(void **state)
{
    (void)state;
    assert_true(caps_of(&fake_zen1).features & BP_X86_IBS_HIDDEN);
    assert_false(caps_of(&fake_zen2).features & BP_X86_IBS_HIDDEN);
}

static void ibs_without_its_leaf_has_the_basic_capabilities(void **state)
{
    struct fake_cpu barcelona = fake_thuban;

    (void)state;
    barcelona.ibs = 0;
    assert_int_equal(caps_of(&barcelona).ibs, 0x7);
}

static void a_future_amd_family_works_from_its_feature_bits(void **state)
{
    struct fake_cpu future = fake_zen5;

    (void)state;
    future.signature = 0x01300F00;
    future.perfmon.ebx = 12;
    const struct bp_x86_caps caps = caps_of(&future);
    assert_int_equal(caps.family, 0x22);
    assert_int_equal(caps.counters, BP_X86_MAX_COUNTERS);
    assert_true(caps.features & BP_X86_PERFMON_V2);
    assert_int_equal(caps.errata, 0);
}

static void a_hypervisor_that_offers_no_fixed_counters_is_believed(void **state)
{
    struct fake_cpu guest = fake_conroe;

    (void)state;
    guest.features_ecx |= BP_CPUID_ECX_HYPERVISOR;
    assert_int_equal(caps_of(&guest).fixed_counters, 0);
}

static void errata_end_where_their_models_do(void **state)
{
    (void)state;
    assert_true(bp_x86_ibs_errata(0x15, 0x1F) & BP_ERRATUM_IBS_STICKY_DATA3);
    assert_int_equal(bp_x86_ibs_errata(0x15, 0x30), 0);
    assert_true(bp_x86_ibs_errata(0x19, 0x0F) & BP_ERRATUM_IBS_FETCH_ZERO);
    assert_int_equal(bp_x86_ibs_errata(0x19, 0x11), 0);
    assert_int_equal(bp_x86_ibs_errata(0x19, 0x21), BP_ERRATUM_IBS_LINE_STATE);
}

static void fields_are_got_and_set_in_place(void **state)
{
    (void)state;
    assert_int_equal(BP_FIELD_GET(0x530287, BP_SELECT_UNIT_MASK), 2);
    assert_int_equal(BP_FIELD_SET(~0ULL, BP_IBS_DATA3_TLB_REFILL_LATENCY, 0x12345),
                     0x2345FFFFFFFFFFFF);
    assert_int_equal(BP_IBS_PERIOD_BITS(0x7ABCDE0), 0x7A0BCDE);
    assert_int_equal(BP_IBS_OP_PERIOD(0x7AEBCDE), 0x7ABCDE0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(real_cpus_have_their_known_counters),
        cmocka_unit_test(zen1_describes_ibs_without_offering_it),
        cmocka_unit_test(ibs_without_its_leaf_has_the_basic_capabilities),
        cmocka_unit_test(a_future_amd_family_works_from_its_feature_bits),
        cmocka_unit_test(a_hypervisor_that_offers_no_fixed_counters_is_believed),
        cmocka_unit_test(errata_end_where_their_models_do),
        cmocka_unit_test(fields_are_got_and_set_in_place),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
