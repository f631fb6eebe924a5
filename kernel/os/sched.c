/* Choosing the next task, switching to it, and sleeping and waking. */
#include "kernel/os/sched.h"

#include "hal/x86/hardware.h"
#include "kernel/counter/freestanding.h"
#include "kernel/os/apic.h"
#include "kernel/os/log.h"
#include "kernel/os/port.h"
#include "kernel/os/x86.h"

enum {
    TICKS_PER_TURN = 4
};

static struct list ready = {&ready, &ready};
static uint64_t idle_cpus; /* those that are idle, and have not been woken yet */

static uint64_t bit_of(unsigned cpu)
{
    return UINT64_C(1) << cpu;
}

static void wake_idle_cpu_for(const struct task *task)
{
    uint64_t choices = idle_cpus & task->allowed_cpus;
    unsigned chosen;

    if (!choices)
        return;
    chosen = choices & bit_of(task->last_cpu) ? task->last_cpu : bp_lowest_bit(choices);
    idle_cpus &= ~bit_of(chosen);
    if (chosen != this_cpu()->index)
        apic_interrupt(cpus[chosen], VECTOR_WAKE);
}

static void make_ready(struct task *task)
{
    task->state = TASK_READY;
    list_insert_before(task->urgent ? ready.next : &ready, &task->in_queue);
    if (task->urgent)
        __atomic_store_n(&cpus[task->last_cpu]->ticks_left, 0, __ATOMIC_RELAXED);
    wake_idle_cpu_for(task);
}

static struct task *take_ready(const struct cpu *cpu)
{
    for (struct list *node = ready.next; node != &ready; node = node->next) {
        if (queued_task(node)->allowed_cpus & bit_of(cpu->index)) {
            list_remove(node);
            return queued_task(node);
        }
    }
    return nullptr;
}

/* The kernel uses neither floating point nor FS, so only programs need those switched. */
static void switch_user_state(struct cpu *cpu, struct task *previous, struct task *next)
{
    if (previous->process->space.root)
        fpu_save(&previous->fpu);
    if (next->process != previous->process)
        space_activate(&next->process->space);
    if (!next->process->space.root)
        return;
    fpu_restore(&next->fpu);
    cpu->tss.kernel_sp = next;
    if (cpu->fs_base != next->fs_base) {
        cpu->fs_base = next->fs_base;
        bp_x86_write_msr(MSR_FS_BASE, next->fs_base);
    }
}

static void finish_switch(void)
{
    struct cpu *cpu = this_cpu();
    struct task *previous = cpu->previous;

    cpu->previous = nullptr;
    if (previous && previous->state == TASK_DEAD)
        task_free(previous);
}

static void switch_to(struct cpu *cpu, struct task *next)
{
    struct task *previous = cpu->current;
    uint64_t now = bp_x86_read_tsc();

    previous->cycles += now - cpu->switch_time;
    cpu->switch_time = now;
    next->state = TASK_RUNNING;
    next->last_cpu = cpu->index;

    /* The core may sample the switch itself. From then until it is finished, chains end early. */
    port_switch(cpu, next);
    cpu->previous = previous;
    nmi_barrier();
    cpu->current = next;
    switch_user_state(cpu, previous, next);
    switch_stacks(&previous->saved, next->saved);
    finish_switch();
}

/* Runs whatever is next. If the current task can go on, it does so when nothing else is ready. */
static void schedule(void)
{
    struct cpu *cpu = this_cpu();
    struct task *current = cpu->current;
    struct task *next = take_ready(cpu);
    bool runnable = current != cpu->idle && current->state == TASK_RUNNING;

    cpu->ticks_left = TICKS_PER_TURN;
    if (!next)
        next = runnable && (current->allowed_cpus & bit_of(cpu->index)) ? current : cpu->idle;
    if (next == cpu->idle)
        idle_cpus |= bit_of(cpu->index);
    else
        idle_cpus &= ~bit_of(cpu->index);
    if (next == current)
        return;
    if (runnable)
        make_ready(current);
    switch_to(cpu, next);
}

void begin_task(void)
{
    finish_switch();
    spin_unlock(&task_lock);
}

void yield(void)
{
    spin_lock(&task_lock);
    schedule();
    spin_unlock(&task_lock);
}

void yield_if_turn_is_over(void)
{
    if (this_cpu()->ticks_left == 0)
        yield();
}

void sched_tick(void)
{
    struct cpu *cpu = this_cpu();

    if (cpu->ticks_left > 0)
        cpu->ticks_left--;
}

static void idle(void)
{
    apic_start_ticking();
    for (;;) {
        yield();
        await_interrupt();
    }
}

void sched_run(void)
{
    struct cpu *cpu = this_cpu();
    struct switch_frame *abandoned;

    cpu->idle = task_create(idle);
    if (!cpu->idle)
        panic("no memory for an idle task");
    cpu->idle->process = &no_process;
    cpu->current = cpu->idle;
    spin_lock(&task_lock);
    switch_stacks(&abandoned, cpu->idle->saved);
    unreachable();
}

void sleep_on(struct list *queue)
{
    struct task *task = current_task();

    task->state = TASK_SLEEPING;
    list_insert_before(queue, &task->in_queue);
    schedule();
}

void wake(struct task *task)
{
    if (task->state != TASK_SLEEPING)
        return;
    list_remove(&task->in_queue);
    make_ready(task);
}

void wake_all(struct list *queue)
{
    while (!list_is_empty(queue))
        wake(queued_task(queue->next));
}

void sched_die(void)
{
    current_task()->state = TASK_DEAD;
    schedule();
    unreachable();
}

static struct task *find_program_task(uint64_t tid)
{
    struct task *task = tid ? task_from(tid) : current_task();

    return task && (!tid || task->tid == tid) && task->process->space.file ? task : nullptr;
}

/* Another task that is running moves at the end of its turn. */
long sched_set_affinity(uint64_t tid, uint64_t allowed_cpus)
{
    struct task *task;

    allowed_cpus &= bit_of(cpu_count) - 1;
    if (!allowed_cpus)
        return -ABI_EINVAL;
    spin_lock(&task_lock);
    task = find_program_task(tid);
    if (task)
        task->allowed_cpus = allowed_cpus;
    if (!(current_task()->allowed_cpus & bit_of(this_cpu()->index)))
        schedule();
    spin_unlock(&task_lock);
    return task ? 0 : -ABI_ESRCH;
}

long sched_get_affinity(uint64_t tid)
{
    const struct task *task;
    long result;

    spin_lock(&task_lock);
    task = find_program_task(tid);
    result = task ? (long)task->allowed_cpus : -ABI_ESRCH;
    spin_unlock(&task_lock);
    return result;
}

void mutex_lock(struct mutex *mutex)
{
    spin_lock(&task_lock);
    while (mutex->held)
        sleep_on(&mutex->sleepers);
    mutex->held = true;
    spin_unlock(&task_lock);
}

void mutex_unlock(struct mutex *mutex)
{
    spin_lock(&task_lock);
    mutex->held = false;
    wake_all(&mutex->sleepers);
    spin_unlock(&task_lock);
}
