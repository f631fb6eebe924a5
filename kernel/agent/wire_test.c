/* The target's side of a stream link, given requests that no honest host would send. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <glib.h>

#include "kernel/agent/wire.h"
#include "kernel/counter/buffer.h"

enum {
    CPUS = 2,
    AREA_SIZE = BP_AREA_SIZE(CPUS, 4 * BP_RING_MIN),
    SECRET = 0x5e, /* what the memory held before it was given to the core */
    SEALED = 2,
};

static struct bp_control *control;
static struct bp_wire wire;
static struct bp_frame_reader heard;

static int boot(void **state)
{
    const struct bp_event event = {0};
    struct bp_buffer buffer;

    (void)state;
    control = memset(g_malloc(AREA_SIZE), SECRET, AREA_SIZE);
    bp_control_init(control, AREA_SIZE, &(struct bp_target){.clock_hz = 1, .cpus = CPUS}, 1);
    bp_control_assign(control, &(struct bp_settings){0}, &event);
    for (uint32_t cpu = 0; cpu < CPUS; cpu++)
        bp_buffer_reset(&buffer, control, cpu, 0, NULL);
    for (int i = 0; i < SEALED; i++)
        bp_buffer_flush(&buffer, 1);
    control->state.phase = BP_PHASE_OPEN;
    bp_wire_init(&wire, control);
    return 0;
}

static int halt(void **state)
{
    (void)state;
    g_free(control);
    return 0;
}

/* Returns how many of the bytes were taken for typing. */
static size_t arrive(const uint8_t *bytes, const uint8_t *end)
{
    size_t typed = 0;

    for (; bytes < end; bytes++)
        typed += bp_wire_receive(&wire, &(uint8_t){*bytes});
    return typed;
}

static void send_body(const void *body, size_t size)
{
    uint8_t line[BP_FRAME_MAX];

    arrive(line, bp_line_put_frame(line, body, size));
}

static void ask(struct bp_wire_request request)
{
    request.version = BP_WIRE_VERSION;
    send_body(&request, sizeof request);
}

static bool next_answer(struct bp_wire_answer *answer)
{
    for (uint8_t byte; bp_wire_transmit(&wire, &byte);) {
        if (bp_line_take(&heard, &byte) == BP_LINE_FRAME)
            return memcpy(answer, heard.body, sizeof *answer);
    }
    return false;
}

static void only_the_pieces_asked_for_are_sent(void **state)
{
    struct bp_wire_answer answer;

    (void)state;
    ask((struct bp_wire_request){.kind = BP_WIRE_CONTROL, .tag = 7, .pieces = 0xf000000a});
    assert_true(next_answer(&answer));
    assert_int_equal(answer.piece, 1);
    assert_true(next_answer(&answer));
    assert_int_equal(answer.piece, 3 | BP_WIRE_LAST);
    assert_int_equal(answer.tag, 7);
    assert_int_equal(answer.size, offsetof(struct bp_control, events));
    assert_memory_equal(heard.body + sizeof answer, (uint8_t *)control + 3 * 128, 128);
    assert_false(next_answer(&answer));
}

static void another_version_is_told_ours_and_an_echo_nothing(void **state)
{
    struct bp_wire_answer answer;

    (void)state;
    send_body(&(uint8_t){BP_WIRE_VERSION + 1}, 1);
    assert_true(next_answer(&answer));
    assert_int_equal(answer.version, BP_WIRE_VERSION | BP_WIRE_FROM_TARGET);
    send_body(&answer, sizeof answer);
    assert_false(next_answer(&answer));
}

static void the_tail_never_goes_back_or_past_the_head(void **state)
{
    static const uint32_t steps[][3] = {
        /* run, serial, and the tail after it */
        {1, SEALED + 1, 0}, {0, 1, 0}, {1, 1, 1}, {1, 0, 1}, {1, SEALED, SEALED}, {1, 1, SEALED},
    };

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        ask((struct bp_wire_request){
            .kind = BP_WIRE_FREE, .cpu = 1, .run = steps[i][0], .serial = steps[i][1]});
        assert_int_equal(bp_ring_of(control, 1)->tail, steps[i][2]);
    }
}

static void a_repeated_message_spares_the_reply_and_is_not_posted_again(void **state)
{
    const struct {
        struct bp_wire_request head;
        char bytes[8];
    } put = {{BP_WIRE_VERSION, BP_WIRE_PUT, .serial = 9, .pieces = 1}, "request"};
    const struct bp_wire_request post = {
        .kind = BP_WIRE_POST, .offset = 8, .serial = 9, .pieces = 1};

    (void)state;
    ask(post);
    assert_int_equal(wire.mailbox->asked, 0);
    send_body(&put, sizeof put);
    ask(post);
    assert_int_equal(wire.mailbox->asked, 9);
    assert_string_equal(wire.mailbox->message, "request");

    *wire.mailbox = (struct bp_mailbox){.asked = 9, .answered = 9, .size = 6, .message = "reply"};
    send_body(&put, sizeof put);
    ask(post);
    assert_int_equal(wire.mailbox->size, 6);
    assert_string_equal(wire.mailbox->message, "reply");
}

static void a_frame_that_lost_its_start_is_not_typed_into_the_shell(void **state)
{
    static const uint8_t keys[] = "ls\n";

    (void)state;
    assert_int_equal(arrive(keys, keys + 3), 3);
    ask((struct bp_wire_request){.kind = BP_WIRE_STATUS, .pieces = 1});
    assert_int_equal(arrive(keys, keys + 3), 0);
    bp_ring_of(control, 0)->heartbeat += 1000;
    assert_int_equal(arrive(keys, keys + 3), 3);
}

static uint32_t near_an_edge(GRand *random)
{
    static const uint32_t edges[] = {0, 0, 0, BP_MESSAGE_MAX, UINT16_MAX};

    return edges[g_rand_int_range(random, 0, G_N_ELEMENTS(edges))] +
           g_rand_int_range(random, -2, 4);
}

/* AddressSanitizer guards the area's ends. */
static void no_request_reads_unused_memory_or_writes_outside_the_mailbox(void **state)
{
    static const uint8_t secret[] = {SECRET, SECRET, SECRET, SECRET};
    g_autofree uint8_t *before = g_memdup2(control, AREA_SIZE);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned blocks = 0;

    (void)state;
    for (int i = 0; i < 50000; i++) {
        const struct {
            struct bp_wire_request head;
            uint8_t bytes[BP_WIRE_PIECE];
        } request = {{BP_WIRE_VERSION, g_rand_int_range(random, 0, 9), 0, near_an_edge(random),
                      near_an_edge(random), g_rand_int_range(random, 0, 2), near_an_edge(random),
                      UINT64_C(1) << g_rand_int_range(random, 0, 64) | g_rand_boolean(random)},
                     {1, 2, 3}};

        send_body(&request, g_rand_int_range(random, 1, sizeof request + 1));
        for (struct bp_wire_answer answer; next_answer(&answer);) {
            assert_null(memmem(heard.body, heard.size, secret, sizeof secret));
            blocks += request.head.kind == BP_WIRE_BLOCK && answer.size != 0;
        }
        assert_true(wire.mailbox->size <= BP_MESSAGE_MAX);
        wire.mailbox->answered = wire.mailbox->asked;
    }
    assert_true(blocks > 0);
    memset(wire.mailbox, 0, sizeof *wire.mailbox);
    bp_ring_of(control, 1)->tail = 0;
    assert_memory_equal(control, before, AREA_SIZE);
}

#define WIRE_TEST(test) cmocka_unit_test_setup_teardown(test, boot, halt)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WIRE_TEST(only_the_pieces_asked_for_are_sent),
        WIRE_TEST(another_version_is_told_ours_and_an_echo_nothing),
        WIRE_TEST(the_tail_never_goes_back_or_past_the_head),
        WIRE_TEST(a_repeated_message_spares_the_reply_and_is_not_posted_again),
        WIRE_TEST(a_frame_that_lost_its_start_is_not_typed_into_the_shell),
        WIRE_TEST(no_request_reads_unused_memory_or_writes_outside_the_mailbox),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
