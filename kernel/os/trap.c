/* The IDT, and what each exception and interrupt does. NMIs go from entry.S straight to the core.
 */
#include "kernel/os/trap.h"

#include "hal/x86/guarded.h"
#include "kernel/os/agent.h"
#include "kernel/os/apic.h"
#include "kernel/os/clock.h"
#include "kernel/os/console.h"
#include "kernel/os/link.h"
#include "kernel/os/log.h"
#include "kernel/os/options.h"
#include "kernel/os/port.h"
#include "kernel/os/process.h"
#include "kernel/os/sched.h"
#include "kernel/os/x86.h"

enum {
    GATE_INTERRUPT = 0x8e,
    GATE_FOR_PROGRAMS = 0x60,
    PAGE_FAULT_WRITE = 1 << 1,
};

struct gate {
    uint16_t address_low;
    uint16_t selector;
    uint8_t special_stack;
    uint8_t type;
    uint16_t address_middle;
    uint64_t address_high;
};

static struct gate idt[VECTORS];

static void set_gate(unsigned vector, uint64_t handler)
{
    idt[vector] = (struct gate){
        .address_low = (uint16_t)handler,
        .selector = KERNEL_CODE_SELECTOR,
        .type = GATE_INTERRUPT,
        .address_middle = (uint16_t)(handler >> 16),
        .address_high = handler >> 32,
    };
}

void trap_init(void)
{
    for (unsigned vector = 0; vector < VECTORS; vector++)
        set_gate(vector, (uint64_t)vector_stubs[vector]);
    set_gate(VECTOR_NMI, (uint64_t)nmi_entry);
    idt[VECTOR_NMI].special_stack = NMI_STACK;
    idt[VECTOR_DOUBLE_FAULT].special_stack = DISASTER_STACK;
    idt[VECTOR_MACHINE_CHECK].special_stack = DISASTER_STACK;
    idt[VECTOR_BREAKPOINT].type |= GATE_FOR_PROGRAMS;
}

void trap_init_cpu(void)
{
    load_idt((struct table_pointer){sizeof idt - 1, idt});
}

static void tick(const struct trap_frame *frame)
{
    halt_if_panicked();
    port_tick(frame);
    if (this_cpu()->index == 0) {
        clock_wake_sleepers();
        link_poll();
        console_poll();
        agent_tick();
    }
    sched_tick();
}

static void handle_interrupt(const struct trap_frame *frame)
{
    if (frame->vector != VECTOR_SPURIOUS)
        apic_end_interrupt();
    if (frame->vector == VECTOR_TICK)
        tick(frame);
    else if (frame->vector == VECTOR_LINK)
        link_poll();
    else if (frame->vector == VECTOR_CROSS_CALL)
        serve_cross_call();
}

static enum abi_signal signal_for(uint64_t vector)
{
    switch (vector) {
    case VECTOR_DIVIDE:
    case VECTOR_X87:
    case VECTOR_SSE:
        return ABI_SIGFPE;
    case VECTOR_DEBUG:
    case VECTOR_BREAKPOINT:
        return ABI_SIGTRAP;
    case VECTOR_INVALID_OPCODE:
        return ABI_SIGILL;
    default:
        return ABI_SIGSEGV;
    }
}

static void handle_program_exception(const struct trap_frame *frame)
{
    struct task *task = current_task();
    enum abi_signal signal = signal_for(frame->vector);
    uint64_t address = 0;

    if (frame->vector == VECTOR_PAGE_FAULT) {
        enum fault kind;

        address = read_cr2();
        kind = space_fault(&task->process->space, address, frame->error & PAGE_FAULT_WRITE);
        if (kind == FAULT_MINOR || kind == FAULT_MAJOR) {
            port_page_fault(frame, address, kind == FAULT_MAJOR);
            return;
        }
        if (kind == FAULT_NO_MEMORY) {
            log_line("%s (pid %u) is killed: out of memory", task->name, task->process->pid);
            process_exit(ABI_SIGKILL);
        }
    }
    port_task_faulted(frame, address);
    if (options.shell) {
        log_line("%s (pid %u): exception %lu at 0x%lx, address 0x%lx", task->name,
                 task->process->pid, frame->vector, frame->rip, address);
    }
    process_exit(signal);
}

/* KVM's software flavour, PVM, lets SYSCALL jump to the kernel but leaves it in ring 3, to fault.
 */
static void finish_syscall_instruction(struct trap_frame *frame)
{
    frame->rip = frame->rcx;
    frame->rflags = FLAG_INTERRUPTS;
    handle_syscall(frame);
}

static void handle_kernel_exception(struct trap_frame *frame)
{
    uintptr_t resume = frame->vector == VECTOR_PROTECTION ? bp_x86_fix_fault(frame->rip) : 0;

    if (!resume) {
        panic("exception %lu at 0x%lx, error 0x%lx, CR2 0x%lx", frame->vector, frame->rip,
              frame->error, read_cr2());
    }
    frame->rip = resume;
}

void handle_trap(struct trap_frame *frame)
{
    bool from_user = frame->cs == USER_CODE_SELECTOR;
    bool disaster = frame->vector == VECTOR_DOUBLE_FAULT || frame->vector == VECTOR_MACHINE_CHECK;

    if (frame->vector >= FIRST_INTERRUPT)
        handle_interrupt(frame);
    else if (from_user && frame->rip == (uint64_t)syscall_entry && frame->rcx < USER_END)
        finish_syscall_instruction(frame);
    else if (from_user && !disaster)
        handle_program_exception(frame);
    else
        handle_kernel_exception(frame);

    if (from_user) {
        yield_if_turn_is_over();
        exit_if_killed();
    }
}
