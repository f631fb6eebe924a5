/* The stack walk, on a stack from the heap, so that ASan sees any read outside it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <glib.h>

#include "hal/x86/drivers.h"

enum {
    PC = 0x400000,
    WORDS = 256,
    FRAME_WORDS = 4,
};

static uintptr_t *stack;
static size_t stretch_size;
static unsigned questions;
static uint8_t bytes[BP_CHAIN_MAX];

static struct bp_range readable(uintptr_t address, bool kernel)
{
    const uintptr_t offset = address - (uintptr_t)stack;
    const uintptr_t start = address - offset % stretch_size;

    assert_true(kernel);
    questions++;
    return offset < WORDS * sizeof *stack ? (struct bp_range){start, start + stretch_size}
                                          : (struct bp_range){0, 0};
}

/* Frame n is at word 3 + 4n, and returns to PC + 1 + n. The top words look like no code. */
static void make_frames(unsigned count)
{
    for (unsigned word = 0; word < WORDS; word++)
        stack[word] = 1ULL << 40;
    for (unsigned n = 0; n < count; n++) {
        uintptr_t *frame = &stack[3 + FRAME_WORDS * n];

        frame[0] = n + 1 < count ? (uintptr_t)(frame + FRAME_WORDS) : 0;
        frame[1] = PC + 1 + n;
    }
    stretch_size = WORDS * sizeof *stack;
    questions = 0;
}

/* Returns how many entries of three bytes follow the context's flags. */
static unsigned walk(const uintptr_t *sp, uintptr_t fp, unsigned size)
{
    const struct bp_port port = {.readable = readable};
    const struct bp_frame frame = {PC, (uintptr_t)sp, fp, true};
    struct bp_chain chain;

    bp_chain_reset(&chain, bytes, size, PC);
    bp_chain_enter(&chain, PC, true);
    bp_hal_walk(&chain, &frame, &port);
    return (chain.next - bytes - 1) / BP_ENTRY_SIZE;
}

static unsigned walk_all(void)
{
    return walk(stack, (uintptr_t)&stack[3], sizeof bytes);
}

static uint32_t entry(unsigned index)
{
    const uint8_t *at = &bytes[1 + index * BP_ENTRY_SIZE];

    return at[0] | at[1] << 8 | at[2] << 16;
}

static void a_chain_has_the_top_words_and_each_return_for_one_question(void **state)
{
    (void)state;
    make_frames(10);
    stack[1] = PC + 0x77;
    assert_int_equal(walk_all(), 11);
    assert_int_equal(bytes[0], BP_CONTEXT_KERNEL | BP_CONTEXT_WORD1);
    assert_int_equal(entry(0), PC + 0x77);
    for (unsigned n = 0; n < 10; n++)
        assert_int_equal(entry(1 + n), PC + 1 + n);
    assert_int_equal(questions, 1);
}

static void a_frame_may_lie_across_two_stretches(void **state)
{
    (void)state;
    make_frames(60);
    stretch_size = 8 * sizeof *stack;
    assert_int_equal(walk_all(), 60);
}

static void a_wild_or_looping_frame_pointer_ends_the_chain(void **state)
{
    const uintptr_t end = (uintptr_t)(stack + WORDS);
    const uintptr_t wild[] = {1,   (uintptr_t)&stack[3], end - 15, end - 8, end - 1,
                              end, UINTPTR_MAX};

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(wild); i++) {
        make_frames(10);
        stack[3 + 2 * FRAME_WORDS] = wild[i];
        assert_int_equal(walk_all(), 3);
    }
    assert_int_equal(walk(stack + WORDS, end, sizeof bytes), 0);
    assert_int_equal(walk(stack + WORDS - 1, end - 8, sizeof bytes), 0);
    assert_int_equal(walk(stack, 8, sizeof bytes), 0);
}

static void with_no_stack_pointer_the_frames_are_still_followed(void **state)
{
    (void)state;
    make_frames(10);
    assert_int_equal(walk(NULL, (uintptr_t)&stack[3], sizeof bytes), 10);
}

static void a_threads_missing_return_address_is_left_out(void **state)
{
    (void)state;
    make_frames(2);
    stack[3 + FRAME_WORDS + 1] = 0;
    assert_int_equal(walk_all(), 1);
}

static void a_chain_that_does_not_fit_is_marked_as_cut(void **state)
{
    (void)state;
    make_frames(60);
    assert_int_equal(walk(stack, (uintptr_t)&stack[3], BP_CHAIN_SLACK + 1 + 5 * BP_ENTRY_SIZE), 5);
    assert_true(bytes[0] & BP_CONTEXT_CUT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_has_the_top_words_and_each_return_for_one_question),
        cmocka_unit_test(a_frame_may_lie_across_two_stretches),
        cmocka_unit_test(a_wild_or_looping_frame_pointer_ends_the_chain),
        cmocka_unit_test(with_no_stack_pointer_the_frames_are_still_followed),
        cmocka_unit_test(a_threads_missing_return_address_is_left_out),
        cmocka_unit_test(a_chain_that_does_not_fit_is_marked_as_cut),
    };
    g_autofree uintptr_t *memory = g_new(uintptr_t, WORDS);

    stack = memory;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
