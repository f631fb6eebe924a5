/* What is kept of a user's QEMU command line, and what is taken out. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "host/machine/qemu_line.h"

static void parse(struct qemu_line *line, const char *arguments)
{
    g_autofree char *command = g_strconcat("qemu-system-x86_64 ", arguments, nullptr);
    g_auto(GStrv) words = g_strsplit(command, " ", 0);

    qemu_line_parse(line, (const char *const *)words);
}

static void only_what_asks_for_the_hosts_cpu_is_taken_out(void **)
{
    static const char *const rows[][3] = {
        /* given, kept, replaced */
        {"-enable-kvm -m 1G --cpu host,+invtsc", "-m 1G", "-enable-kvm, -cpu host,+invtsc"},
        {"-accel kvm -accel tcg,thread=multi disk.img", "disk.img", "-accel kvm"},
        {"-M q35,accel=kvm:tcg,kernel-irqchip=split,smm=on", "-machine q35,smm=on", "accel=kvm"},
        {"-machine accel=tcg,type=pc -S", "-machine type=pc -S", ""},
        {"-M append=a,,accel=kvm", "-machine append=a,,accel=kvm", ""},
        {"-M append=a,,,accel=kvm,usb=on", "-machine append=a,,,usb=on", "accel=kvm"},
        {"-nographic -machine accel=kvm", "-nographic", "accel=kvm"},
        {"-append -enable-kvm -name -cpu -s", "-append -enable-kvm -name -cpu -s", ""},
        {"-async-teardown -enable-kvm", "-async-teardown", "-enable-kvm"},
        {"-icount shift=7,rr=record,rrfile=log -s", "-s", "rr=record"},
        {"-cpu", "-cpu", ""},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_auto(QemuLine) line;

        parse(&line, rows[i][0]);
        g_autofree char *kept = g_strjoinv(" ", (char **)line.kept->pdata);

        assert_string_equal(kept, rows[i][1]);
        assert_string_equal(line.replaced->str, rows[i][2]);
    }
}

static void the_cpu_and_the_shift_are_noted(void **)
{
    g_auto(QemuLine) line;

    parse(&line, "-cpu Haswell,-rtm -icount sleep=off,shift=3 -kernel a -append -kernel");
    g_autofree const char **kernels = qemu_line_values(&line, "kernel");

    assert_string_equal(line.cpu, "Haswell,-rtm");
    assert_string_equal(line.shift, "3");
    assert_string_equal(kernels[0], "a");
    assert_null(kernels[1]);
}

static void queries_and_paced_guests_are_told(void **)
{
    static const struct {
        const char *given;
        bool query, paced;
    } rows[] = {
        {"--version", true, false},
        {"-device e1000,help", true, false},
        {"-accel ?", true, false},
        {"-append help -serial stdio -icount 2", false, false},
        {"-icount auto", false, true},
        {"-nic user,hostfwd=tcp::2222-:22", false, true},
        {"-serial unix:console,server=on", false, true},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_auto(QemuLine) line;

        parse(&line, rows[i].given);
        assert_int_equal(line.query, rows[i].query);
        assert_int_equal(line.paced, rows[i].paced);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_asks_for_the_hosts_cpu_is_taken_out),
        cmocka_unit_test(the_cpu_and_the_shift_are_noted),
        cmocka_unit_test(queries_and_paced_guests_are_told),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
