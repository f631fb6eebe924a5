/* Fork, exit, wait and kill. Every task ends itself: a kill only tells it to. */
#include "kernel/os/process.h"

#include "kernel/os/agent.h"
#include "kernel/os/counters.h"
#include "kernel/os/page.h"
#include "kernel/os/port.h"
#include "kernel/os/sched.h"

uint32_t shell_pid;

struct process *process_create(void)
{
    struct process *process = pages_allocate_zeroed(sizeof *process);

    if (process) {
        list_init(&process->threads);
        list_init(&process->sibling);
        list_init(&process->children);
        list_init(&process->zombies);
        list_init(&process->watchers);
        list_init(&process->futex_sleepers);
    }
    return process;
}

void process_free(struct process *process)
{
    if (process->space.file)
        space_destroy(&process->space);
    pages_free(process, sizeof *process);
}

static struct process *sibling_process(struct list *node)
{
    return CONTAINER_OF(node, struct process, sibling);
}

long process_fork(void)
{
    struct task *self = current_task();
    struct process *process = process_create();
    struct task *task = nullptr;
    long pid;

    if (!process)
        return -ABI_ENOMEM;
    if (space_copy(&process->space, current_space()) == 0)
        task = task_create(exit_if_killed);
    if (!task) {
        process_free(process);
        return -ABI_ENOMEM;
    }
    *user_frame_of(task) = *user_frame_of(self);
    user_frame_of(task)->rax = 0;
    task->fs_base = self->fs_base;
    fpu_save(&task->fpu);

    spin_lock(&task_lock);
    process->parent = self->process;
    process->group = self->process->group;
    list_insert_before(&self->process->children, &process->sibling);
    task_register(task, process, self);
    /* A kill of the whole group must not miss a child that is being born. */
    task->killed = self->killed;
    process->wait_status = self->killed ? ABI_SIGKILL : 0;
    pid = process->pid;
    wake(task);
    spin_unlock(&task_lock);
    return pid;
}

long thread_create(uint64_t entry, uint64_t sp, uint64_t fs_base)
{
    struct task *self = current_task();
    struct task *task;
    long tid;

    if (entry >= USER_END || sp > USER_END || fs_base >= USER_END)
        return -ABI_EINVAL;
    task = task_create(exit_if_killed);
    if (!task)
        return -ABI_ENOMEM;
    task_set_entry(task, entry, sp);
    task->fs_base = fs_base;
    fpu_save(&task->fpu); /* for the rounding mode */

    spin_lock(&task_lock);
    task_register(task, self->process, self);
    task->killed = self->killed;
    tid = task->tid;
    wake(task);
    spin_unlock(&task_lock);
    return tid;
}

static struct process *find_child(struct list *children, int32_t pid)
{
    for (struct list *node = children->next; node != children; node = node->next) {
        if (pid == -1 || sibling_process(node)->pid == (uint32_t)pid)
            return sibling_process(node);
    }
    return nullptr;
}

long process_wait(int32_t pid, int *wait_status, bool may_sleep)
{
    struct task *self = current_task();
    struct process *zombie;
    long result = 0;

    spin_lock(&task_lock);
    while (!(zombie = find_child(&self->process->zombies, pid))) {
        if (!find_child(&self->process->children, pid))
            result = -ABI_ECHILD;
        if (result || !may_sleep || self->killed)
            break;
        sleep_on(&self->process->watchers);
    }
    if (zombie) {
        result = zombie->pid;
        *wait_status = zombie->wait_status;
        list_remove(&zombie->sibling);
        process_free(zombie);
    }
    spin_unlock(&task_lock);
    return result;
}

/* A task that runs on another CPU notices at its next tick. */
static void kill_threads(struct process *process, uint32_t spared_tid)
{
    for (struct list *node = process->threads.next; node != &process->threads; node = node->next) {
        struct task *task = CONTAINER_OF(node, struct task, in_process);

        if (task->tid != spared_tid) {
            task->killed = true;
            wake(task);
        }
    }
}

/* The first cause is the one that the parent hears of. */
static void doom(struct process *process, int wait_status)
{
    if (process->exiting)
        return;
    process->exiting = true;
    process->wait_status = wait_status;
    kill_threads(process, 0);
}

long process_kill(int64_t target, unsigned signal)
{
    long result = -ABI_ESRCH;

    spin_lock(&task_lock);
    for (struct list *node = all_tasks.next; node != &all_tasks; node = node->next) {
        struct process *process = CONTAINER_OF(node, struct task, in_all_tasks)->process;
        bool is_program = process->space.file;

        if (!is_program || (target != process->pid && -target != process->group))
            continue;
        result = 0;
        if (signal)
            doom(process, (int)signal);
        if (target > 0)
            break;
    }
    spin_unlock(&task_lock);
    return result;
}

bool end_other_threads(void)
{
    struct task *self = current_task();

    while (!self->killed && self->process->thread_count > 1) {
        kill_threads(self->process, self->tid);
        sleep_on(&self->process->watchers);
    }
    return !self->killed;
}

void process_exit(int wait_status)
{
    spin_lock(&task_lock);
    doom(current_task()->process, wait_status);
    spin_unlock(&task_lock);
    thread_exit();
}

static void abandon_children(struct process *process)
{
    while (!list_is_empty(&process->children)) {
        sibling_process(process->children.next)->parent = nullptr;
        list_remove(process->children.next);
    }
    while (!list_is_empty(&process->zombies)) {
        struct process *zombie = sibling_process(process->zombies.next);

        list_remove(&zombie->sibling);
        process_free(zombie);
    }
}

static void end_process(struct process *process)
{
    abandon_children(process);
    agent_process_ended(process->pid, shell_status(process->wait_status));
    if (process->pid == shell_pid)
        board_power_off();
    list_remove(&process->sibling);
    if (!process->parent) {
        process_free(process);
        return;
    }
    list_insert_before(&process->parent->zombies, &process->sibling);
    wake_all(&process->parent->watchers);
}

/* Takes long, so it lets go of the task lock. With no other thread, nothing else uses the memory.
 */
static void free_own_memory(struct task *self)
{
    spin_unlock(&task_lock);
    user_frame_of(self)->rip = 0;
    space_activate(&no_process.space);
    space_free_memory(&self->process->space);
    spin_lock(&task_lock);
}

void thread_exit(void)
{
    struct task *self = current_task();
    struct process *process = self->process;

    counters_close_all();
    spin_lock(&task_lock);
    if (process->thread_count == 1)
        free_own_memory(self);
    port_task_exited(self, shell_status(process->wait_status));
    task_unregister(self);
    if (process->thread_count == 0) {
        self->process = &no_process;
        end_process(process);
    } else if (process->thread_count == 1) {
        wake_all(&process->watchers);
    }
    sched_die();
}

void exit_if_killed(void)
{
    if (__atomic_load_n(&current_task()->killed, __ATOMIC_RELAXED))
        thread_exit();
}
