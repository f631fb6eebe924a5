/* What the predictor learns, and what it cannot. */
#include "host/vpmu/model/emulator_fake.h"

constexpr int BRANCH = 0x1000;
constexpr int TARGET = 0x2000;

static bool misses(enum vpmu_flow flow, uint64_t end, uint64_t next)
{
    return vpmu_mispredicts(&emulator.cpu.predictor, flow, end, next, next != end);
}

static unsigned misses_of_pattern(unsigned period, unsigned rounds)
{
    unsigned missed = 0;

    for (unsigned i = 0; i < rounds; i++)
        missed += misses(VPMU_FLOW_CONDITIONAL, BRANCH, i % period ? TARGET : BRANCH);
    return missed;
}

static void a_pattern_within_the_history_is_learned(void **)
{
    misses_of_pattern(10, 100);
    assert_int_equal(misses_of_pattern(10, 1000), 0);
}

static void a_longer_loop_misses_its_exit(void **)
{
    misses_of_pattern(50, 500);
    assert_int_equal(misses_of_pattern(50, 5000), 100);
}

static void returns_miss_once_calls_nest_deeper_than_the_stack(void **)
{
    const unsigned depth = emulator.geometry.return_stack + 3;
    unsigned missed = 0;

    for (unsigned i = 1; i <= depth; i++)
        assert_false(misses(VPMU_FLOW_CALL, BRANCH + i, TARGET));
    for (unsigned i = depth; i >= 1; i--)
        missed += misses(VPMU_FLOW_RETURN, TARGET, BRANCH + i);
    assert_int_equal(missed, 3);
}

static void an_indirect_branch_is_expected_to_go_where_it_last_went(void **)
{
    assert_true(misses(VPMU_FLOW_INDIRECT_CALL, BRANCH, TARGET));
    assert_false(misses(VPMU_FLOW_RETURN, TARGET + 1, BRANCH));
    assert_false(misses(VPMU_FLOW_INDIRECT_CALL, BRANCH, TARGET));
    assert_true(misses(VPMU_FLOW_INDIRECT_CALL, BRANCH, TARGET + 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMULATOR_TEST(a_pattern_within_the_history_is_learned),
        EMULATOR_TEST(a_longer_loop_misses_its_exit),
        EMULATOR_TEST(returns_miss_once_calls_nest_deeper_than_the_stack),
        EMULATOR_TEST(an_indirect_branch_is_expected_to_go_where_it_last_went),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
