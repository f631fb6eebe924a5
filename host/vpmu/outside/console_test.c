#include "host/vpmu/outside/console.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <glib.h>

enum {
    COM1 = 0x3f8,
    DEBUG_PORT = 0xe9,
};

static const struct console_port *print(struct guest_console *console, uint16_t port,
                                        const char *text)
{
    const struct console_port *last = NULL;

    while (*text)
        last = guest_console_write(console, port, *text++);
    return last;
}

static void text_is_matched_for_each_port_without_carriage_returns(void **state G_GNUC_UNUSED)
{
    struct guest_console console = {0};

    print(&console, COM1, "all do");
    assert_false(console_port_ends_with(print(&console, DEBUG_PORT, "ne\n"), "done\n"));
    assert_true(console_port_ends_with(print(&console, COM1, "ne\r\n"), "done\n"));
    assert_null(print(&console, DEBUG_PORT + 1, "x"));
}

static void the_divisor_is_no_text(void **state G_GNUC_UNUSED)
{
    struct guest_console console = {0};

    guest_console_write(&console, COM1 + 3, 0x80);
    assert_null(print(&console, COM1, "x"));
    guest_console_write(&console, COM1 + 3, 0x03);
    assert_non_null(print(&console, COM1, "x"));
}

static void a_guest_that_only_prints_awaits_no_input(void **state G_GNUC_UNUSED)
{
    struct guest_console console = {0};

    for (unsigned i = 0; i < 100; i++) {
        guest_console_read(&console, COM1 + 5);
        assert_false(guest_console_awaits_input(&console));
        print(&console, COM1, "x");
    }
    for (unsigned i = 0; i < 100; i++)
        guest_console_read(&console, COM1 + 5);
    assert_true(guest_console_awaits_input(&console));
}

static void interrupts_must_stay_on_for_a_while(void **state G_GNUC_UNUSED)
{
    struct guest_console console = {0};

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
        cmocka_unit_test(the_divisor_is_no_text),
        cmocka_unit_test(a_guest_that_only_prints_awaits_no_input),
        cmocka_unit_test(interrupts_must_stay_on_for_a_while),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
