#include "host/vpmu/outside/tracker.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    STACK_A = 0x10000,
    STACK_B = 0x20000,
    USER_STACK = 0x70000,
    FRAME = 0x40,
};

static struct parking *parking;
static struct tracker cpu, other_cpu;
static uint64_t held_at, held; /* the one stack word that can be read */

static bool read_stack(uint64_t sp, void *bytes, size_t size)
{
    if (sp == held_at)
        memcpy(bytes, &held, size);
    return sp == held_at;
}

static int start(void **)
{
    parking = parking_new();
    tracker_init(&cpu, parking, read_stack);
    tracker_init(&other_cpu, parking, read_stack);
    held_at = 0;
    return 0;
}

static int stop(void **)
{
    tracker_destroy(&cpu);
    tracker_destroy(&other_cpu);
    parking_free(parking);
    return 0;
}

static void call(uint64_t pc, uint64_t sp, enum vpmu_mode mode)
{
    tracker_call(&cpu, (struct call_link){pc, sp, .mode = mode, .word = sizeof pc});
}

static void enter(uint64_t pc, uint64_t sp, enum vpmu_mode mode, bool interrupt)
{
    tracker_enter(&cpu, (struct call_link){pc, sp, .mode = mode}, interrupt);
}

static bool go_back(struct tracker *tracker, uint64_t pc, uint64_t sp)
{
    return tracker_return(tracker, (struct position){pc, sp, VPMU_KERNEL});
}

static void jump(uint64_t sp, bool indirect)
{
    tracker_jump(&cpu, cpu.top->sp - FRAME, (struct position){0, sp, VPMU_KERNEL}, indirect);
}

/* `expected` has the return addresses, innermost first. */
static void assert_chain(struct tracker *tracker, const char *expected)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    struct tracker_walk walk = tracker_walk(tracker);

    for (const struct call_link *link; (link = tracker_next(&walk));)
        g_string_append_printf(text, "%s%u", text->len ? " " : "", (unsigned)link->pc);
    assert_string_equal(text->str, expected);
}

static void call_three_deep(uint64_t stack)
{
    for (uint64_t pc = 1; pc <= 3; pc++)
        call(pc, stack - pc * FRAME, VPMU_KERNEL);
}

static void a_task_takes_its_chain_and_marks_to_another_cpu(void **)
{
    cpu.marks = MARK_INSIDE;
    call_three_deep(STACK_A);
    assert_false(go_back(&cpu, 9, STACK_B));
    assert_chain(&cpu, "");
    assert_int_equal(cpu.marks, 0);

    go_back(&other_cpu, 3, STACK_A - 3 * FRAME);
    assert_chain(&other_cpu, "2 1");
    assert_int_equal(other_cpu.marks, MARK_INSIDE);
    assert_true(go_back(&other_cpu, 2, STACK_A - 2 * FRAME));
    assert_chain(&other_cpu, "1");
}

static void longjmp_drops_the_calls_that_it_leaves(void **)
{
    call_three_deep(STACK_A);
    jump(STACK_A - 2 * FRAME, true);
    assert_chain(&cpu, "1");
}

static void a_jump_to_another_stack_has_no_callers(void **)
{
    call_three_deep(STACK_B);
    jump(STACK_A, true);
    assert_chain(&cpu, "");
}

static void a_large_frame_that_restores_its_stack_keeps_them(void **)
{
    call_three_deep(STACK_B);
    jump(STACK_A, false);
    assert_chain(&cpu, "3 2 1");
}

static void a_call_on_an_interrupt_stack_keeps_its_callers(void **)
{
    call_three_deep(STACK_A);
    call(4, STACK_B, VPMU_KERNEL);
    assert_chain(&cpu, "4 3 2 1");
}

static void a_retpoline_and_a_pushed_address_are_jumps(void **)
{
    call_three_deep(STACK_A);
    go_back(&cpu, 77, STACK_A - 3 * FRAME);
    assert_chain(&cpu, "2 1");
    go_back(&cpu, 88, STACK_A - 3 * FRAME);
    assert_chain(&cpu, "2 1");
}

static void a_return_may_drop_arguments(void **)
{
    call_three_deep(STACK_A);
    assert_true(go_back(&cpu, 3, STACK_A - 3 * FRAME + 12));
    assert_chain(&cpu, "2 1");
}

static void an_interrupt_has_no_marks_and_a_fault_has(void **)
{
    cpu.marks = MARK_INSIDE;
    enter(5, STACK_A, VPMU_KERNEL, false);
    assert_int_equal(cpu.marks, MARK_INSIDE);
    enter(6, STACK_A - FRAME, VPMU_KERNEL, true);
    assert_int_equal(cpu.marks, 0);
    tracker_return_far(&cpu, (struct position){6, STACK_A - FRAME, VPMU_KERNEL}, VPMU_KERNEL);
    assert_int_equal(cpu.marks, MARK_INSIDE);
    assert_chain(&cpu, "5");
}

static void system_call_from(uint64_t space, uint64_t caller)
{
    tracker_leave(&cpu);
    cpu.space = space;
    call(caller, USER_STACK, VPMU_USER);
    enter(50, USER_STACK - FRAME, VPMU_USER, false);
}

static void return_to_user(uint64_t space)
{
    cpu.space = space;
    tracker_return_far(&cpu, (struct position){50, USER_STACK - FRAME, VPMU_USER}, VPMU_KERNEL);
}

static void processes_that_wait_at_one_place_keep_their_own_chains(void **)
{
    system_call_from(1, 11);
    system_call_from(2, 22);
    return_to_user(1);
    assert_chain(&cpu, "11");
}

static void a_child_has_its_parents_chain_even_in_a_used_root(void **)
{
    system_call_from(2, 22);
    system_call_from(1, 11);
    system_call_from(1, 33);
    held_at = USER_STACK - sizeof held;
    held = 11;
    return_to_user(2);
    assert_chain(&cpu, "11");
}

static void recursion_deeper_than_the_shadow_stack_unwinds(void **)
{
    const unsigned depth = 4 * TRACKER_LINKS;

    for (unsigned i = 1; i <= depth; i++)
        call(i, USER_STACK - i * FRAME, VPMU_KERNEL);
    for (unsigned i = depth; i > 2; i--)
        assert_true(go_back(&cpu, i, USER_STACK - i * FRAME));
    assert_chain(&cpu, "2 1");
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_task_takes_its_chain_and_marks_to_another_cpu),
        TEST(longjmp_drops_the_calls_that_it_leaves),
        TEST(a_jump_to_another_stack_has_no_callers),
        TEST(a_large_frame_that_restores_its_stack_keeps_them),
        TEST(a_call_on_an_interrupt_stack_keeps_its_callers),
        TEST(a_retpoline_and_a_pushed_address_are_jumps),
        TEST(a_return_may_drop_arguments),
        TEST(an_interrupt_has_no_marks_and_a_fault_has),
        TEST(processes_that_wait_at_one_place_keep_their_own_chains),
        TEST(a_child_has_its_parents_chain_even_in_a_used_root),
        TEST(recursion_deeper_than_the_shadow_stack_unwinds),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
