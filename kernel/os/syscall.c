/* System calls: checks their arguments, moves data to and from the program, and dispatches. */
#include "hal/x86/hardware.h"
#include "kernel/os/clock.h"
#include "kernel/os/console.h"
#include "kernel/os/counters.h"
#include "kernel/os/exec.h"
#include "kernel/os/futex.h"
#include "kernel/os/libc/include/bareperf.h"
#include "kernel/os/options.h"
#include "kernel/os/page.h"
#include "kernel/os/port.h"
#include "kernel/os/process.h"
#include "kernel/os/string.h"
#include "kernel/os/test_bench.h"
#include "kernel/os/x86.h"

/* Interrupts are off during a write, and a real UART takes 22 ms for this much. */
enum {
    CONSOLE_PIECE = 256
};

/* Returns `result`, unless the address is bad. */
static long give(long result, uint64_t address, const void *data, size_t size)
{
    return space_write(current_space(), address, data, size) ? result : -ABI_EFAULT;
}

static long sys_waitpid(int32_t pid, uint64_t status_address, uint64_t flags)
{
    int status;
    long result = process_wait(pid, &status, !(flags & ABI_WNOHANG));

    return result > 0 && status_address ? give(result, status_address, &status, sizeof status)
                                        : result;
}

[[noreturn]] static void sys_thread_exit(uint64_t alive_address)
{
    const uint32_t no = 0;

    /* Another thread may take the stack over at once, so call chains must stay out of it. */
    user_frame_of(current_task())->rip = 0;
    space_write(current_space(), alive_address, &no, sizeof no);
    futex_wake(alive_address, UINT64_MAX);
    thread_exit();
}

static long sys_set_fs_base(uint64_t address)
{
    if (address >= USER_END)
        return -ABI_EINVAL;
    current_task()->fs_base = address;
    this_cpu()->fs_base = address;
    bp_x86_write_msr(MSR_FS_BASE, address);
    return 0;
}

static long sys_sbrk(int64_t change)
{
    bool only_thread;

    /* The lock waits out a thread that has ended, but has not yet left its CPU. */
    spin_lock(&task_lock);
    only_thread = current_task()->process->thread_count == 1;
    spin_unlock(&task_lock);
    return space_resize_heap(current_space(), change, only_thread);
}

static long sys_read(uint64_t fd, uint64_t address, size_t size)
{
    char bytes[CONSOLE_PIECE];

    if (fd != CONSOLE_INPUT)
        return -ABI_EBADF;
    size = console_read(bytes, min(size, sizeof bytes));
    return give((long)size, address, bytes, size);
}

static long sys_write(uint64_t fd, uint64_t address, size_t size)
{
    char bytes[CONSOLE_PIECE];

    if (fd != CONSOLE_OUTPUT && fd != CONSOLE_ERRORS)
        return -ABI_EBADF;
    size = min(size, sizeof bytes);
    if (!space_read(current_space(), bytes, address, size))
        return -ABI_EFAULT;
    console_write((enum console_stream)fd, bytes, size);
    return (long)size;
}

static long sys_clock(uint64_t clock)
{
    const struct process *process = current_task()->process;
    uint64_t cycles;

    if (clock == ABI_CLOCK_BOOT)
        return (long)clock_now();
    if (clock == ABI_CLOCK_THREAD)
        return (long)tsc_to_nanoseconds(task_cycles(current_task()));
    spin_lock(&task_lock);
    cycles = process->ended_cycles;
    for (struct list *node = process->threads.next; node != &process->threads; node = node->next)
        cycles += task_cycles(CONTAINER_OF(node, struct task, in_process));
    spin_unlock(&task_lock);
    return (long)tsc_to_nanoseconds(cycles);
}

static long parent_of(const struct process *process)
{
    return process->parent ? process->parent->pid : 0;
}

static long sys_query(uint64_t what)
{
    const struct task *task = current_task();
    long parent;

    switch (what) {
    case QUERY_PID:
        return task->process->pid;
    case QUERY_TID:
        return task->tid;
    case QUERY_PARENT:
        spin_lock(&task_lock);
        parent = parent_of(task->process);
        spin_unlock(&task_lock);
        return parent;
    case QUERY_CPU:
        return this_cpu()->index;
    case QUERY_CPU_COUNT:
        return cpu_count;
    case QUERY_TOTAL_PAGES:
        return (long)page_total();
    case QUERY_FREE_PAGES:
        return (long)page_free_count();
    case QUERY_TASK_COUNT:
        return task_count;
    case QUERY_INTERACTIVE:
        return options.shell;
    default:
        return -ABI_EINVAL;
    }
}

static long sys_set_name(uint64_t address)
{
    struct task *task = current_task();
    char name[TASK_NAME_SIZE];

    if (space_read_text(current_space(), name, address, sizeof name) == -ABI_EFAULT)
        return -ABI_EFAULT;
    spin_lock(&task_lock);
    copy_text(task->name, sizeof task->name, name);
    port_task_renamed(task);
    spin_unlock(&task_lock);
    return 0;
}

static long sys_new_group(bool foreground)
{
    struct process *process = current_task()->process;

    spin_lock(&task_lock);
    process->group = process->pid;
    spin_unlock(&task_lock);
    if (foreground)
        console_set_foreground(process->pid);
    return 0;
}

static long sys_next_task(uint32_t after, uint64_t address)
{
    struct bareperf_task description = {};
    const struct task *task;

    spin_lock(&task_lock);
    task = task_from((uint64_t)after + 1);
    if (task) {
        description.pid = (int32_t)task->process->pid;
        description.tid = (int32_t)task->tid;
        description.parent = (int32_t)parent_of(task->process);
        description.cpu = (int32_t)task->last_cpu;
        description.sleeping = task->state == TASK_SLEEPING;
        description.nanoseconds = tsc_to_nanoseconds(task_cycles(task));
        copy_text(description.name, sizeof description.name, task->name);
    }
    spin_unlock(&task_lock);
    return task ? give(0, address, &description, sizeof description) : -ABI_ESRCH;
}

static long sys_file_name(size_t index, uint64_t address, size_t size)
{
    struct file *file = file_open_index(index);
    size_t needed;
    long result;

    if (!file)
        return -ABI_ENOENT;
    needed = strlen(file->name) + 1;
    result = needed <= size ? give(0, address, file->name, needed) : -ABI_E2BIG;
    file_release(file);
    return result;
}

static long dispatch(uint64_t number, uint64_t first, uint64_t second, uint64_t third)
{
    switch (number) {
    case SYS_EXIT:
        process_exit((uint8_t)first << ABI_EXIT_CODE_SHIFT);
    case SYS_FORK:
        return process_fork();
    case SYS_EXECVE:
        return exec_replace(first, second, third);
    case SYS_WAITPID:
        return sys_waitpid((int32_t)first, second, third);
    case SYS_KILL:
        return second < ABI_SIGNALS ? process_kill((int32_t)first, second) : -ABI_EINVAL;
    case SYS_THREAD_CREATE:
        return thread_create(first, second, third);
    case SYS_THREAD_EXIT:
        sys_thread_exit(first);
    case SYS_SET_FS_BASE:
        return sys_set_fs_base(first);
    case SYS_FUTEX_WAIT:
        return futex_wait(first, (uint32_t)second);
    case SYS_FUTEX_WAKE:
        return futex_wake(first, second);
    case SYS_SBRK:
        return sys_sbrk((int64_t)first);
    case SYS_READ:
        return sys_read(first, second, third);
    case SYS_WRITE:
        return sys_write(first, second, third);
    case SYS_CLOCK:
        return sys_clock(first);
    case SYS_SLEEP:
        clock_sleep(first);
        return 0;
    case SYS_YIELD:
        yield();
        return 0;
    case SYS_SET_AFFINITY:
        return sched_set_affinity(first, second);
    case SYS_GET_AFFINITY:
        return sched_get_affinity(first);
    case SYS_QUERY:
        return sys_query(first);
    case SYS_SET_NAME:
        return sys_set_name(first);
    case SYS_NEW_GROUP:
        return sys_new_group(first);
    case SYS_NEXT_TASK:
        return sys_next_task((uint32_t)first, second);
    case SYS_FILE_NAME:
        return sys_file_name(first, second, third);
    case SYS_EMIT:
        return mark_emit((uint32_t)first, second, third);
    case SYS_LABEL:
        return mark_label((uint32_t)first, second, third);
    case SYS_REGION_BEGIN:
        return mark_region_begin(first);
    case SYS_REGION_END:
        return mark_region_end();
    case SYS_COUNTER_OPEN:
        return counter_open(first);
    case SYS_COUNTER_RUN:
        return counter_set_running(first, second);
    case SYS_COUNTER_READ:
        return counter_read(first, second);
    case SYS_COUNTER_CLOSE:
        return counter_close(first);
    case SYS_TEST_BENCH:
        return test_bench(first, second);
    default:
        return -ABI_ENOSYS;
    }
}

void handle_syscall(struct trap_frame *frame)
{
    frame->rax = (uint64_t)dispatch(frame->rax, frame->rdi, frame->rsi, frame->rdx);
    exit_if_killed();
}
