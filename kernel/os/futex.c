/* Futexes. The word is compared under the task lock, so no wake-up can come in between. */
#include "kernel/os/futex.h"

#include "kernel/os/sched.h"

long futex_wait(uint64_t address, uint32_t value)
{
    struct task *task = current_task();
    uint32_t word;
    long result = 0;

    spin_lock(&task_lock);
    task->futex_address = address;
    if (!space_read(current_space(), &word, address, sizeof word))
        result = -ABI_EFAULT;
    else if (word == value && !task->killed)
        sleep_on(&task->process->futex_sleepers);
    spin_unlock(&task_lock);
    return result;
}

long futex_wake(uint64_t address, uint64_t count)
{
    struct list *sleepers = &current_task()->process->futex_sleepers;
    uint64_t woken = 0;

    spin_lock(&task_lock);
    for (struct list *node = sleepers->next; node != sleepers && woken < count;) {
        struct task *task = queued_task(node);

        node = node->next;
        if (task->futex_address == address) {
            wake(task);
            woken++;
        }
    }
    spin_unlock(&task_lock);
    return (long)woken;
}
