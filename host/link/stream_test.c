/* The host's side of a stream link against the target's, over a line that damages bytes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>

#include "host/base/error.h"
#include "host/link/stream.h"
#include "kernel/agent/protocol.h"
#include "kernel/agent/wire.h"
#include "kernel/counter/buffer.h"

enum {
    CPUS = 12, /* so that a status takes two pieces */
    RING_SIZE = 8 * BP_BLOCK_MAX,
    AREA_SIZE = BP_AREA_SIZE(CPUS, RING_SIZE),
    BUSY_CPUS = 2,
};

static struct target {
    struct bp_control *control;
    struct bp_wire wire;
    struct bp_buffer buffers[CPUS];
    uint64_t time;
    unsigned served;
    GRand *random;
    int damage_one_in;
    bool loses_starts; /* of one frame in ten */
    bool dead;
    void (*meanwhile)(void); /* runs whenever the host listens */
    const char *printing;
    size_t print_size;
    size_t bytes_sent;
    GByteArray *written[CPUS]; /* the records, as the encoder left them */
    GByteArray *pulled[CPUS];
    uint32_t next[CPUS];
} target;

/* Returns how many copies of the byte arrive. */
static int damage(uint8_t *byte)
{
    if (target.loses_starts && *byte == BP_LINE_BEGIN)
        return g_rand_int_range(target.random, 0, 10) != 0;
    if (!target.damage_one_in || g_rand_int_range(target.random, 0, target.damage_one_in) != 0)
        return 1;

    const int copies = g_rand_int_range(target.random, 0, 3);

    if (copies == 1)
        *byte ^= 1 << g_rand_int_range(target.random, 0, 8);
    return copies;
}

/* The agent's reply is the request, inverted. */
static void run_agent(void)
{
    struct bp_mailbox *mailbox = target.wire.mailbox;

    if (mailbox->asked == mailbox->answered)
        return;
    for (uint32_t i = 0; i < mailbox->size; i++)
        mailbox->message[i] ^= 0xff;
    mailbox->answered = mailbox->asked;
    target.served++;
}

static gssize fake_read(struct transport *line, uint8_t *bytes, int timeout_ms, GError **error)
{
    const size_t printed =
        target.print_size ? bp_wire_print(&target.wire, target.printing, target.print_size) : 0;
    gssize size = 0;

    (void)line, (void)timeout_ms, (void)error;
    if (printed) {
        target.printing += printed;
        target.print_size -= printed;
    }
    if (target.meanwhile)
        target.meanwhile();
    for (uint8_t byte; size < 100 && !target.dead && bp_wire_transmit(&target.wire, &byte);) {
        target.bytes_sent++;
        for (int copies = damage(&byte); copies > 0; copies--)
            bytes[size++] = byte;
    }
    return size;
}

static bool fake_write(struct transport *line, const uint8_t *bytes, size_t size, GError **error)
{
    (void)line, (void)error;
    for (size_t i = 0; i < size && !target.dead; i++) {
        uint8_t byte = bytes[i];

        for (int copies = damage(&byte); copies > 0; copies--)
            bp_wire_receive(&target.wire, &(uint8_t){byte});
        run_agent();
    }
    return true;
}

static void fake_close(struct transport *line)
{
    g_free(line);
}

static void begin_run(uint32_t flags)
{
    bp_control_assign(target.control, &(struct bp_settings){.flags = flags}, &(struct bp_event){});
    for (uint32_t cpu = 0; cpu < CPUS; cpu++)
        bp_buffer_reset(&target.buffers[cpu], target.control, cpu, target.time, nullptr);
    target.control->state.phase = BP_PHASE_OPEN;
}

static void reboot(void)
{
    bp_control_init(target.control, AREA_SIZE, &(struct bp_target){.clock_hz = 1, .cpus = CPUS}, 0);
    bp_wire_init(&target.wire, target.control);
}

static int boot(void **state)
{
    (void)state;
    target = (struct target){.control = g_malloc0(AREA_SIZE), .random = g_rand_new_with_seed(1)};
    for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
        target.written[cpu] = g_byte_array_new();
        target.pulled[cpu] = g_byte_array_new();
    }
    reboot();
    begin_run(0);
    return 0;
}

static int halt(void **state)
{
    (void)state;
    for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
        g_byte_array_unref(target.written[cpu]);
        g_byte_array_unref(target.pulled[cpu]);
    }
    g_rand_free(target.random);
    g_free(target.control);
    return 0;
}

static void write_samples(uint32_t cpu, int count)
{
    struct bp_buffer *buffer = &target.buffers[cpu];

    while (count-- > 0) {
        const struct bp_sample sample = {.time = target.time += 1000,
                                         .pc = g_rand_int(target.random)};
        const struct bp_block *block = buffer->block;
        const uint8_t *start = buffer->next;

        bp_buffer_sample(buffer, &sample);
        if (buffer->block != block)
            start = (const uint8_t *)(buffer->block + 1);
        g_byte_array_append(target.written[cpu], start, buffer->next - start);
    }
}

static void write_a_few(void)
{
    write_samples(g_rand_int_range(target.random, 0, BUSY_CPUS), 5);
}

static bool keep_block(void *context, const struct bp_block *block, GError **error)
{
    (void)context, (void)error;
    assert_true(block->sequence >= target.next[block->cpu]);
    target.next[block->cpu] = block->sequence + 1;
    g_byte_array_append(target.pulled[block->cpu], (const guint8 *)(block + 1), block->length);
    return true;
}

static struct link *attach(enum link_access access)
{
    static const struct transport_type type = {"", fake_read, fake_write, nullptr, fake_close};
    const struct transport line = {.type = &type, .name = g_strdup("the line")};
    struct link *link = stream_link_over(g_memdup2(&line, sizeof line), access, nullptr);

    assert_non_null(link);
    return link;
}

static bool pull(struct link *link, enum link_blocks which, GError **error)
{
    struct bp_control control;

    return link->type->read_control(link, &control, error) &&
           link->type->take_blocks(link, which, &(struct block_sink){keep_block}, error);
}

static void assert_all_was_pulled(void)
{
    for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
        assert_int_equal(target.pulled[cpu]->len, target.written[cpu]->len);
        assert_memory_equal(target.pulled[cpu]->data, target.written[cpu]->data,
                            target.written[cpu]->len);
    }
}

static void what_is_pulled_through_noise_is_what_was_written(void **state)
{
    g_autoptr(Link) link = attach(LINK_CONTROL);

    (void)state;
    target.damage_one_in = 1000;
    target.meanwhile = write_a_few;
    while (target.written[0]->len < 10 * RING_SIZE)
        assert_true(pull(link, LINK_SEALED, nullptr));
    target.meanwhile = nullptr;
    assert_true(pull(link, LINK_ALL, nullptr));
    assert_all_was_pulled();
}

/* At 1 in 1,000, 13% of 140-byte frames are hit, and 9% of a frame is not data: 1.26 in all. */
static void only_the_damaged_frames_are_sent_again(void **state)
{
    g_autoptr(Link) link = attach(LINK_CONTROL);

    (void)state;
    target.damage_one_in = 1000;
    for (uint32_t cpu = 0; cpu < CPUS; cpu++)
        write_samples(cpu, 2500);
    assert_true(pull(link, LINK_ALL, nullptr));
    assert_all_was_pulled();
    assert_true(target.bytes_sent < 1.4 * CPUS * target.written[0]->len);
}

static void an_open_block_that_grows_meanwhile_is_cut_at_a_whole_record(void **state)
{
    g_autoptr(Link) link = attach(LINK_LOOK);

    (void)state;
    write_samples(0, 200);
    target.damage_one_in = 300;
    assert_true(link->type->read_control(link, &(struct bp_control){}, nullptr));
    target.meanwhile = write_a_few;
    assert_true(pull(link, LINK_ALL, nullptr));

    const GByteArray *pulled = target.pulled[0];

    assert_in_range(pulled->len, 200 * 7, target.written[0]->len - 1);
    assert_memory_equal(pulled->data, target.written[0]->data, pulled->len);
    /* Each sample ends in its step of time, and the next starts with its event. */
    assert_true(pulled->data[pulled->len - 1] < 0x80);
    assert_int_equal(target.written[0]->data[pulled->len], 0);
}

static void looking_frees_nothing_and_taking_frees_the_sealed_blocks(void **state)
{
    (void)state;
    write_samples(1, 2000);
    for (enum link_access access = LINK_LOOK; access <= LINK_CONTROL; access++) {
        struct link *link = attach(access);

        target.next[1] = 0;
        g_byte_array_set_size(target.pulled[1], 0);
        assert_true(pull(link, LINK_ALL, nullptr));
        link_close(link);
        assert_all_was_pulled();
        memset(target.next, 0, sizeof target.next);
        assert_int_equal(bp_ring_of(target.control, 1)->tail,
                         access == LINK_LOOK ? 0 : target.buffers[1].block->sequence);
    }
}

static void a_flight_recorder_gives_its_last_blocks(void **state)
{
    g_autoptr(Link) link = attach(LINK_LOOK);

    (void)state;
    begin_run(BP_OVERWRITE);
    write_samples(0, 20000);
    assert_true(pull(link, LINK_ALL, nullptr));

    const GByteArray *pulled = target.pulled[0];

    assert_in_range(pulled->len, RING_SIZE * 3 / 4, RING_SIZE);
    assert_memory_equal(
        pulled->data, target.written[0]->data + target.written[0]->len - pulled->len, pulled->len);
}

static void each_message_acts_once_through_heavy_noise(void **state)
{
    g_autoptr(Link) link = attach(LINK_CONTROL);

    (void)state;
    target.damage_one_in = 200;
    for (unsigned i = 0; i < 40; i++) {
        const size_t size = BP_MESSAGE_MAX - i * 204;
        g_autoptr(GByteArray) reply = g_byte_array_new();
        alignas(struct bp_request) uint8_t message[BP_MESSAGE_MAX];

        for (size_t at = 0; at < size; at++)
            message[at] = (uint8_t)g_rand_int(target.random);
        assert_true(link->type->send(link, message, size, nullptr));
        assert_true(link->type->receive(link, reply, nullptr));
        assert_int_equal(target.served, i + 1);
        assert_int_equal(reply->len, size);
        for (size_t at = 0; at < size; at++)
            assert_int_equal(reply->data[at], message[at] ^ 0xff);
    }
}

static char *console_while_pulling(const char *text, size_t size, size_t *heard_size)
{
    FILE *const standard_error = stderr;
    char *heard;

    stderr = open_memstream(&heard, heard_size);

    struct link *link = attach(LINK_CONTROL);

    target.printing = text;
    target.print_size = size;
    target.meanwhile = write_a_few;
    while (target.print_size > 0 || target.written[0]->len < 10 * RING_SIZE)
        pull(link, LINK_SEALED, nullptr);
    target.meanwhile = nullptr;
    pull(link, LINK_ALL, nullptr);
    link_close(link);
    fclose(stderr);
    stderr = standard_error;
    assert_all_was_pulled();
    return heard;
}

static void any_bytes_that_are_printed_are_passed_on_and_break_no_block(void **state)
{
    char text[20000];
    size_t size;

    (void)state;
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = (char)g_rand_int(target.random);

    g_autofree char *heard = console_while_pulling(text, sizeof text, &size);

    assert_int_equal(size, sizeof text);
    assert_memory_equal(heard, text, sizeof text);
}

static void frames_that_lose_their_start_do_not_spill_onto_the_console(void **state)
{
    size_t size;

    (void)state;
    target.loses_starts = true;
    g_free(console_while_pulling(nullptr, 0, &size));
    assert_int_equal(size, 0);
}

static void a_line_that_damages_half_of_the_frames_is_not_given_up(void **state)
{
    g_autoptr(Link) link = attach(LINK_CONTROL);

    (void)state;
    target.damage_one_in = 200;
    for (int i = 0; i < 3000; i++)
        assert_true(pull(link, LINK_SEALED, nullptr));
}

static void assert_lost(struct link *link, const char *why)
{
    g_autoptr(GError) error = nullptr;

    assert_false(pull(link, LINK_ALL, &error));
    assert_int_equal(error->code, STATUS_TARGET_LOST);
    assert_non_null(strstr(error->message, why));
}

static void a_reboot_is_noticed_even_with_no_boot_id(void **state)
{
    g_autoptr(Link) link = attach(LINK_CONTROL);

    (void)state;
    assert_true(pull(link, LINK_SEALED, nullptr));
    reboot();
    assert_lost(link, "has rebooted");
    begin_run(0);
    assert_lost(link, "has rebooted");
}

static void a_target_that_falls_silent_is_given_up(void **state)
{
    g_autoptr(Link) link = attach(LINK_CONTROL);

    (void)state;
    target.dead = true;
    assert_lost(link, "has not answered");
}

#define STREAM_TEST(test) cmocka_unit_test_setup_teardown(test, boot, halt)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(what_is_pulled_through_noise_is_what_was_written),
        STREAM_TEST(only_the_damaged_frames_are_sent_again),
        STREAM_TEST(an_open_block_that_grows_meanwhile_is_cut_at_a_whole_record),
        STREAM_TEST(looking_frees_nothing_and_taking_frees_the_sealed_blocks),
        STREAM_TEST(a_flight_recorder_gives_its_last_blocks),
        STREAM_TEST(each_message_acts_once_through_heavy_noise),
        STREAM_TEST(any_bytes_that_are_printed_are_passed_on_and_break_no_block),
        STREAM_TEST(frames_that_lose_their_start_do_not_spill_onto_the_console),
        STREAM_TEST(a_line_that_damages_half_of_the_frames_is_not_given_up),
        STREAM_TEST(a_reboot_is_noticed_even_with_no_boot_id),
        STREAM_TEST(a_target_that_falls_silent_is_given_up),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
