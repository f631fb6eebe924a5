/* The clock is the TSC, which is taken to run alike on all CPUs. */
#include "kernel/os/clock.h"

#include "hal/x86/hardware.h"
#include "kernel/os/sched.h"
#include "kernel/os/string.h"

static uint64_t cycles_per_second;
static uint64_t boot_tsc;
static uint64_t tick_length;
static struct list sleepers = {&sleepers, &sleepers}; /* the soonest first */

void clock_init(const struct board *board)
{
    cycles_per_second = board->tsc_hz;
    boot_tsc = bp_x86_read_tsc();
    /* Interpreted, each tick takes half a millisecond. */
    tick_length = board->kernel_is_interpreted ? 20 * MILLISECOND : MILLISECOND;
}

uint64_t clock_tick_length(void)
{
    return tick_length;
}

uint64_t tsc_to_nanoseconds(uint64_t cycles)
{
    return cycles / cycles_per_second * SECOND +
           cycles % cycles_per_second * SECOND / cycles_per_second;
}

uint64_t clock_now(void)
{
    return tsc_to_nanoseconds(bp_x86_read_tsc() - boot_tsc);
}

void clock_sleep(uint64_t duration)
{
    struct task *task = current_task();
    struct list *later = &sleepers;

    task->wake_time = clock_now() + min(duration, INT64_MAX);
    spin_lock(&task_lock);
    while (later->previous != &sleepers &&
           queued_task(later->previous)->wake_time > task->wake_time)
        later = later->previous;
    if (!task->killed)
        sleep_on(later);
    spin_unlock(&task_lock);
}

void clock_wake_sleepers(void)
{
    uint64_t now = clock_now();

    spin_lock(&task_lock);
    while (!list_is_empty(&sleepers) && queued_task(sleepers.next)->wake_time <= now)
        wake(queued_task(sleepers.next));
    spin_unlock(&task_lock);
}
