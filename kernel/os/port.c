/*
 * The port of the counter core to this kernel, and the example for others. First come the hooks
 * that the core calls, then the set-up, and then the kernel's calls into the core. The one call
 * that is not here is bp_nmi(), in entry.S.
 */
#include "kernel/os/port.h"

#include "boards/qemu/hold.h"
#include "hal/x86/probe.h"
#include "hal/x86/timer.h"
#include "kernel/os/apic.h"
#include "kernel/os/console.h"
#include "kernel/os/log.h"
#include "kernel/os/options.h"
#include "kernel/os/page.h"

/* From the linker script. The image lies in its file as it does in memory, from the second page. */
extern const char kernel_start[], kernel_end[], kernel_notes[], kernel_notes_end[];

struct bp_system counter_system;
static bool core_is_up;
static struct bp_x86_timer timer;

static struct bp_cpu *this_core(void)
{
    return &this_cpu()->core_state;
}

/* Call chains. These two run in NMIs. */

static __attribute__((noinline)) struct bp_range look_up_user_page(uintptr_t page)
{
    struct cpu *cpu = this_cpu();

    if (!user_page_is_mapped(page))
        return (struct bp_range){0, 0};
    /* A stack's pages stay mapped for as long as their space is in use. */
    if (page >= USER_HEAP_END && cpu->known_stack_page != NO_PAGE_FOR_NOW)
        cpu->known_stack_page = page;
    return (struct bp_range){page, page + PAGE_SIZE};
}

static struct bp_range readable(uintptr_t address, bool kernel)
{
    const uintptr_t page = page_round_down(address);
    uintptr_t stack_top;

    if (!kernel)
        return page == this_cpu()->known_stack_page ? (struct bp_range){page, page + PAGE_SIZE}
                                                    : look_up_user_page(page);
    /* On the way in or out, and in a switch, the registers point elsewhere: the chain ends. */
    stack_top = (uintptr_t)current_task();
    if (stack_top - address - 1 >= TASK_STACK_SIZE)
        return (struct bp_range){0, 0};
    return (struct bp_range){stack_top - TASK_STACK_SIZE, stack_top};
}

static struct bp_frame core_frame(const struct trap_frame *frame)
{
    return (struct bp_frame){frame->rip, frame->rsp, frame->rbp, frame->cs != USER_CODE_SELECTOR};
}

static bool user_frame(const struct bp_frame *interrupted, struct bp_frame *user)
{
    const struct cpu *cpu = this_cpu();
    const struct trap_frame *entered = user_frame_of(cpu->current);
    const uintptr_t sp = interrupted->sp ? interrupted->sp : interrupted->fp;

    /* In a switch, the core, the stack and the page table need not agree on whose they are. */
    if (cpu->previous || cpu->core_state.task != &cpu->current->core)
        return false;
    /* The frame is whole once the stack has grown past its RBP, and until that is popped. */
    if ((uintptr_t)&entered->rbp - sp >= TASK_STACK_SIZE)
        return false;
    *user = core_frame(entered);
    return user->pc != 0;
}

/* CPUs and tasks. */

struct cpu_visit {
    bp_cpu_visitor *visit;
    void *argument;
};

static void visit_this_cpu(void *argument)
{
    const struct cpu_visit *call = argument;

    call->visit(this_core(), call->argument);
}

static void each_cpu(bp_cpu_visitor *visit, void *argument)
{
    on_each_cpu(visit_this_cpu, &(struct cpu_visit){visit, argument});
}

static void each_task(bp_task_visitor *visit, void *argument)
{
    spin_lock(&task_lock);
    for (struct list *node = all_tasks.next; node != &all_tasks; node = node->next)
        visit(this_core(), &CONTAINER_OF(node, struct task, in_all_tasks)->core, argument);
    spin_unlock(&task_lock);
}

/* Names. */

static struct bp_bytes kernel_build_id(void)
{
    size_t size = (uintptr_t)kernel_notes_end - (uintptr_t)kernel_notes;

    return elf_find_build_id((struct bp_bytes){kernel_notes, size});
}

static void describe_kernel(struct bp_cpu *cpu)
{
    const struct bp_map map = {
        .start = (uintptr_t)kernel_start,
        .length = (uintptr_t)kernel_end - (uintptr_t)kernel_start,
        .file_offset = PAGE_SIZE,
        .build_id = kernel_build_id(),
        .path = "kernel.elf",
    };

    bp_task_map(cpu, nullptr, &map);
}

static void describe_task(struct bp_cpu *cpu, const struct task *task, enum bp_comm_cause cause)
{
    const struct space *space = &task->process->space;

    bp_task_comm(cpu, &task->core, task->name, cause);
    for (unsigned i = 0; i < space->program.segment_count; i++) {
        const struct segment *segment = &space->program.segments[i];
        const struct bp_map map = {
            .start = segment->start,
            .length = segment->size,
            .file_offset = segment->file_offset,
            .build_id = space->program.build_id,
            .path = space->file->name,
        };

        bp_task_map(cpu, &task->core, &map);
    }
}

static void describe(struct bp_cpu *cpu, struct bp_task *task)
{
    if (task)
        describe_task(cpu, CONTAINER_OF(task, struct task, core), BP_COMM_RESTATED);
    else
        describe_kernel(cpu);
}

/* Set-up. */

void port_init(const struct board *board)
{
    static struct bp_port port = {
        .readable = readable,
        .user_frame = user_frame,
        .each_cpu = each_cpu,
        .each_task = each_task,
        .describe = describe,
        .reports_faults = true,
    };
    const size_t area_size = BP_AREA_SIZE(cpu_count, options.ring_size);
    const struct bp_setup setup = {
        .port = &port,
        .area = pages_allocate(area_size),
        .area_size = area_size,
        .cpus = cpu_count,
        .clock_hz = board->tsc_hz,
        .kernel_base = DIRECT_MAP_BASE,
        .boot_id = board->boot_time,
        .build_id = kernel_build_id(),
    };

    if (board->has_timer_nmi)
        timer.pace = board_pace_nmis;
    if (options.hold)
        port.hold = bp_hold_machine;
    if (!setup.area || bp_init(&counter_system, &setup) != BP_OK)
        panic("no memory for %u rings of %lu bytes: give a smaller size", cpu_count,
              options.ring_size);
    core_is_up = true;
}

void port_init_cpu(struct cpu *cpu)
{
    bp_cpu_init(&cpu->core_state, &counter_system, cpu->index);
    bp_x86_init(&cpu->hal_state, &cpu->core_state, xapic_page);
    if (timer.pace && xapic_page && counter_system.control->target.pmu.counters == 0)
        bp_x86_add_timer(&cpu->core_state, &timer);
}

/* The PMU's self-test. */

enum bp_status port_probe(void *report, size_t *size)
{
    if (*size < sizeof(struct bp_probe))
        return BP_NO_MEMORY;
    *size = sizeof(struct bp_probe);
    return bp_x86_probe(this_core(), report);
}

static void put_on_console(char character)
{
    console_announce(CONSOLE_OUTPUT, &character, 1);
}

void port_print_probe(void)
{
    static struct bp_probe report;

    if (bp_x86_probe(this_core(), &report) == BP_OK)
        bp_probe_print(&report, put_on_console);
}

/* The kernel's events. */

/* The second half of bp_x86_nmi(). */
void port_unclaimed_nmi(void)
{
    if (!bp_x86_claim_late_nmi(this_core()))
        this_cpu()->stray_nmis++;
}

void port_tick(const struct trap_frame *frame)
{
    const struct bp_frame interrupted = core_frame(frame);

    bp_tick(this_core(), &interrupted);
}

void port_page_fault(const struct trap_frame *frame, uint64_t address, bool major)
{
    const struct bp_frame faulted = core_frame(frame);

    bp_page_fault(this_core(), &faulted, address, major);
}

void port_task_faulted(const struct trap_frame *frame, uint64_t address)
{
    bp_task_fault(this_core(), (uint32_t)frame->vector, frame->rip, address);
}

bool port_report_crash(void)
{
    if (core_is_up)
        bp_crashed(&counter_system);
    return core_is_up;
}

void port_task_created(struct task *task, const struct task *creator)
{
    const struct bp_task_id id = {.pid = task->process->pid, .tid = task->tid};

    bp_task_fork(this_core(), &task->core, creator ? &creator->core : nullptr, id);
}

void port_task_executed(struct task *task)
{
    describe_task(this_core(), task, BP_COMM_EXEC);
}

void port_task_renamed(struct task *task)
{
    bp_task_comm(this_core(), &task->core, task->name, BP_COMM_RENAMED);
}

void port_task_exited(struct task *task, uint32_t status)
{
    bp_task_exit(this_core(), &task->core, status);
}
