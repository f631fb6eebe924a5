/* What instructions are taken to be. Encodings are from the processor manuals. */
#include "host/vpmu/model/emulator_fake.h"

static void instructions_are_classified(void **)
{
    static const struct {
        const char *code;
        enum vpmu_flow flow;
        enum vpmu_role role;
        unsigned loads, stores, width;
    } rows[] = {
        {"488b07", VPMU_FLOW_ON, VPMU_ROLE_NONE, 1, 0, 8},            /* mov (%rdi), %rax */
        {"0107", VPMU_FLOW_ON, VPMU_ROLE_NONE, 1, 1, 4},              /* add %eax, (%rdi) */
        {"488d07", VPMU_FLOW_ON, VPMU_ROLE_NONE, 0, 0, 0},            /* lea */
        {"0f1f00", VPMU_FLOW_ON, VPMU_ROLE_NONE, 0, 0, 0},            /* nopl (%rax) */
        {"0f0d08", VPMU_FLOW_ON, VPMU_ROLE_NONE, 0, 0, 0},            /* prefetchw */
        {"0fae38", VPMU_FLOW_ON, VPMU_ROLE_NONE, 0, 0, 0},            /* clflush */
        {"c5fe6f07", VPMU_FLOW_ON, VPMU_ROLE_NONE, 1, 0, 32},         /* vmovdqu (%rdi), %ymm0 */
        {"a4", VPMU_FLOW_ON, VPMU_ROLE_NONE, 1, 1, 1},                /* movsb */
        {"f3a4", VPMU_FLOW_REPEAT, VPMU_ROLE_NONE, 1, 1, 1},          /* rep movsb */
        {"f2a4", VPMU_FLOW_REPEAT, VPMU_ROLE_NONE, 1, 1, 1},          /* repne repeats it too */
        {"f36e", VPMU_FLOW_REPEAT, VPMU_ROLE_OUTPUT, 1, 0, 1},        /* rep outsb */
        {"f3a6", VPMU_FLOW_REPEAT, VPMU_ROLE_SEARCH, 2, 0, 1},        /* repe cmpsb */
        {"f20f1007", VPMU_FLOW_ON, VPMU_ROLE_NONE, 1, 0, 8},          /* SSE's movsd */
        {"f3c3", VPMU_FLOW_RETURN, VPMU_ROLE_NONE, 1, 0, 8},          /* rep ret */
        {"e3fe", VPMU_FLOW_CONDITIONAL, VPMU_ROLE_NONE, 0, 0, 0},     /* jrcxz */
        {"ff17", VPMU_FLOW_INDIRECT_CALL, VPMU_ROLE_NONE, 1, 1, 8},   /* call *(%rdi) */
        {"ffe0", VPMU_FLOW_INDIRECT_JUMP, VPMU_ROLE_NONE, 0, 0, 0},   /* jmp *%rax */
        {"0f05", VPMU_FLOW_FAR, VPMU_ROLE_NONE, 0, 0, 0},             /* syscall */
        {"cd80", VPMU_FLOW_TRAP, VPMU_ROLE_NONE, 0, 0, 0},            /* int $0x80 */
        {"660f32", VPMU_FLOW_ON, VPMU_ROLE_RDMSR, 0, 0, 0},           /* with a prefix */
        {"0f22d8", VPMU_FLOW_ON, VPMU_ROLE_NEW_PAGE_TABLES, 0, 0, 0}, /* mov %rax, %cr3 */
        {"0f20d8", VPMU_FLOW_ON, VPMU_ROLE_NONE, 0, 0, 0},            /* mov %cr3, %rax */
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const struct vpmu_instruction *got =
            emulator_block(0, VPMU_USER, rows[i].code)->instructions;

        if (got->flow != rows[i].flow || got->role != rows[i].role || got->loads != rows[i].loads ||
            got->stores != rows[i].stores || got->width != rows[i].width)
            fail_msg("%s: flow %d, role %d, %d loads, %d stores, width %d", rows[i].code, got->flow,
                     got->role, got->loads, got->stores, got->width);
    }
}

static void an_instruction_cut_by_the_page_end_is_left_out(void **)
{
    assert_int_equal(emulator_block(VPMU_PAGE_SIZE - 3, VPMU_USER, "90 b800")->length, 1);
}

static void an_invalid_first_instruction_is_kept(void **)
{
    assert_int_equal(emulator_block(VPMU_PAGE_SIZE - 1, VPMU_USER, "06")->length, 1);
}

static void a_block_fetches_each_line_that_it_touches(void **)
{
    const char *code = "90 b800000000 90";

    assert_int_equal(emulator_block(57, VPMU_USER, code)->counts[false][VPMU_FETCHES], 1);
    assert_int_equal(emulator_block(58, VPMU_USER, code)->counts[false][VPMU_FETCHES], 2);
    assert_int_equal(emulator_block(62, VPMU_USER, code)->counts[false][VPMU_FETCHES], 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMULATOR_TEST(instructions_are_classified),
        EMULATOR_TEST(an_instruction_cut_by_the_page_end_is_left_out),
        EMULATOR_TEST(an_invalid_first_instruction_is_kept),
        EMULATOR_TEST(a_block_fetches_each_line_that_it_touches),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
