/* Counters, payloads and regions for programs, over the core's public calls. */
#include "kernel/os/counters.h"

#include "kernel/counter/freestanding.h"
#include "kernel/os/clock.h"
#include "kernel/os/libc/include/bareperf.h"
#include "kernel/os/port.h"

struct mutex measurements_lock = {
    .sleepers = {&measurements_lock.sleepers, &measurements_lock.sleepers},
};

/* A counter is a measurement of one event in one thread. Its handle is its index here. */
static struct bp_measurement counters[BP_MAX_EVENTS];
static uint64_t counters_in_use;

static uint64_t bit_of(uint64_t handle)
{
    return handle < BP_MAX_EVENTS ? UINT64_C(1) << handle : 0;
}

static bool is_callers(uint64_t handle)
{
    return current_task()->counters & bit_of(handle);
}

static long error_of(enum bp_status status)
{
    switch (status) {
    case BP_OK:
        return 0;
    case BP_UNSUPPORTED:
        return -ABI_ENOTSUP;
    case BP_TOO_MANY:
        return -ABI_EMFILE;
    case BP_BUSY:
        return -ABI_EBUSY;
    default:
        return -ABI_EINVAL;
    }
}

static long open_for_caller(const struct bp_event *event)
{
    struct task *task = current_task();
    const struct bp_settings settings = {
        .flags = BP_PAUSED, .event_count = 1, .tid_count = 1, .ids = {task->tid}};
    unsigned handle = 0;
    long error;

    while (counters_in_use & bit_of(handle))
        handle++;
    if (handle == BP_MAX_EVENTS)
        return -ABI_EMFILE;
    error = error_of(bp_open(&counters[handle], &counter_system, &settings, event));
    if (error)
        return error;
    bp_start(&counters[handle]);
    counters_in_use |= bit_of(handle);
    task->counters |= bit_of(handle);
    return handle;
}

long counter_open(uint64_t event_address)
{
    struct bp_event event;
    long result;

    if (!space_read(current_space(), &event, event_address, sizeof event))
        return -ABI_EFAULT;
    if (event.period || event.frequency || (event.flags & ~(BP_EVENT_USER | BP_EVENT_KERNEL)))
        return -ABI_EINVAL;
    if (!event.flags)
        event.flags = BP_EVENT_USER | BP_EVENT_KERNEL;
    mutex_lock(&measurements_lock);
    result = open_for_caller(&event);
    mutex_unlock(&measurements_lock);
    return result;
}

long counter_set_running(uint64_t handle, bool running)
{
    if (!is_callers(handle))
        return -ABI_EBADF;
    spin_lock(&task_lock);
    if (running)
        bp_task_resume(this_cpu()->core, &counters[handle]);
    else
        bp_task_pause(this_cpu()->core, &counters[handle]);
    spin_unlock(&task_lock);
    return 0;
}

long counter_read(uint64_t handle, uint64_t count_address)
{
    struct bp_tally tally;
    struct bareperf_count count;

    if (!is_callers(handle))
        return -ABI_EBADF;
    spin_lock(&task_lock);
    bp_task_read(this_cpu()->core, &counters[handle], &tally);
    spin_unlock(&task_lock);
    count = (struct bareperf_count){tally.count, tsc_to_nanoseconds(tally.enabled),
                                    tsc_to_nanoseconds(tally.running)};
    return space_write(current_space(), count_address, &count, sizeof count) ? 0 : -ABI_EFAULT;
}

long counter_close(uint64_t handle)
{
    if (!is_callers(handle))
        return -ABI_EBADF;
    mutex_lock(&measurements_lock);
    bp_stop(&counters[handle]);
    bp_close(&counters[handle]);
    counters_in_use &= ~bit_of(handle);
    current_task()->counters &= ~bit_of(handle);
    mutex_unlock(&measurements_lock);
    return 0;
}

void counters_close_all(void)
{
    BP_FOR_EACH_BIT (handle, current_task()->counters)
        counter_close(handle);
}

static long pass_payload(enum bp_status (*take)(struct bp_cpu *, uint32_t, struct bp_bytes),
                         uint32_t tag, uint64_t address, size_t size)
{
    uint8_t payload[BP_PAYLOAD_MAX];

    if (size > sizeof payload)
        return -ABI_EINVAL;
    if (!space_read(current_space(), payload, address, size))
        return -ABI_EFAULT;
    return error_of(
        take(this_cpu()->core, tag, (struct bp_bytes){address ? payload : nullptr, size}));
}

long mark_emit(uint32_t tag, uint64_t address, size_t size)
{
    return pass_payload(bp_emit, tag, address, size);
}

long mark_label(uint32_t tag, uint64_t address, size_t size)
{
    return pass_payload(bp_label_samples, tag, address, size);
}

long mark_region_begin(uint64_t name_address)
{
    struct task *task = current_task();
    uint32_t run = counter_system.control->state.run;
    char name[BP_NAME_MAX + 1];

    if (task->calibrated_run != run) {
        task->calibrated_run = run;
        return -ABI_EAGAIN;
    }
    /* Reading a fixed size costs the same for any name, so the empty regions can stand for it. */
    if (!space_read(current_space(), name, name_address, BP_NAME_MAX) &&
        space_read_text(current_space(), name, name_address, sizeof name) == -ABI_EFAULT)
        return -ABI_EFAULT;
    name[BP_NAME_MAX] = '\0';
    bp_region_begin(this_cpu()->core, BP_MARK_USER, name);
    return 0;
}

long mark_region_end(void)
{
    bp_region_end(this_cpu()->core, BP_MARK_USER);
    return 0;
}
