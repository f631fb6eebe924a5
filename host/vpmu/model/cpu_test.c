/* Totals, and watches that fire on the exact instruction. */
#include "host/vpmu/model/emulator_fake.h"

constexpr int CODE = 0x1000;
constexpr int DATA = 0x100000;
/* nop; mov (%rdi), %rax; mov %rax, (%rsi); dec %ecx; jnz */
#define LOOP "90 488b07 488906 ffc9 75f5"

static struct sighting {
    struct vpmu_watch watch;
    struct vpmu_retired retired;
    uint64_t instructions;
    unsigned times;
} seen;

static void remember(struct vpmu_watch *, const struct vpmu_retired *retired)
{
    seen.retired = *retired;
    seen.instructions = emulator_total(VPMU_INSTRUCTIONS);
    seen.times++;
}

static void watch(enum vpmu_event event, unsigned modes, uint64_t target)
{
    seen = (struct sighting){.watch = {.event = event, .modes = modes, .reached = remember}};
    vpmu_cpu_need(&emulator.cpu, vpmu_event_parts(event));
    vpmu_cpu_watch(&emulator.cpu, &seen.watch, target);
}

static void a_long_loop_has_its_arithmetic_counts(void **)
{
    vpmu_cpu_need(&emulator.cpu, vpmu_event_parts(VPMU_TAKEN_BRANCHES));
    emulator_loop(emulator_block(CODE, VPMU_USER, LOOP), CODE, 100000);
    assert_int_equal(emulator_total(VPMU_INSTRUCTIONS), 500000);
    assert_int_equal(emulator_total(VPMU_BRANCHES), 100000);
    assert_int_equal(emulator_total(VPMU_TAKEN_BRANCHES), 99999);
    assert_int_equal(emulator_total(VPMU_LOADS), 100000);
    assert_int_equal(emulator_total(VPMU_STORES), 100000);
}

static void the_other_exact_events_need_no_part(void **)
{
    /* rep movsb runs for each of 9,999 bytes, and once more. */
    emulator_loop(emulator_block(CODE, VPMU_USER, LOOP), CODE, 100000);
    emulator_loop(emulator_block(CODE, VPMU_USER, "f3a4"), CODE, 10000);
    assert_int_equal(emulator.machine.parts, 0);
    assert_int_equal(emulator_total(VPMU_INSTRUCTIONS), 500000 + 1);
    assert_int_equal(emulator_total(VPMU_BRANCHES), 100000);
    assert_int_equal(emulator_total(VPMU_LOADS), 100000 + 9999);
    assert_int_equal(emulator_total(VPMU_STORES), 100000 + 9999);
}

static void a_watch_fires_on_each_position_in_a_block(void **)
{
    static const unsigned offsets[] = {0, 1, 4, 7, 9};
    struct vpmu_block *block = emulator_block(CODE, VPMU_USER, LOOP);

    for (unsigned i = 0; i < G_N_ELEMENTS(offsets); i++) {
        const uint64_t target = emulator_total(VPMU_INSTRUCTIONS) + 5 * 7000 + i + 1;

        watch(VPMU_INSTRUCTIONS, VPMU_IN_ALL_MODES, target);
        emulator_loop(block, CODE, 8000);
        assert_int_equal(seen.times, 1);
        assert_int_equal(seen.instructions, target);
        assert_int_equal(seen.retired.address, CODE + offsets[i]);
    }
}

static void a_watch_sees_only_its_modes(void **)
{
    struct vpmu_block *user = emulator_block(CODE, VPMU_USER, "90 90 0f05");
    struct vpmu_block *kernel = emulator_block(2 * CODE, VPMU_KERNEL, "90 480f07");

    watch(VPMU_INSTRUCTIONS, VPMU_IN(VPMU_KERNEL), 2 * 10 + 1);
    for (unsigned round = 0; round < 20; round++) {
        emulator_enter(user, CODE);
        emulator_enter(kernel, 2 * CODE);
    }
    vpmu_cpu_close(&emulator.cpu, CODE);
    assert_int_equal(seen.instructions, 5 * 10 + 3 + 1);
    assert_int_equal(vpmu_cpu_total(&emulator.cpu, VPMU_INSTRUCTIONS, VPMU_IN(VPMU_USER)), 3 * 20);
}

static void a_cut_retires_only_what_came_before(void **)
{
    watch(VPMU_STORES, VPMU_IN_ALL_MODES, 1);
    emulator_enter(emulator_block(CODE, VPMU_USER, LOOP), CODE);
    vpmu_cpu_cut(&emulator.cpu, CODE + 4);
    assert_int_equal(emulator_total(VPMU_INSTRUCTIONS), 2);
    assert_int_equal(emulator_total(VPMU_LOADS), 1);
    assert_int_equal(seen.times, 0);
}

static void one_block_runs_at_any_address(void **)
{
    struct vpmu_block *block = emulator_block(CODE, VPMU_USER, LOOP);

    vpmu_cpu_need(&emulator.cpu, vpmu_event_parts(VPMU_TAKEN_BRANCHES));
    watch(VPMU_BRANCHES, VPMU_IN_ALL_MODES, 3);
    emulator_loop(block, 7 * CODE, 3);
    assert_int_equal(seen.retired.address, 7 * CODE + 9);
    assert_int_equal(emulator_total(VPMU_TAKEN_BRANCHES), 2);
}

/* Each round's load is of a new line, and its store is to the first. */
static void stream(unsigned rounds)
{
    struct vpmu_block *block = emulator_block(CODE, VPMU_USER, LOOP);

    for (unsigned round = 0; round < rounds; round++) {
        emulator_enter(block, CODE);
        emulator_access(block, 1, DATA + round * VPMU_LINE_SIZE);
        emulator_access(block, 2, DATA);
    }
    vpmu_cpu_close(&emulator.cpu, CODE + block->size);
}

static void a_miss_is_charged_to_its_instruction(void **)
{
    watch(VPMU_L1D_MISSES, VPMU_IN_ALL_MODES, 40);
    stream(50);
    assert_int_equal(seen.instructions, 5 * 39 + 2);
    assert_int_equal(seen.retired.instruction->loads, 1);
    assert_int_equal(seen.retired.worst[VPMU_DATA].source, VPMU_FROM_MEMORY);
    assert_int_equal(seen.retired.cycles, 1 + emulator.geometry.memory_latency);
    assert_int_equal(emulator_total(VPMU_L1D_MISSES), 50);
}

static void watch_again(struct vpmu_watch *again, const struct vpmu_retired *)
{
    vpmu_cpu_watch(&emulator.cpu, again, emulator_total(again->event) + 1000);
}

static void cycles_follow_the_stated_formula_watched_or_not(void **state)
{
    const struct vpmu_geometry *geometry = &emulator.geometry;
    uint64_t cycles[2];

    for (unsigned watched = 0; watched < 2; watched++) {
        struct vpmu_watch often = {VPMU_CYCLES, VPMU_IN_ALL_MODES, watch_again, nullptr, 0,
                                   nullptr};

        emulator_stop(state);
        emulator_start(state);
        vpmu_cpu_need(&emulator.cpu, VPMU_ALL_PARTS);
        if (watched)
            vpmu_cpu_watch(&emulator.cpu, &often, 1);
        stream(6400);
        cycles[watched] = emulator_total(VPMU_CYCLES);
        /* 6,400 lines are 100 pages; the code has one of each. */
        assert_int_equal(cycles[watched],
                         5 * 6400 + 6401 * geometry->memory_latency + 101 * geometry->walk_latency +
                             emulator_total(VPMU_BRANCH_MISSES) * geometry->mispredict_latency +
                             (emulator_total(VPMU_DTLB_MISSES) - 100) * geometry->l2_dtlb.latency);
    }
    assert_int_equal(cycles[0], cycles[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMULATOR_TEST(a_long_loop_has_its_arithmetic_counts),
        EMULATOR_TEST(the_other_exact_events_need_no_part),
        EMULATOR_TEST(a_watch_fires_on_each_position_in_a_block),
        EMULATOR_TEST(a_watch_sees_only_its_modes),
        EMULATOR_TEST(a_cut_retires_only_what_came_before),
        EMULATOR_TEST(one_block_runs_at_any_address),
        EMULATOR_TEST(a_miss_is_charged_to_its_instruction),
        EMULATOR_TEST(cycles_follow_the_stated_formula_watched_or_not),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
