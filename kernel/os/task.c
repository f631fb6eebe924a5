/* Making tasks, and the table of them. */
#include "kernel/os/task.h"

#include "hal/x86/hardware.h"
#include "kernel/os/page.h"
#include "kernel/os/port.h"
#include "kernel/os/string.h"
#include "kernel/os/x86.h"

struct spinlock task_lock;
struct list all_tasks = {&all_tasks, &all_tasks};
unsigned task_count;
struct process no_process;
static uint32_t last_tid;

struct task *task_create(void (*function)(void))
{
    uint8_t *stack = pages_allocate(TASK_STACK_SIZE + sizeof(struct task));
    struct task *task;

    if (!stack)
        return nullptr;
    task = memset(stack + TASK_STACK_SIZE, 0, sizeof *task);
    *user_frame_of(task) = (struct trap_frame){};
    task->saved = (struct switch_frame *)user_frame_of(task) - 1;
    *task->saved = (struct switch_frame){.rbx = (uint64_t)function, .rip = (uint64_t)task_entry};
    task->allowed_cpus = (UINT64_C(1) << cpu_count) - 1;
    list_init(&task->in_queue);
    fpu_reset(&task->fpu);
    return task;
}

void task_free(struct task *task)
{
    pages_free((uint8_t *)task - TASK_STACK_SIZE, TASK_STACK_SIZE + sizeof *task);
}

void task_set_entry(struct task *task, uint64_t entry, uint64_t sp)
{
    struct trap_frame *frame = user_frame_of(task);

    *frame = (struct trap_frame){
        .cs = USER_CODE_SELECTOR,
        .rflags = FLAG_INTERRUPTS,
        .rsp = sp,
        .ss = USER_DATA_SELECTOR,
    };
    nmi_barrier(); /* RIP says that the rest is there */
    frame->rip = entry;
}

void task_register(struct task *task, struct process *process, const struct task *creator)
{
    task->tid = ++last_tid;
    task->process = process;
    if (process->pid == 0)
        process->pid = task->tid;
    if (creator) {
        memcpy(task->name, creator->name, sizeof task->name);
        task->allowed_cpus = creator->allowed_cpus;
    }
    list_insert_before(&all_tasks, &task->in_all_tasks);
    list_insert_before(&process->threads, &task->in_process);
    task_count++;
    process->thread_count++;
    port_task_created(task, creator);
}

void task_unregister(struct task *task)
{
    list_remove(&task->in_all_tasks);
    list_remove(&task->in_process);
    task_count--;
    task->process->thread_count--;
    task->process->ended_cycles += task_cycles(task);
}

struct task *task_from(uint64_t tid)
{
    for (struct list *node = all_tasks.next; node != &all_tasks; node = node->next) {
        struct task *task = CONTAINER_OF(node, struct task, in_all_tasks);

        if (task->tid >= tid)
            return task;
    }
    return nullptr;
}

uint64_t task_cycles(const struct task *task)
{
    if (task->state != TASK_RUNNING)
        return task->cycles;
    return task->cycles + bp_x86_read_tsc() - cpus[task->last_cpu]->switch_time;
}
