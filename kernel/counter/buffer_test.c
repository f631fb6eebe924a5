/* The encoder and the ring, against bytes worked out by hand from the format. */
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "kernel/counter/buffer.h"

enum {
    RING = 8 * BP_BLOCK_MAX,
    START = 1000,
};

static _Alignas(BP_AREA_ALIGNMENT) uint8_t area[BP_AREA_SIZE(1, RING)];
static struct bp_control *const control = (struct bp_control *)area;
static struct bp_buffer buffer;

static void reset(uint32_t ring_size, uint32_t flags)
{
    const struct bp_settings settings = {.flags = flags, .ring_size = ring_size};

    assert_true(bp_control_init(control, sizeof area, &(struct bp_target){.cpus = 1}, 0));
    bp_control_assign(control, &settings, &(struct bp_event){0});
    bp_buffer_reset(&buffer, control, 0, START, NULL);
}

static const struct bp_block *block_at(uint32_t sequence)
{
    const uint8_t *ring = (const uint8_t *)bp_ring_of(control, 0);

    return (const struct bp_block *)(ring + bp_block_offset(&control->geometry, sequence));
}

#define assert_block(sequence, ...)                                       \
    do {                                                                  \
        const uint8_t bytes[] = {__VA_ARGS__};                            \
        assert_int_equal(block_at(sequence)->length, sizeof bytes);       \
        assert_memory_equal(block_at(sequence) + 1, bytes, sizeof bytes); \
    } while (0)

static void a_plain_sample_holds_only_what_changed(void **state)
{
    (void)state;
    struct bp_sample sample = {
        .time = START + 5, .pc = 0x40, .period = 300, .task = {7, 8}, .event = 2};

    reset(RING, 0);
    bp_buffer_sample(&buffer, &sample);
    sample.time += 128;
    sample.pc -= 1;
    bp_buffer_sample(&buffer, &sample);
    sample.kernel = true;
    bp_buffer_sample(&buffer, &sample);
    sample.kernel = false;
    bp_buffer_sample(&buffer, &sample);
    assert_block(0,
                 /* mode, task and period in one escape; then event 2, pc +0x40, time +5 */
                 0xff, 0x49, 4, 7, 8, 0xac, 0x02, 2, 0x80, 0x01, 5,
                 /* pc -1, time +128 */
                 2, 1, 0x80, 0x01,
                 /* into the kernel, whose pc starts at 0 too */
                 0xff, 0x03, 0, 2, 0x7e, 0,
                 /* back to where the program was */
                 0xff, 0x01, 0, 2, 0, 0);
}

static void a_fork_record_holds_four_ids_and_a_time(void **state)
{
    (void)state;
    const uint64_t parent[] = {1, 2};
    const struct bp_record fork = {START + 9, {3, 4}, BP_MASK_FORK, 2, 0, parent};

    reset(RING, 0);
    bp_buffer_record(&buffer, &fork, BP_RANK_RESERVED);
    assert_block(0, 0xff, 0x88, 0x18, 5, 3, 4, 9, 1, 2);
}

static void a_payload_may_hold_the_escape_code(void **state)
{
    (void)state;
    const uint64_t tag = 6;
    const struct bp_record custom = {START + 1, {0, 0}, BP_MASK_CUSTOM, 1, 1, &tag, {{"\xff", 1}}};

    reset(RING, 0);
    bp_buffer_record(&buffer, &custom, BP_RANK_ORDINARY);
    assert_block(0, 0xff, 0x80, 0x0c, 4, 6, 1, 0xff, 1);
}

static void a_chain_takes_three_bytes_for_each_near_address(void **state)
{
    (void)state;
    const uint64_t kernel = UINT64_C(0xffffffff80000000);
    const uint8_t expected[] = {BP_CONTEXT_KERNEL | BP_CONTEXT_WORD1, 0x33, 0x22, 0x11, 0x66, 0x55,
                                0x44,
                                /* the user context, whose pc is far away and moves the window */
                                0xfe, 0xff, 0xff, BP_CONTEXT_PC, 0xff, 0xff, 0xff, 0, 0x10, 0x40, 0,
                                0, 0, 0, 0, 1, 0x20, 0x40};
    uint8_t bytes[BP_CHAIN_MAX];
    struct bp_chain chain;

    bp_chain_reset(&chain, bytes, sizeof bytes, kernel + 5);
    bp_chain_enter(&chain, kernel + 5, true);
    bp_chain_add_word(&chain, BP_CONTEXT_WORD0, UINT64_C(0x7fff00000000));
    bp_chain_add_word(&chain, BP_CONTEXT_WORD1, kernel + 0x112233);
    bp_chain_add_return(&chain, kernel + 0x445566);
    bp_chain_enter(&chain, 0x401000, false);
    bp_chain_add_return(&chain, 0x402001);
    assert_int_equal(chain.next - chain.start, sizeof expected);
    assert_memory_equal(bytes, expected, sizeof expected);
}

static void an_endless_chain_is_cut_and_says_so(void **state)
{
    (void)state;
    uint8_t bytes[BP_BLOCK_MIN / 2];

    /* Far addresses from every offset, so that ASan sees the worst overrun of the limit. */
    for (unsigned near = 0; near < BP_FAR_ENTRY_SIZE; near++) {
        struct bp_chain chain;
        uint64_t far = 0;

        bp_chain_reset(&chain, bytes, sizeof bytes, 0);
        bp_chain_enter(&chain, 0, true);
        for (unsigned i = 0; i < near; i++)
            bp_chain_add_return(&chain, 1);
        while (bp_chain_enter(&chain, far += 1 << 26, false)) {
            bp_chain_add_word(&chain, BP_CONTEXT_WORD0, far + (1 << 24));
            bp_chain_add_word(&chain, BP_CONTEXT_WORD1, far + (1 << 25));
        }
        assert_true(*chain.context & BP_CONTEXT_CUT);
    }
}

static bool write_sample(uint64_t number)
{
    return bp_buffer_sample(&buffer, &(struct bp_sample){.time = START + number, .period = 1});
}

static void a_full_ring_counts_lost_samples_and_still_takes_side_band(void **state)
{
    (void)state;
    const uint64_t status = 0;
    const struct bp_record exit = {START, {1, 1}, BP_MASK_EXIT, 1, 0, &status};
    unsigned kept = 0;
    unsigned exits = 0;

    reset(BP_RING_MIN, 0);
    for (unsigned i = 0; i < 5000; i++)
        kept += write_sample(0);
    assert_int_equal(buffer.ring->head, 2);
    assert_int_equal(kept + buffer.block->lost_samples, 5000);
    while (bp_buffer_record(&buffer, &exit, BP_RANK_RESERVED))
        exits++;
    assert_in_range(exits, 150, 170); /* the fourth block, at 6 bytes each */
    assert_int_equal(buffer.block->lost_task_records, 1);
    assert_false(write_sample(0));

    buffer.ring->tail = buffer.ring->head;
    assert_true(write_sample(0));
    assert_int_equal(buffer.block->sequence, 4);
    assert_int_equal(buffer.block->lost_samples, 5001 - kept);
}

static void each_block_restates_its_context(void **state)
{
    (void)state;
    const struct bp_sample sample = {.time = START + 2, .pc = 1, .period = 3, .task = {4, 5}};

    reset(RING, 0);
    bp_buffer_sample(&buffer, &sample);
    bp_buffer_flush(&buffer, START + 2);
    bp_buffer_sample(&buffer, &sample);
    assert_int_equal(block_at(0)->end_time, START + 2);
    assert_int_equal(block_at(1)->time, START + 2);
    assert_block(1, 0xff, 0x49, 3, 4, 5, 3, 0, 2, 0);
}

static void a_flight_recorder_keeps_the_newest_blocks(void **state)
{
    (void)state;
    reset(BP_RING_MIN, BP_OVERWRITE);
    while (buffer.ring->head < 10)
        assert_true(write_sample(0));
    for (uint32_t sequence = 7; sequence <= 10; sequence++)
        assert_int_equal(block_at(sequence)->sequence, sequence);
}

static void a_garbled_tail_only_loses_samples(void **state)
{
    (void)state;
    reset(BP_RING_MIN, 0);
    buffer.ring->tail = 12345;
    assert_false(write_sample(0));
    assert_int_equal(buffer.block->lost_samples, 1);
}

enum {
    RACED_SAMPLES = 200000
};

static void *write_samples(void *done)
{
    for (uint64_t i = 1; i <= RACED_SAMPLES; i++) {
        if (!write_sample(i) && i % 64 == 0)
            sched_yield();
    }
    BP_PUBLISH(*(bool *)done, true);
    return NULL;
}

/* Counts a block of write_sample()'s records: event 0, no step in pc, and a step in time. */
static uint64_t count_samples(const struct bp_block *block)
{
    const uint8_t *at = (const uint8_t *)(block + 1);
    const uint8_t *const end = at + block->length;
    const unsigned escape_size = 4;
    uint64_t samples = 0;

    for (at += escape_size; at < end; samples++) {
        assert_int_equal(*at++, 0);
        assert_int_equal(*at++, 0);
        while (*at++ & 0x80)
            continue;
    }
    return samples;
}

/* `make race-test` runs this under ThreadSanitizer, which judges the ordering. */
static void a_reader_on_another_thread_gets_every_kept_sample(void **state)
{
    (void)state;
    struct bp_ring *ring;
    pthread_t writer;
    bool done = false;
    uint64_t kept = 0;
    uint32_t tail = 0;

    reset(BP_RING_MIN, 0);
    ring = bp_ring_of(control, 0);
    pthread_create(&writer, NULL, write_samples, &done);
    for (bool last = false; !last; sched_yield()) {
        last = BP_OBSERVE(done);
        for (const uint32_t end = BP_OBSERVE(ring->head) + last; tail != end;) {
            assert_int_equal(block_at(tail)->sequence, tail);
            kept += count_samples(block_at(tail));
            BP_PUBLISH(ring->tail, ++tail);
        }
    }
    pthread_join(writer, NULL);
    assert_int_equal(kept + buffer.block->lost_samples, RACED_SAMPLES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_sample_holds_only_what_changed),
        cmocka_unit_test(a_fork_record_holds_four_ids_and_a_time),
        cmocka_unit_test(a_payload_may_hold_the_escape_code),
        cmocka_unit_test(a_chain_takes_three_bytes_for_each_near_address),
        cmocka_unit_test(an_endless_chain_is_cut_and_says_so),
        cmocka_unit_test(a_full_ring_counts_lost_samples_and_still_takes_side_band),
        cmocka_unit_test(each_block_restates_its_context),
        cmocka_unit_test(a_flight_recorder_keeps_the_newest_blocks),
        cmocka_unit_test(a_garbled_tail_only_loses_samples),
        cmocka_unit_test(a_reader_on_another_thread_gets_every_kept_sample),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
