/*
 * A PMU whose counter is the run clock. The timer only prompts it to look, so a timer that is
 * coarse or late changes how many samples there are, and not what they weigh together.
 */
#include "hal/x86/timer.h"

#include "hal/x86/drivers.h"
#include "kernel/counter/freestanding.h"

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_SEQ_CST)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_SEQ_CST)

static uint32_t wanted_period(const struct bp_x86_timer *timer)
{
    return LOAD(timer->users) ? LOAD(timer->period) : 0;
}

/* Nobody waits: a CPU that finds another at work leaves its change to that one's next round. */
static void update_board(struct bp_x86_timer *timer)
{
    while (wanted_period(timer) != LOAD(timer->pacing) &&
           !__atomic_test_and_set(&timer->busy, __ATOMIC_SEQ_CST)) {
        const uint32_t period = wanted_period(timer);

        timer->pace(period);
        STORE(timer->pacing, period);
        __atomic_clear(&timer->busy, __ATOMIC_SEQ_CST);
    }
}

static bool accept_clock(struct bp_cpu *cpu, struct bp_counter *counter)
{
    const struct bp_event *event = counter->event;

    if (event->type != BP_TYPE_SOFTWARE || event->config > BP_TASK_CLOCK || !event->period)
        return false;

    const uint64_t hz = cpu->system->control->target.clock_hz;
    const uint64_t period = event->frequency ? bp_divide(hz, event->frequency) : event->period;

    counter->detail = period < UINT32_MAX ? period + (period == 0) : UINT32_MAX;
    return true;
}

static enum bp_status start_clock(struct bp_cpu *cpu, struct bp_counter *counter)
{
    struct bp_x86 *x86 = bp_x86_of(cpu);

    if (x86->timer_owner)
        return BP_BUSY;
    x86->timer_owner = counter;
    counter->last = cpu->hal.run_clock();
    STORE(x86->timer->period, counter->detail);
    __atomic_fetch_add(&x86->timer->users, 1, __ATOMIC_SEQ_CST);
    update_board(x86->timer);
    return BP_OK;
}

static void stop_clock(struct bp_cpu *cpu, struct bp_counter *counter)
{
    struct bp_x86 *x86 = bp_x86_of(cpu);

    (void)counter;
    x86->timer_owner = NULL;
    __atomic_fetch_sub(&x86->timer->users, 1, __ATOMIC_SEQ_CST);
    update_board(x86->timer);
}

static uint64_t read_clock(struct bp_cpu *cpu, struct bp_counter *counter)
{
    const uint64_t before = counter->last;

    counter->last = cpu->hal.run_clock();
    return counter->last - before;
}

static bool serve_timer(struct bp_cpu *cpu, const struct bp_frame *interrupted)
{
    struct bp_counter *counter = bp_x86_of(cpu)->timer_owner;

    if (counter)
        bp_overflow(cpu, counter, read_clock(cpu, counter), interrupted);
    return counter;
}

void bp_x86_add_timer(struct bp_cpu *cpu, struct bp_x86_timer *timer)
{
    static const struct bp_pmu timer_pmu = {
        .name = "timer",
        .accept = accept_clock,
        .start = start_clock,
        .stop = stop_clock,
        .read = read_clock,
        .overflow = serve_timer,
        .ignores_modes = true,
    };
    struct bp_x86 *x86 = bp_x86_of(cpu);

    x86->timer = timer;
    x86->claims_all = true;
    bp_cpu_add_pmu(cpu, &timer_pmu);
    bp_x86_report(cpu, BP_FOUND_TIMER_SAMPLING);
}
