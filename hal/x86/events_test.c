/* The event table, judged by libpfm4's. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>
#include <perfmon/pfmlib.h>

#include "hal/x86/events.h"
#include "hal/x86/hardware_fake.h"
#include "hal/x86/registers.h"

#define HARDWARE(name) {.type = BP_TYPE_HARDWARE, .config = (name)}
#define CACHE(cache, operation, result) \
    {.type = BP_TYPE_CACHE,             \
     .config = BP_CACHE_EVENT(BP_CACHE_##cache, BP_CACHE_##operation, BP_CACHE_##result)}
#define UNSUPPORTED UINT64_MAX

static uint64_t select_on(const struct fake_cpu *cpu, struct bp_event event)
{
    uint64_t select;

    fake_x86_reset(cpu);
    return bp_x86_event_select(&fake_x86.caps, &event, &select) ? select : UNSUPPORTED;
}

static uint32_t slots_on(const struct fake_cpu *cpu, uint64_t select)
{
    fake_x86_reset(cpu);
    return bp_x86_event_slots(&fake_x86.caps, select);
}

static void codes_agree_with_libpfm(void **state)
{
    static const struct {
        const struct fake_cpu *cpu;
        struct bp_event event;
        const char *name;
    } rows[] = {
        {&fake_thuban, HARDWARE(BP_CYCLES), "amd64_fam10h_istanbul::CPU_CLK_UNHALTED"},
        {&fake_thuban, HARDWARE(BP_STALLED_BACKEND), "amd64_fam10h_istanbul::DISPATCH_STALLS"},
        {&fake_thuban, CACHE(L1I, READ, MISS), "amd64_fam10h_istanbul::INSTRUCTION_CACHE_MISSES"},
        {&fake_zen4, HARDWARE(BP_INSTRUCTIONS), "amd64_fam19h_zen4::RETIRED_INSTRUCTIONS"},
        {&fake_zen4, HARDWARE(BP_BRANCHES), "amd64_fam19h_zen4::RETIRED_BRANCH_INSTRUCTIONS"},
        {&fake_zen4, HARDWARE(BP_REF_CYCLES), "amd64_fam19h_zen4::P0_FREQ_CYCLES_NOT_IN_HALT"},
        {&fake_skylake, HARDWARE(BP_CACHE_MISSES), "skl::LONGEST_LAT_CACHE:MISS"},
        {&fake_skylake, HARDWARE(BP_BRANCH_MISSES), "skl::MISPREDICTED_BRANCH_RETIRED"},
        {&fake_skylake, CACHE(L1D, READ, ACCESS), "skl::MEM_INST_RETIRED:ALL_LOADS"},
        {&fake_skylake, CACHE(L1D, WRITE, ACCESS), "skl::MEM_INST_RETIRED:ALL_STORES"},
        {&fake_skylake, CACHE(L1D, READ, MISS), "skl::L1D:REPLACEMENT"},
        {&fake_skylake, CACHE(L1I, READ, MISS), "skl::ICACHE_64B:IFTAG_MISS"},
        {&fake_skylake, CACHE(DTLB, READ, MISS), "skl::DTLB_LOAD_MISSES:WALK_COMPLETED"},
        {&fake_skylake, CACHE(DTLB, WRITE, MISS), "skl::DTLB_STORE_MISSES:WALK_COMPLETED"},
        {&fake_skylake, CACHE(ITLB, READ, ACCESS), "skl::ITLB_MISSES:STLB_HIT"},
        {&fake_skylake, CACHE(ITLB, READ, MISS), "skl::ITLB_MISSES:WALK_COMPLETED"},
    };

    (void)state;
    setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
    assert_int_equal(pfm_initialize(), PFM_SUCCESS);
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        uint64_t codes[2];
        pfm_pmu_encode_arg_t encoding = {.codes = codes, .count = 2, .size = sizeof encoding};

        if (pfm_get_os_event_encoding(rows[i].name, PFM_PLM0, PFM_OS_NONE, &encoding))
            fail_msg("libpfm does not know %s", rows[i].name);
        assert_int_equal(select_on(rows[i].cpu, rows[i].event), codes[0] & BP_SELECT_CODE);
    }
    pfm_terminate();
}

static void an_event_that_the_cpu_lacks_is_unsupported(void **state)
{
    struct fake_cpu no_llc_events = fake_skylake;

    (void)state;
    no_llc_events.perfmon.ebx = 0x18;
    assert_true(select_on(&no_llc_events, (struct bp_event)HARDWARE(BP_CACHE_MISSES)) ==
                UNSUPPORTED);
    assert_true(select_on(&fake_zen4, (struct bp_event)HARDWARE(BP_STALLED_BACKEND)) ==
                UNSUPPORTED);
    assert_true(select_on(&fake_zen2, (struct bp_event)HARDWARE(BP_REF_CYCLES)) == UNSUPPORTED);
    assert_true(select_on(&fake_zen4, (struct bp_event)HARDWARE(1ULL << 32)) == UNSUPPORTED);
    assert_true(select_on(&fake_icelake, (struct bp_event)CACHE(L1D, READ, MISS)) == UNSUPPORTED);
}

static struct bp_event raw(uint64_t config)
{
    return (struct bp_event){.type = BP_TYPE_RAW, .config = config};
}

static void a_raw_event_loses_the_drivers_bits_and_is_refused_for_others(void **state)
{
    (void)state;
    assert_int_equal(select_on(&fake_zen4, raw(0xFFFDFFFFF)), 0xFFF84FFFF);
    assert_int_equal(select_on(&fake_skylake, raw(0xFFDFFFFF)), 0xFF84FFFF);
    assert_int_equal(select_on(&fake_skylake, raw(0x3C | BP_SELECT_ANY_THREAD)), UNSUPPORTED);
    assert_int_equal(select_on(&fake_skylake, raw(0x10000003C)), UNSUPPORTED); /* IN_TX */
    assert_int_equal(select_on(&fake_zen4, raw(0x76 | BP_SELECT_GUEST_ONLY)), UNSUPPORTED);
}

static void only_architectural_events_go_past_intels_fourth_counter(void **state)
{
    (void)state;
    fake_x86_reset(&fake_skylake);
    fake_x86.caps.counters = 8;
    assert_int_equal(bp_x86_event_slots(&fake_x86.caps, 0x412E), 0xFF);
    assert_int_equal(bp_x86_event_slots(&fake_x86.caps, 0x00C5), 0xFF);
    assert_int_equal(bp_x86_event_slots(&fake_x86.caps, 0x81D0), 0x0F);
}

static void family_15h_places_events_by_unit(void **state)
{
    (void)state;
    assert_int_equal(slots_on(&fake_bulldozer, 0x76), 0x07);
    assert_int_equal(slots_on(&fake_bulldozer, 0x05), 0x38);
    assert_int_equal(slots_on(&fake_bulldozer, 0xC0), 0x3F);
    assert_int_equal(slots_on(&fake_bulldozer, 0x746), 0x07);
    assert_int_equal(slots_on(&fake_bulldozer, 0xE0), 0);
}

static void family_15h_has_events_that_fit_fewer_counters_than_their_unit(void **state)
{
    (void)state;
    assert_int_equal(slots_on(&fake_bulldozer, 0xFF03), 0x08);
    assert_int_equal(slots_on(&fake_bulldozer, 0x2E), 0x09);
    assert_int_equal(slots_on(&fake_bulldozer, 0x43), 0x07);
    assert_int_equal(slots_on(&fake_bulldozer, 0x100000087), 0x01);
    assert_int_equal(slots_on(&fake_bulldozer, 0x1000000C0), 0x38);
}

static void flops_need_an_even_counter_from_zen_on(void **state)
{
    (void)state;
    assert_int_equal(slots_on(&fake_zen2, 0xFF03), 0x15);
    assert_int_equal(slots_on(&fake_thuban, 0xFF03), 0x0F);
}

static void fixed_counters_take_only_their_own_plain_event(void **state)
{
    (void)state;
    assert_int_equal(slots_on(&fake_skylake, 0xC0), 0x10F);
    assert_int_equal(slots_on(&fake_skylake, 0xC0 | BP_SELECT_INVERT), 0x00F);
    assert_int_equal(slots_on(&fake_skylake, 0x300), 0x400);
    assert_int_equal(slots_on(&fake_skylake, 0x400), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(codes_agree_with_libpfm),
        cmocka_unit_test(an_event_that_the_cpu_lacks_is_unsupported),
        cmocka_unit_test(a_raw_event_loses_the_drivers_bits_and_is_refused_for_others),
        cmocka_unit_test(only_architectural_events_go_past_intels_fourth_counter),
        cmocka_unit_test(family_15h_places_events_by_unit),
        cmocka_unit_test(family_15h_has_events_that_fit_fewer_counters_than_their_unit),
        cmocka_unit_test(flops_need_an_even_counter_from_zen_on),
        cmocka_unit_test(fixed_counters_take_only_their_own_plain_event),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
