/* A machine for tests of the core and the agent. */
#include "kernel/counter/machine_fake.h"

#include <stdlib.h>

struct hardware_counter {
    struct bp_counter *owner;
    uint64_t fresh;
    int64_t until_overflow;
    bool overflowed;
};

struct hardware {
    struct hardware_counter counters[MACHINE_COUNTERS];
    uint64_t run_clock;
};

struct machine machine;
static struct hardware hardware[MACHINE_CPUS];
static uint64_t shared_clock;
/* The clock hooks take no CPU, as a real one knows which it is. */
static const struct hardware *current;

static const struct bp_frame user_frame = {.pc = MACHINE_USER_PC};

static struct hardware_counter *slot_of(const struct bp_cpu *cpu, const struct bp_counter *counter)
{
    return &hardware[cpu->index].counters[counter->slot];
}

static bool pmu_accept(struct bp_cpu *cpu, struct bp_counter *counter)
{
    (void)cpu;
    return counter->event->type == BP_TYPE_RAW && counter->event->config - 1 < UINT32_MAX;
}

static enum bp_status pmu_start(struct bp_cpu *cpu, struct bp_counter *counter)
{
    for (counter->slot = 0; counter->slot < MACHINE_COUNTERS; counter->slot++) {
        if (slot_of(cpu, counter)->owner)
            continue;
        *slot_of(cpu, counter) = (struct hardware_counter){
            .owner = counter,
            .until_overflow = counter->event->period ? MAX(counter->left, 1) : INT64_MAX,
        };
        machine.starts++;
        return BP_OK;
    }
    return BP_BUSY;
}

static void pmu_stop(struct bp_cpu *cpu, struct bp_counter *counter)
{
    *slot_of(cpu, counter) = (struct hardware_counter){0};
}

static uint64_t pmu_read(struct bp_cpu *cpu, struct bp_counter *counter)
{
    struct hardware_counter *slot = slot_of(cpu, counter);

    if (machine.nmi_in_next_read && counter->event->period) {
        const struct bp_frame in_core = {.pc = (uintptr_t)pmu_read, .kernel = true};

        machine.nmi_in_next_read = false;
        slot->fresh += (uint64_t)slot->until_overflow;
        slot->until_overflow = 0;
        slot->overflowed = true;
        g_assert_true(bp_nmi(cpu, &in_core));
    }

    const uint64_t events = slot->fresh;

    slot->fresh = 0;
    return events;
}

static bool pmu_overflow(struct bp_cpu *cpu, const struct bp_frame *interrupted)
{
    bool handled = false;

    hardware[cpu->index].run_clock += machine.nmi_cost;
    for (unsigned i = 0; i < MACHINE_COUNTERS; i++) {
        struct hardware_counter *slot = &hardware[cpu->index].counters[i];

        if (!slot->overflowed)
            continue;
        slot->overflowed = false;
        bp_overflow(cpu, slot->owner, pmu_read(cpu, slot->owner), interrupted);
        slot->until_overflow = MAX(slot->owner->left, 1);
        handled = true;
    }
    return handled;
}

static uint64_t now(void)
{
    return ++shared_clock;
}

static uint64_t run_clock(void)
{
    return current->run_clock;
}

static void each_cpu(bp_cpu_visitor *visit, void *argument)
{
    for (unsigned cpu = 0; cpu < MACHINE_CPUS; cpu++)
        visit(machine_cpu(cpu), argument);
}

static void each_task(bp_task_visitor *visit, void *argument)
{
    for (unsigned i = 0; i < machine.task_count; i++)
        visit(machine_cpu(0), &machine.tasks[i], argument);
}

static void describe(struct bp_cpu *cpu, struct bp_task *task)
{
    const struct bp_map map = {.start = MACHINE_USER_PC, .length = 1, .path = "program"};

    if (task) {
        bp_task_comm(cpu, task, "worker", BP_COMM_RESTATED);
        bp_task_map(cpu, task, &map);
    }
}

static void hold(void)
{
    machine.holds++;
    if (machine.reader_keeps_up)
        machine_drain(false);
}

static void put_char(char character)
{
    g_string_append_c(machine.console, character);
}

int machine_boot(void **state)
{
    static const struct bp_hal hal = {.now = now, .run_clock = run_clock};
    static const struct bp_pmu pmu = {"fake",   pmu_accept, pmu_start,
                                      pmu_stop, pmu_read,   pmu_overflow};
    static const struct bp_port port = {
        .hold = hold,
        .each_cpu = each_cpu,
        .each_task = each_task,
        .describe = describe,
        .put_char = put_char,
        .reports_faults = true,
    };
    struct bp_setup setup = {
        .port = &port,
        .area_size = BP_AREA_SIZE(MACHINE_CPUS, MACHINE_RING),
        .cpus = MACHINE_CPUS,
        .clock_hz = MACHINE_HZ,
    };

    (void)state;
    memset(&machine, 0, sizeof machine);
    memset(hardware, 0, sizeof hardware);
    machine.blocks = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    machine.console = g_string_new(NULL);
    machine.reader_keeps_up = true;
    if (posix_memalign(&setup.area, BP_AREA_ALIGNMENT, setup.area_size) != 0 ||
        bp_init(&machine.system, &setup) != BP_OK)
        return -1;
    for (unsigned cpu = 0; cpu < MACHINE_CPUS; cpu++) {
        bp_cpu_init(&machine.cpus[cpu], &machine.system, cpu);
        bp_cpu_set_hal(&machine.cpus[cpu], &hal, NULL);
        bp_cpu_add_pmu(&machine.cpus[cpu], &pmu);
    }
    return 0;
}

int machine_halt(void **state)
{
    (void)state;
    free(machine.system.control);
    g_ptr_array_unref(machine.blocks);
    g_string_free(machine.console, true);
    return 0;
}

struct bp_cpu *machine_cpu(unsigned cpu)
{
    current = &hardware[cpu];
    return &machine.cpus[cpu];
}

struct bp_event machine_event(uint64_t weight, uint64_t period)
{
    return (struct bp_event){BP_TYPE_RAW, BP_EVENT_USER | BP_EVENT_KERNEL, 0, weight, period};
}

struct bp_task *machine_fork(const struct bp_task *parent, bool thread)
{
    g_assert_cmpuint(machine.task_count, <, MACHINE_TASKS);

    struct bp_task *child = &machine.tasks[machine.task_count++];
    const struct bp_task_id id = {thread ? parent->id.pid : machine.task_count, machine.task_count};

    memset(child, 0xa5, sizeof *child); /* a kernel need not clear it */
    bp_task_fork(machine_cpu(0), child, parent, id);
    return child;
}

/* How much of `work` can be done before a counter overflows. */
static uint64_t work_until_overflow(const struct hardware *cpu, uint64_t work)
{
    for (unsigned i = 0; i < MACHINE_COUNTERS; i++) {
        const struct hardware_counter *slot = &cpu->counters[i];

        if (slot->owner)
            work = MIN(work, (uint64_t)(slot->until_overflow - 1) / slot->owner->event->config + 1);
    }
    return work;
}

void machine_run(unsigned cpu, uint64_t work)
{
    while (work != 0) {
        const uint64_t step = work_until_overflow(&hardware[cpu], work);
        bool nmi = false;

        for (unsigned i = 0; i < MACHINE_COUNTERS; i++) {
            struct hardware_counter *slot = &hardware[cpu].counters[i];

            if (!slot->owner)
                continue;
            slot->fresh += step * slot->owner->event->config;
            slot->until_overflow -= (int64_t)(step * slot->owner->event->config);
            slot->overflowed = slot->until_overflow <= 0;
            nmi |= slot->overflowed;
        }
        hardware[cpu].run_clock += step;
        shared_clock += step;
        work -= step;
        if (nmi)
            g_assert_true(bp_nmi(machine_cpu(cpu), &user_frame));
    }
}

void machine_run_ticks(unsigned cpu, unsigned ticks)
{
    for (unsigned i = 0; i < ticks; i++) {
        machine_run(cpu, MACHINE_TICK);
        bp_tick(machine_cpu(cpu), &user_frame);
    }
}

void machine_drain(bool open_too)
{
    struct bp_control *control = machine.system.control;

    for (unsigned cpu = 0; cpu < MACHINE_CPUS; cpu++) {
        struct bp_ring *ring = bp_ring_of(control, cpu);

        for (; ring->tail != ring->head + open_too; ring->tail++) {
            const struct bp_block *block =
                (const void *)((uint8_t *)ring + bp_block_offset(&control->geometry, ring->tail));

            g_ptr_array_add(machine.blocks, g_bytes_new(block, sizeof *block + block->length));
        }
    }
}
