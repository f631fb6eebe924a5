/* What tests ask of the kernel. It also shows how kernel code marks a region. */
#include "kernel/os/test_bench.h"

#include "hal/x86/hardware.h"
#include "kernel/os/libc/include/bareperf.h"
#include "kernel/os/log.h"
#include "kernel/os/port.h"
#include "kernel/os/x86.h"

static __attribute__((noinline)) void run_loop(uint32_t rounds)
{
    bp_x86_known_loop(rounds);
}

static void calibrate_regions(struct bp_cpu *cpu)
{
    for (int i = 0; i < 2; i++) {
        bp_region_begin(cpu, BP_MARK_KERNEL, "");
        bp_region_begin(cpu, BP_MARK_KERNEL, "");
        bp_region_end(cpu, BP_MARK_KERNEL);
        bp_region_end(cpu, BP_MARK_KERNEL);
    }
}

static void run_region(struct bp_cpu *cpu, uint32_t rounds)
{
    calibrate_regions(cpu);
    bp_region_begin(cpu, BP_MARK_KERNEL, "kernel loop");
    bp_x86_known_loop(rounds);
    bp_region_end(cpu, BP_MARK_KERNEL);
}

static void run_with_payloads(struct bp_cpu *cpu, uint32_t rounds)
{
    static const char text[] = "from the kernel";
    const struct bp_bytes payload = {text, sizeof text - 1};

    bp_emit(cpu, BAREPERF_TEST_TAG, payload);
    bp_label_samples(cpu, BAREPERF_TEST_TAG, payload);
    run_loop(rounds);
    bp_label_samples(cpu, 0, (struct bp_bytes){});
}

/* With no IDT, an exception cannot be delivered, and nor can the double fault. */
[[noreturn]] static void triple_fault(void)
{
    load_idt((struct table_pointer){});
    __builtin_trap();
}

static long stray_nmis(void)
{
    long count = 0;

    for (unsigned i = 0; i < cpu_count; i++)
        count += (long)cpus[i]->stray_nmis;
    return count;
}

long test_bench(uint64_t test, uint64_t argument)
{
    uint32_t rounds = argument ? (uint32_t)argument : 1;

    switch (test) {
    case BAREPERF_TEST_PANIC:
        panic("%s asked for it", current_task()->name);
    case BAREPERF_TEST_HANG:
        /* With this lock held, the other CPUs soon hang too. */
        spin_lock(&task_lock);
        for (;;)
            run_loop(UINT32_MAX);
    case BAREPERF_TEST_TRIPLE_FAULT:
        triple_fault();
    case BAREPERF_TEST_REGION:
        run_region(this_cpu()->core, rounds);
        return 0;
    case BAREPERF_TEST_PAYLOAD:
        run_with_payloads(this_cpu()->core, rounds);
        return 0;
    case BAREPERF_TEST_STRAY_NMIS:
        return stray_nmis();
    default:
        return -ABI_EINVAL;
    }
}
