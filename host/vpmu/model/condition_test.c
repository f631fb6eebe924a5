/* A conditional branch to the next address is decided by the registers. */
#include "host/vpmu/model/emulator_fake.h"

constexpr int CODE = 0x1000;
constexpr int ZERO_FLAG = 0x40;

static uint64_t taken(const char *code, struct vpmu_tested after)
{
    struct vpmu_block *block = emulator_block(CODE, VPMU_USER, code);
    const uint64_t before = emulator_total(VPMU_TAKEN_BRANCHES);

    emulator.tested = after;
    emulator_loop(block, CODE, 1);
    return emulator_total(VPMU_TAKEN_BRANCHES) - before;
}

static void the_flags_decide_both_forms_of_jcc(void **)
{
    assert_int_equal(taken("7400", (struct vpmu_tested){.flags = ZERO_FLAG}), 1);
    assert_int_equal(taken("7400", (struct vpmu_tested){}), 0);
    assert_int_equal(taken("0f8500000000", (struct vpmu_tested){.flags = ZERO_FLAG}), 0);
    assert_int_equal(taken("0f8500000000", (struct vpmu_tested){}), 1);
}

static void a_count_is_as_wide_as_an_address(void **)
{
    const struct vpmu_tested high_half = {.cx = 1ULL << 32};

    assert_int_equal(taken("e300", high_half), 0);
    assert_int_equal(taken("67e300", high_half), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMULATOR_TEST(the_flags_decide_both_forms_of_jcc),
        EMULATOR_TEST(a_count_is_as_wide_as_an_address),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
