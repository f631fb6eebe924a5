#include "host/vpmu/outside/console.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <glib.h>

enum {
    COM1 = 0x3f8,
    DEBUG_PORT = 0xe9,
    SCREEN = 0xb8000,
    ROW_SIZE = 160,
    DONE = 1 << 0,
    PROMPT = 1 << 1,
};

static const struct outside_plan plan = {
    .trigger_count = 2,
    .triggers = {{.image = OUTSIDE_NO_IMAGE, .text = "done\n"},
                 {.image = OUTSIDE_NO_IMAGE, .text = "$ "}},
};

/* Both give what the last byte completes. */
static uint64_t print(struct guest_console *console, uint16_t port, const char *text)
{
    uint64_t triggers = 0;

    while (*text)
        triggers = guest_console_write(console, port, *text++);
    return triggers;
}

static uint64_t draw(struct guest_console *console, unsigned row, const char *text)
{
    uint64_t triggers = 0;

    for (uint64_t at = SCREEN + row * ROW_SIZE; *text; at += 2) {
        triggers = guest_console_draw(console, at, *text++);
        assert_int_equal(guest_console_draw(console, at + 1, '$'), 0);
    }
    return triggers;
}

static void text_is_matched_for_each_port_without_carriage_returns(void **)
{
    struct guest_console console = {&plan};

    print(&console, COM1, "all do");
    assert_int_equal(print(&console, DEBUG_PORT, "ne\n"), 0);
    assert_int_equal(print(&console, COM1, "ne\r\n"), DONE);
    assert_int_equal(print(&console, DEBUG_PORT + 1, "$ "), 0);
}

static void text_that_is_mirrored_counts_once(void **)
{
    struct guest_console console = {&plan};

    for (unsigned row = 0; row < 2; row++) {
        assert_int_equal(print(&console, COM1, "$ "), PROMPT);
        assert_int_equal(print(&console, DEBUG_PORT, "$ "), 0);
        assert_int_equal(draw(&console, row, "$ "), 0);
    }
}

static void text_on_the_screen_does_not_count_again_as_it_scrolls(void **)
{
    struct guest_console console = {&plan};

    assert_int_equal(draw(&console, 24, "$ "), PROMPT);
    assert_int_equal(draw(&console, 23, "$ "), 0);
    assert_int_equal(draw(&console, 24, "  "), 0);
    assert_int_equal(draw(&console, 24, "$ "), PROMPT);
    assert_int_equal(guest_console_draw(&console, SCREEN - 2, ' '), 0);
    assert_int_equal(guest_console_draw(&console, SCREEN + 0x7ffe, ' '), 0);
}

static void the_divisor_is_no_text(void **)
{
    struct guest_console console = {&plan};

    guest_console_write(&console, COM1 + 3, 0x80);
    assert_int_equal(print(&console, COM1, "$ "), 0);
    guest_console_write(&console, COM1 + 3, 0x03);
    assert_int_equal(print(&console, COM1, "$ "), PROMPT);
}

static void a_guest_that_only_prints_awaits_no_input(void **)
{
    struct guest_console console = {&plan};

    for (unsigned i = 0; i < 100; i++) {
        guest_console_read(&console, COM1 + 5);
        assert_false(guest_console_awaits_input(&console));
        print(&console, COM1, "x");
    }
    for (unsigned i = 0; i < 100; i++)
        guest_console_read(&console, COM1 + 5);
    assert_true(guest_console_awaits_input(&console));
}

static void interrupts_must_stay_on_for_a_while(void **)
{
    struct guest_console console = {&plan};

    guest_console_write(&console, COM1 + 1, 1);
    assert_false(guest_console_awaits_input(&console));
    assert_false(guest_console_awaits_input(&console));
    assert_true(guest_console_awaits_input(&console));
    guest_console_write(&console, COM1 + 1, 0);
    assert_false(guest_console_awaits_input(&console));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_matched_for_each_port_without_carriage_returns),
        cmocka_unit_test(text_that_is_mirrored_counts_once),
        cmocka_unit_test(text_on_the_screen_does_not_count_again_as_it_scrolls),
        cmocka_unit_test(the_divisor_is_no_text),
        cmocka_unit_test(a_guest_that_only_prints_awaits_no_input),
        cmocka_unit_test(interrupts_must_stay_on_for_a_while),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
