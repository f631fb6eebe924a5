/*
 * Stands in for the core in a test of a driver, and notes what it is told. It is a header because
 * a test must choose it: the archive that tests link against has the real core.
 */
#ifndef BP_X86_CORE_FAKE_H
#define BP_X86_CORE_FAKE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "hal/x86/apic.h"
#include "hal/x86/hal.h"
#include "hal/x86/hardware_fake.h"

#define BOTH_MODES (BP_EVENT_USER | BP_EVENT_KERNEL)
#define FAKE_CLOCK_HZ 1000000000ULL

static struct fake_core {
    struct bp_control control;
    struct bp_system system;
    struct bp_cpu cpu;
    struct bp_x86 x86;
    struct bp_event events[BP_MAX_EVENTS];
    unsigned event_count;
    unsigned pmu_count;

    unsigned samples;
    unsigned dropped;
    uint64_t events_told;
    struct bp_ibs_sample ibs;
} core;

static const struct bp_frame interrupted_frame = {.pc = 0x1234, .kernel = true};

void bp_cpu_set_hal(struct bp_cpu *cpu, const struct bp_hal *hal, void *state)
{
    cpu->hal = *hal;
    cpu->hal_state = state;
}

void bp_cpu_add_pmu(struct bp_cpu *cpu, const struct bp_pmu *pmu)
{
    cpu->pmus[core.pmu_count++] = pmu;
}

void bp_overflow(struct bp_cpu *cpu, struct bp_counter *counter, uint64_t events,
                 const struct bp_frame *interrupted)
{
    assert_ptr_equal(cpu, &core.cpu);
    assert_ptr_equal(interrupted, &interrupted_frame);
    core.events_told += events;
    counter->left -= events;
    if (counter->left <= 0) {
        core.samples++;
        counter->left += counter->event->period;
    }
}

void bp_overflow_ibs(struct bp_cpu *cpu, struct bp_counter *counter, uint64_t events,
                     const struct bp_frame *interrupted, const struct bp_ibs_sample *ibs)
{
    (void)interrupted;
    assert_ptr_equal(cpu, &core.cpu);
    core.events_told += events;
    counter->left = counter->event->period;
    *(ibs ? &core.samples : &core.dropped) += 1;
    if (ibs)
        core.ibs = *ibs;
}

bool bp_nmi(struct bp_cpu *cpu, const struct bp_frame *interrupted)
{
    bool served = false;

    for (unsigned i = 0; i < core.pmu_count; i++)
        served |= cpu->pmus[i]->overflow(cpu, interrupted);
    return served;
}

/* Sets up the HAL on the fake hardware as it is now. */
static inline void boot_as_is(volatile uint32_t *xapic)
{
    memset(&core, 0, sizeof core);
    core.control.target.clock_hz = FAKE_CLOCK_HZ;
    core.system.control = &core.control;
    core.cpu.system = &core.system;
    bp_x86_init(&core.x86, &core.cpu, xapic);
    fake_x86_forget_writes();
}

static inline void boot(const struct fake_cpu *cpu)
{
    fake_x86_reset(cpu);
    boot_as_is(fake_x86.apic);
}

static inline const struct bp_pmu_report *report(void)
{
    return &core.control.target.pmu;
}

/* Returns NULL if no PMU accepts the event. */
static inline struct bp_counter *offer(struct bp_event event)
{
    struct bp_counter *counter = &core.cpu.counters[core.event_count];

    core.events[core.event_count] = event;
    counter->event = &core.events[core.event_count++];
    counter->left = event.period;
    for (unsigned i = 0; i < core.pmu_count; i++) {
        counter->pmu = core.cpu.pmus[i];
        if (counter->pmu->accept(&core.cpu, counter))
            return counter;
    }
    return NULL;
}

/* Returns NULL if the event is accepted, and finds no free slot. */
static inline struct bp_counter *start(struct bp_event event)
{
    struct bp_counter *counter = offer(event);

    assert_non_null(counter);
    return counter && counter->pmu->start(&core.cpu, counter) == BP_OK ? counter : NULL;
}

static inline void stop(struct bp_counter *counter)
{
    counter->pmu->stop(&core.cpu, counter);
}

static inline uint64_t events_of(struct bp_counter *counter)
{
    return counter->pmu->read(&core.cpu, counter);
}

static inline bool nmi(void)
{
    return bp_x86_nmi(&core.cpu, &interrupted_frame);
}

static inline void assert_write(size_t index, uint32_t msr, uint64_t value)
{
    assert_true(index < fake_x86.write_count);
    assert_int_equal(fake_x86.writes[index].msr, msr);
    assert_int_equal(fake_x86.writes[index].value, value);
}

#endif
