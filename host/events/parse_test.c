/* The event grammar. Expected numbers are perf's, and those of AMD's and Intel's manuals. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "hal/amd-ibs/registers.h"
#include "host/events/names.h"
#include "host/events/parse.h"
#include "host/events/vendor.h"

enum {
    U = BP_EVENT_USER,
    K = BP_EVENT_KERNEL,
    P = BP_EVENT_PRECISE,
    G = BP_EVENT_GROUPED,
};

/* As CPUID gives them, with no NUL. */
#define AMD {'A', 'u', 't', 'h', 'e', 'n', 't', 'i', 'c', 'A', 'M', 'D'}
#define INTEL {'G', 'e', 'n', 'u', 'i', 'n', 'e', 'I', 'n', 't', 'e', 'l'}

static const struct bp_pmu_report zen4 = {.vendor = AMD, .signature = 0xa10f11};
static const struct bp_pmu_report skylake = {.vendor = INTEL, .signature = 0x506e3};

static struct bp_event parse_one(const char *text, const struct bp_pmu_report *cpu)
{
    g_autoptr(GError) error = nullptr;
    struct event_list list = {};

    if (!events_parse(&list, text, cpu, &error))
        fail_msg("%s", error->message);
    assert_int_equal(list.count, 1);

    const struct bp_event event = list.events[0];

    events_clear(&list);
    return event;
}

static void each_form_gives_its_event_and_a_name_that_parses_back(void **state)
{
    static const struct {
        const char *text;
        unsigned type, flags;
        uint64_t config;
        const char *name;
    } rows[] = {
        {"cpu-cycles", 0, U | K, 0, "cycles"},
        {" instructions:u ", 0, U, 1, "instructions:u"},
        {"cycles:kpp", 0, K | P, 0, "cycles:kp"},
        {"cs", 1, U | K, 3, "context-switches"},
        {"L1-dcache-load-misses", 3, U | K, 0x10000, "L1-dcache-load-misses"},
        {"dTLB-stores", 3, U | K, 0x103, "dTLB-stores"},
        {"rc0:k", 4, K, 0xc0, "rc0:k"},
        {"0:5", 0, U | K, 5, "branch-misses"},
        {"4:0xc2:u", 4, U, 0xc2, "rc2:u"},
        {"cpu/event=0x1c0,umask=3,inv,cmask=2/u", 4, U, 0x1028003c0, "r1028003c0:u"},
        {"ibs_op//", 9, U | K, 0, "ibs_op//"},
        {"ibs_op/cnt_ctl,l3missonly=1/:u", 9, U, 0x90000, "ibs_op/cnt_ctl=1,l3missonly=1/u"},
        {"ibs_fetch/rand_en=1/", 8, U | K, 1ULL << 57, "ibs_fetch/rand_en=1/"},
        {"9:1", 9, U | K, 1, "9:0x1"},
        {"RETIRED_INSTRUCTIONS:u", 4, U, 0xc0, "rc0:u"},
        {"retired_branch_instructions", 4, U | K, 0xc2, "rc2"},
        {"amd64_fam17h_zen2::RETIRED_NEAR_RETURNS:k", 4, K, 0xc8, "rc8:k"},
    };

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const struct bp_event event = parse_one(rows[i].text, &zen4);
        g_autofree char *name = event_name(&event);
        const struct bp_event again = parse_one(name, &zen4);

        assert_string_equal(name, rows[i].name);
        assert_int_equal(event.type, rows[i].type);
        assert_int_equal(event.flags, rows[i].flags);
        assert_int_equal(event.config, rows[i].config);
        assert_memory_equal(&event, &again, sizeof event);
    }
}

static void the_cpu_chooses_whose_names_count(void **state)
{
    g_autoptr(GArray) events = vendor_events(&zen4);
    struct event_list list = {};

    (void)state;
    assert_int_equal(parse_one("br_inst_retired.near_call", &skylake).config, 0x2c4);
    assert_false(events_parse(&list, "br_inst_retired.near_call", &zen4, nullptr));
    assert_true(events->len > 100);
}

static void intel_names_give_the_codes_that_intel_publishes(void **state)
{
    static const struct {
        uint32_t signature;
        const char *text;
        uint64_t config;
    } rows[] = {
        {0x806f8, "INST_RETIRED.ANY", 0xc0},
        {0x806f8, "CPU_CLK_UNHALTED.THREAD", 0x3c},
        {0x806f8, "CPU_CLK_UNHALTED.REF_TSC", 0x300},
        {0x806f8, "TOPDOWN.SLOTS", 0x400},
        {0x806f8, "TOPDOWN.BAD_SPEC_SLOTS", 0x4a4},
        {0x606a6, "TOPDOWN.BACKEND_BOUND_SLOTS:c=1", 0x10002a4},
        {0x506c9, "CPU_CLK_UNHALTED.REF", 0x13c},
        {0x306f2, "MEM_LOAD_UOPS_L3_MISS_RETIRED.REMOTE_DRAM", 0x4d3},
        {0xb0671, "skl::BR_INST_RETIRED:NEAR_CALL", 0x2c4},
    };

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const struct bp_pmu_report cpu = {.vendor = INTEL, .signature = rows[i].signature};

        assert_int_equal(parse_one(rows[i].text, &cpu).config, rows[i].config);
    }
}

static void no_intel_name_gives_event_0_but_for_two_fixed_counters(void **state)
{
    size_t seen = 0;

    (void)state;
    for (uint32_t model = 0; model <= UINT8_MAX; model++) {
        const struct bp_pmu_report cpu = {.vendor = INTEL,
                                          .signature = model / 16 << 16 | 0x600 | model % 16 << 4};
        g_autoptr(GArray) events = vendor_events(&cpu);

        for (guint i = 0; i < events->len; i++, seen++) {
            const struct vendor_event *event = &g_array_index(events, struct vendor_event, i);
            const bool fixed = (event->config == 0x300 && strstr(event->name, "REF")) ||
                               (event->config == 0x400 && strstr(event->name, ":SLOTS"));

            if ((uint8_t)event->config == 0 && !fixed)
                fail_msg("%s of model %#x", event->name, model);
        }
    }
    assert_true(seen > 10000);
}

static void groups_and_terms_reach_each_member(void **state)
{
    struct event_list list = {};

    (void)state;
    assert_true(
        events_parse(&list, "cs/period=5,name=x/, {cycles, rc0/freq=9/k}:u", &zen4, nullptr));
    assert_true(events_parse(&list, "{faults}", &zen4, nullptr));
    assert_int_equal(list.count, 4);
    assert_string_equal(list.names[0], "x");
    assert_int_equal(list.events[0].period, 5);
    assert_string_equal(list.names[1], "cycles:u");
    assert_int_equal(list.events[1].flags, U);
    assert_int_equal(list.events[2].flags, U | K | G);
    assert_int_equal(list.events[2].frequency, 9);
    assert_int_equal(list.events[3].flags, U | K);
    events_clear(&list);
}

static void the_most_precision_is_what_the_cpu_has(void **state)
{
    struct bp_pmu_report with_ibs = zen4;

    (void)state;
    with_ibs.ibs_capabilities = BP_IBS_CAPS_DEFAULT;
    assert_int_equal(parse_one("cycles:P", &with_ibs).flags, U | K | P);
    assert_int_equal(parse_one("{r76}:uP", &with_ibs).flags, U | P);
    assert_int_equal(parse_one("rc1:P", &with_ibs).flags, U | K);
    assert_int_equal(parse_one("RETIRED_INSTRUCTIONS:P", &with_ibs).flags, U | K);
    assert_int_equal(parse_one("cpu-clock:P", &with_ibs).flags, U | K);
    assert_int_equal(parse_one("cycles:Pu", &skylake).flags, U);
}

static void assert_refused(const char *text, const char *expected)
{
    g_autoptr(GError) error = nullptr;
    struct event_list list = {};

    assert_false(events_parse(&list, text, &zen4, &error));
    if (!strstr(error->message, expected))
        fail_msg("%s", error->message);
    events_clear(&list);
}

static void a_fault_is_pointed_at(void **state)
{
    (void)state;
    assert_refused("cs,cyclesx:u", "'cyclesx' at column 4 of 'cs,cyclesx:u' (did you mean cycles?");
    assert_refused("cycle", "did you mean cycles?");
    assert_refused("ibs_op", "did you mean ibs_op//?");
    assert_refused("RETIRED_INSTRUCTION", "did you mean RETIRED_INSTRUCTIONS?");
    assert_refused("RETIRED_INSTRUCTIONS:NOPE", "bad event");
    assert_refused("skl::BR_INST_RETIRED:NEAR_CALL", "another maker's");
    assert_refused("amd64_fam19h_zen3_l3::UNC_L3_REQUESTS", "of a core do not count it");
    assert_refused("rapl::RAPL_ENERGY_PKG", "of a core do not count it");
    assert_refused("", "an event is missing at column 1");
    assert_refused("cycles,", "an event is missing at column 8");
    assert_refused("cycles:", "a modifier is missing at column 8");
    assert_refused("cycles:uz", "unknown modifier 'z' at column 9");
    assert_refused("{cycles,cs", "'}' is missing at column 11");
    assert_refused("{{cs}}", "groups do not nest");
    assert_refused("cs}", "unexpected '}' at column 3");
    assert_refused("cpu/event=1", "'/' is missing at column 12");
    assert_refused("cpu/name=a,umsk=1/", "did you mean umask?");
    assert_refused("cpu/umask=256/", "umask cannot be 256 at column 11");
    assert_refused("cpu/event=0x1000/", "event cannot be 0x1000");
    assert_refused("cpu/event=zz/", "'zz' is not a number");
    assert_refused("cycles/period=0/", "period cannot be 0");
    assert_refused("r10000000000000000", "unknown event");
    assert_refused("4:-1", "'-1' is not a number");
}

static void the_65th_event_is_named(void **state)
{
    g_autoptr(GString) text = g_string_new(nullptr);

    (void)state;
    for (unsigned i = 0; i < 64; i++)
        g_string_append(text, "cs,");
    g_string_append(text, "faults");
    assert_refused(text->str, "faults is number 65");
}

static void an_outline_needs_no_cpu_and_defines_the_events_that_were_given_names(void **state)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new();

    (void)state;
    g_ptr_array_add(texts, "ANY_MAKER:MASK:k, cpu/event=0xc0,name=work/u");
    g_ptr_array_add(texts, "{ cycles , rc2/name=jumps/ }:u,cpu/event=");

    struct event_list list = events_outline(texts);

    assert_int_equal(list.count, 4);
    assert_int_equal(events_find(&list, "ANY_MAKER:MASK:k"), 0);
    assert_int_equal(events_find(&list, "work"), 1);
    assert_int_equal(events_find(&list, "cycles:u"), 2);
    assert_int_equal(events_find(&list, "jumps:u"), 3);
    assert_int_equal(events_find(&list, "cycles"), 4);
    assert_null(list.definitions[0]);
    assert_string_equal(list.definitions[1], "cpu/event=0xc0,name=work/u");
    assert_null(list.definitions[2]);
    assert_string_equal(list.definitions[3], "{rc2/name=jumps/}:u");
    events_clear(&list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_gives_its_event_and_a_name_that_parses_back),
        cmocka_unit_test(the_cpu_chooses_whose_names_count),
        cmocka_unit_test(intel_names_give_the_codes_that_intel_publishes),
        cmocka_unit_test(no_intel_name_gives_event_0_but_for_two_fixed_counters),
        cmocka_unit_test(groups_and_terms_reach_each_member),
        cmocka_unit_test(the_most_precision_is_what_the_cpu_has),
        cmocka_unit_test(a_fault_is_pointed_at),
        cmocka_unit_test(the_65th_event_is_named),
        cmocka_unit_test(an_outline_needs_no_cpu_and_defines_the_events_that_were_given_names),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
