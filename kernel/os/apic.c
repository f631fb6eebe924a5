/* The kernel's use of the local APIC, through the HAL's accessors. */
#include "kernel/os/apic.h"

#include "hal/x86/apic.h"
#include "kernel/os/clock.h"
#include "kernel/os/options.h"

/* In nanoseconds. */
enum {
    LONGEST_TRIAL = 20 * MILLISECOND,
    STARTUP_DELAY = 200 * MICROSECOND,
    INIT_DELAY = 10 * MILLISECOND,
};

volatile uint32_t *xapic_page;
static uint32_t counts_per_tick;

static struct {
    void (*function)(void *argument);
    void *argument;
    bool pending;
} cross_call;

/* The time at which the timer had `*count` left. */
static uint64_t sample_timer(uint32_t *count)
{
    uint64_t before = clock_now();

    *count = bp_apic_read(xapic_page, BP_APIC_TIMER_CURRENT);
    return (before + clock_now()) / 2;
}

/* The trial grows until the time that a reading takes hardly matters. */
static uint32_t measure_timer(void)
{
    uint32_t first;
    uint32_t last;
    uint64_t start;
    uint64_t end;
    uint64_t reading_time;

    bp_apic_write(xapic_page, BP_APIC_TIMER_INITIAL, UINT32_MAX);
    start = sample_timer(&first);
    reading_time = sample_timer(&last) - start;
    do
        end = sample_timer(&last);
    while (end - start < 200 * reading_time && end - start < LONGEST_TRIAL);
    return (uint32_t)((uint64_t)(first - last) * clock_tick_length() / (end - start));
}

/* Not by choice: in that mode an I/O APIC needs interrupt remapping to reach all CPUs at once. */
static bool needs_x2apic(uint64_t base)
{
    struct bp_cpuid features;

    bp_x86_cpuid(BP_CPUID_FEATURES, 0, &features);
    return (base & BP_APIC_BASE_X2APIC) || (options.x2apic && (features.ecx & BP_CPUID_ECX_X2APIC));
}

void apic_init(void)
{
    const uint64_t base = bp_x86_read_msr(BP_MSR_APIC_BASE) | BP_APIC_BASE_ENABLE;
    const bool first = this_cpu()->index == 0;

    bp_x86_write_msr(BP_MSR_APIC_BASE, base);
    if (first ? needs_x2apic(base) : !xapic_page)
        bp_x86_write_msr(BP_MSR_APIC_BASE, base | BP_APIC_BASE_X2APIC);
    else
        xapic_page = physical_to_virtual(base & BP_APIC_BASE_ADDRESS);

    bp_apic_write(xapic_page, BP_APIC_SPURIOUS, BP_APIC_SPURIOUS_ENABLE | VECTOR_SPURIOUS);
    bp_apic_write(xapic_page, BP_APIC_TASK_PRIORITY, 0);
    bp_apic_write(xapic_page, BP_APIC_LVT_LINT0, BP_APIC_MASKED);
    bp_apic_write(xapic_page, BP_APIC_LVT_TIMER, BP_APIC_MASKED);
    bp_apic_write(xapic_page, BP_APIC_TIMER_DIVIDE, BP_APIC_TIMER_DIVIDE_BY_1);
    if (first)
        counts_per_tick = measure_timer();
}

void apic_start_ticking(void)
{
    bp_apic_write(xapic_page, BP_APIC_LVT_TIMER, BP_APIC_TIMER_PERIODIC | VECTOR_TICK);
    bp_apic_write(xapic_page, BP_APIC_TIMER_INITIAL, counts_per_tick);
}

void apic_end_interrupt(void)
{
    bp_apic_write(xapic_page, BP_APIC_EOI, 0);
}

void apic_interrupt(const struct cpu *cpu, enum vector vector)
{
    bp_apic_send(xapic_page, cpu->apic_id, BP_APIC_FIXED | BP_APIC_ASSERT | vector);
}

static bool await_start(const struct cpu *cpu, uint64_t patience)
{
    uint64_t deadline = clock_now() + patience;

    while (!__atomic_load_n(&cpu->started, __ATOMIC_ACQUIRE)) {
        if (clock_now() > deadline)
            return false;
        __builtin_ia32_pause();
    }
    return true;
}

/* Only old CPUs need the manuals' long wait, so it comes between tries. A running CPU ignores
 * these. */
bool apic_start_cpu(struct cpu *cpu)
{
    static const uint64_t waits[] = {STARTUP_DELAY, INIT_DELAY, STARTUP_DELAY, 10 * SECOND};
    uint32_t page = board_prepare_cpu(cpu->disaster_stack + CPU_STACK_SIZE) / PAGE_SIZE;

    bp_apic_send(xapic_page, cpu->apic_id, BP_APIC_INIT | BP_APIC_ASSERT);
    for (size_t i = 0; i < sizeof waits / sizeof *waits; i++) {
        /* An emulator must give the CPU a turn to take the INIT. */
        __builtin_ia32_pause();
        bp_apic_send(xapic_page, cpu->apic_id, BP_APIC_STARTUP | BP_APIC_ASSERT | page);
        if (await_start(cpu, waits[i]))
            return true;
    }
    return false;
}

void on_each_cpu(void (*function)(void *argument), void *argument)
{
    cross_call.function = function;
    cross_call.argument = argument;
    for (unsigned i = 0; i < cpu_count; i++) {
        if (cpus[i] == this_cpu()) {
            function(argument);
            continue;
        }
        __atomic_store_n(&cross_call.pending, true, __ATOMIC_SEQ_CST);
        apic_interrupt(cpus[i], VECTOR_CROSS_CALL);
        while (__atomic_load_n(&cross_call.pending, __ATOMIC_ACQUIRE))
            __builtin_ia32_pause();
    }
}

void serve_cross_call(void)
{
    cross_call.function(cross_call.argument);
    __atomic_store_n(&cross_call.pending, false, __ATOMIC_RELEASE);
}
