/* Frames and text on a line. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <glib.h>

#include "kernel/agent/frame.h"

struct heard {
    unsigned frames;
    size_t text_size;
    uint8_t text[1024];
    struct bp_frame_reader reader;
};

static void hear(struct heard *heard, const uint8_t *line, const uint8_t *end)
{
    for (; line < end; line++) {
        uint8_t byte = *line;
        const enum bp_line_event event = bp_line_take(&heard->reader, &byte);

        heard->frames += event == BP_LINE_FRAME;
        if (event == BP_LINE_TEXT)
            heard->text[heard->text_size++] = byte;
    }
}

static void a_frame_is_marks_body_and_the_standard_crc(void **state)
{
    /* 0xcbf43926 is the check value in the catalogue of CRCs. */
    static const char expected[] = "\xf5"
                                   "123456789\x26\x39\xf4\xcb\xf6";
    uint8_t line[BP_FRAME_MAX];

    (void)state;
    assert_int_equal(bp_line_put_frame(line, "123456789", 9) - line, sizeof expected - 1);
    assert_memory_equal(line, expected, sizeof expected - 1);
}

static void a_body_of_any_byte_comes_through(void **state)
{
    (void)state;
    for (int byte = 0; byte <= UINT8_MAX; byte++) {
        struct heard heard = {0};
        uint8_t body[BP_FRAME_BODY_MAX];
        uint8_t line[BP_FRAME_MAX];

        memset(body, byte, sizeof body);
        hear(&heard, line, bp_line_put_frame(line, body, sizeof body));
        assert_int_equal(heard.frames, 1);
        assert_int_equal(heard.text_size, 0);
        assert_int_equal(heard.reader.size, sizeof body);
        assert_memory_equal(heard.reader.body, body, sizeof body);
    }
}

static void a_frame_that_a_program_prints_stays_text(void **state)
{
    struct heard heard = {0};
    uint8_t printed[BP_FRAME_MAX];
    uint8_t line[2 * BP_FRAME_MAX];
    const size_t size = bp_line_put_frame(printed, "\xf7 body", 6) - printed;

    (void)state;
    hear(&heard, line, bp_line_put_text(line, printed, size));
    assert_int_equal(heard.frames, 0);
    assert_int_equal(heard.text_size, size);
    assert_memory_equal(heard.text, printed, size);
}

static void utf8_goes_on_the_line_unchanged(void **state)
{
    (void)state;
    for (gunichar character = 0; character <= 0x10ffff; character++) {
        char text[6];
        uint8_t line[2 * sizeof text];
        const int size = g_unichar_to_utf8(character, text);

        assert_int_equal(bp_line_put_text(line, text, size) - line, size);
    }
}

static void any_changed_byte_costs_that_frame_alone(void **state)
{
    uint8_t good[BP_FRAME_MAX];
    const size_t size = bp_line_put_frame(good, "a \xf5\xf6\xf7 body", 10) - good;

    (void)state;
    for (size_t at = 0; at < size; at++) {
        for (int change = 1; change <= UINT8_MAX; change++) {
            struct heard heard = {0};
            uint8_t bad[BP_FRAME_MAX];

            memcpy(bad, good, size);
            bad[at] ^= change;
            hear(&heard, bad, bad + size);
            assert_int_equal(heard.frames, 0);
            hear(&heard, good, good + size);
            assert_int_equal(heard.frames, 1);
        }
    }
}

static void text_goes_on_after_a_frame_that_never_ends(void **state)
{
    struct heard heard = {0};
    uint8_t line[1000];

    (void)state;
    memset(line, 'x', sizeof line);
    line[0] = BP_LINE_BEGIN;
    hear(&heard, line, line + sizeof line);
    assert_true(heard.text_size >= sizeof line - 2 - sizeof heard.reader.body);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_is_marks_body_and_the_standard_crc),
        cmocka_unit_test(a_body_of_any_byte_comes_through),
        cmocka_unit_test(a_frame_that_a_program_prints_stays_text),
        cmocka_unit_test(utf8_goes_on_the_line_unchanged),
        cmocka_unit_test(any_changed_byte_costs_that_frame_alone),
        cmocka_unit_test(text_goes_on_after_a_frame_that_never_ends),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
