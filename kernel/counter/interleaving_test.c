/*
 * Every interleaving of a writer, an NMI and a reader, on the real code. The CPU's trap flag stops
 * the writer after each instruction. x86 keeps stores in order, so these are all the states that a
 * reader on another CPU, or a crash dump, can see.
 */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <ucontext.h>

#include <cmocka.h>

#include "kernel/counter/machine_fake.h"
#include "kernel/counter/records_fake.h"

enum {
    TRAP_FLAG = 1 << 8,
    PERIOD = 1000,
    SAMPLES_BEFORE = 120, /* enough that the payload needs a new block */
};

static struct bp_measurement measurement;
static volatile long steps_left;
static volatile bool stepping;

/* CPU 0's ring, as it was at the last step. */
static uint8_t snapshot[sizeof(struct bp_ring) + BP_RING_MIN];

static void take_snapshot_and_nmi(void)
{
    memcpy(snapshot, bp_ring_of(machine.system.control, 0), sizeof snapshot);
    machine_run(0, PERIOD);
}

static void on_trap(int signal, siginfo_t *info, void *context)
{
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];

    (void)signal;
    (void)info;
    *flags = stepping && steps_left > 0 ? *flags | TRAP_FLAG : *flags & ~(greg_t)TRAP_FLAG;
    if (stepping && steps_left-- == 0)
        take_snapshot_and_nmi();
}

/* Returns whether the write took as many steps as that. */
static bool write_and_interrupt(long step)
{
    static const uint8_t payload[BP_PAYLOAD_MAX];
    const struct bp_settings settings = {BP_STREAM, .event_count = 1, .ring_size = BP_RING_MIN};
    const struct bp_event event = machine_event(1, PERIOD);

    machine.reader_keeps_up = false;
    assert_int_equal(bp_open(&measurement, &machine.system, &settings, &event), BP_OK);
    bp_start(&measurement);
    machine_run(0, SAMPLES_BEFORE * PERIOD);
    assert_int_equal(bp_ring_of(machine.system.control, 0)->head, 0);

    struct bp_cpu *cpu = machine_cpu(0);

    steps_left = step;
    stepping = true;
    __asm__ volatile("int3" ::: "memory");
    bp_emit(cpu, 1, (struct bp_bytes){payload, sizeof payload});
    stepping = false;
    assert_int_equal(bp_ring_of(machine.system.control, 0)->head, 1);
    return steps_left < 0;
}

static void an_nmi_and_a_reader_may_come_after_any_instruction(void **state)
{
    uint64_t payloads_seen = 0;
    long step = 0;

    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    for (; write_and_interrupt(step); step++) {
        machine_drain(true);

        const struct summary after = machine_summary();

        assert_int_equal(after.records[RECORD_SAMPLE], SAMPLES_BEFORE + 1);
        assert_int_equal(after.records[RECORD_CUSTOM], 1);

        memcpy(bp_ring_of(machine.system.control, 0), snapshot, sizeof snapshot);
        g_ptr_array_set_size(machine.blocks, 0);
        machine_drain(true);

        const struct summary during = machine_summary();

        assert_int_equal(during.records[RECORD_SAMPLE], SAMPLES_BEFORE);
        assert_in_range(during.records[RECORD_CUSTOM], payloads_seen, 1);
        payloads_seen = during.records[RECORD_CUSTOM];
        machine_halt(state);
        machine_boot(state);
    }
    assert_int_equal(payloads_seen, 1);
    print_message("%ld interleavings\n", step);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(an_nmi_and_a_reader_may_come_after_any_instruction),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
