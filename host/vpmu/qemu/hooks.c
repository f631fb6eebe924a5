/*
 * The plugin API says when a block starts, but not when one ends early, nor where it led if an
 * interrupt follows. Each of those passes through the CPU's table of operations, TCGCPUOps, so the
 * CPU is given a copy in which some entries are wrapped. They cost nothing while blocks run.
 */
#include <malloc.h>

#include "host/vpmu/qemu/port.h"
#include "host/vpmu/qemu/seat.h"

constexpr int TABLE_ENTRIES = 48; /* more than any version has */
constexpr int NOT_FOUND = TABLE_ENTRIES;

/* These three have no exported names, but always stand just before the debug handler. */
enum distance_to_debug_handler {
    EXIT_DISTANCE = 1,
    ENTER_DISTANCE,
    RESTORE_DISTANCE
};

static struct {
    void (*restore)(struct qemu_cpu *cpu, const void *tb, const uint64_t *data);
    void (*enter)(struct qemu_cpu *cpu);
    void (*exit)(struct qemu_cpu *cpu);
} original;

static size_t helper_callbacks_offset;

void vcpu_rewind(struct vcpu *vcpu, uintptr_t host_pc)
{
    cpu_restore_state(vcpu->handle, host_pc);
    vcpu->rerunning = false;
}

void vcpu_restart(struct vcpu *vcpu)
{
    vcpu->restart_due = false;
    if (vcpu->model.yield)
        cpu_exit(vcpu->handle);
    cpu_loop_exit_noexc(vcpu->handle);
}

static void on_enter(struct qemu_cpu *cpu)
{
    struct vcpu *vcpu = vcpu_of(cpu);

    original.enter(cpu);
    seat_take(vcpu);
    CALL_FACES(resume, vcpu)
}

static void start_wanted_parts(struct qemu_cpu *cpu, uint64_t)
{
    if (plugin.machine.parts != plugin.machine.wanted_parts)
        port_flush(cpu);
}

static void on_exit_loop(struct qemu_cpu *cpu)
{
    struct vcpu *vcpu = plugin.running;

    vpmu_cpu_close(&vcpu->model, registers_pc(&vcpu->registers));
    original.exit(cpu);
    vcpu->model.yield = false;
    CALL_FACES(pause, vcpu)
    /* QEMU does not run a CPU that has work waiting. */
    if (plugin.machine.parts != plugin.machine.wanted_parts)
        async_run_on_cpu(cpu, start_wanted_parts, 0);
}

/* A block stops short: for a fault, or to run a store into code or a device access by itself. */
static void on_restore(struct qemu_cpu *cpu, const void *tb, const uint64_t *data)
{
    struct vcpu *vcpu = plugin.running;

    original.restore(cpu, tb, data);
    vcpu->rerunning = true;
    vcpu->rerun_address = registers_pc(&vcpu->registers);
    vpmu_cpu_cut(&vcpu->model, vcpu->rerun_address);
}

static struct diversion diversion_of(const struct vcpu *vcpu, bool interrupt)
{
    const struct registers *registers = &vcpu->registers;

    return (struct diversion){registers_pc(registers), registers_sp(registers),
                              registers_mode(registers), interrupt};
}

/*
 * A branch or a REP faults only in an access, and on_restore() has then cut its block. So one that
 * is still open has completed, even if it led to itself, as under a debugger's single steps.
 */
static bool has_completed(const struct vpmu_cpu *model)
{
    return model->open->length == 1 &&
           (model->open->flow == VPMU_FLOW_REPEAT || vpmu_is_near_branch(model->open->flow));
}

static void on_exception(struct qemu_cpu *cpu)
{
    struct vcpu *vcpu = plugin.running;
    struct diversion from = diversion_of(vcpu, false);
    const uint64_t pc = from.pc;
    const struct vpmu_instruction *cause = vpmu_cpu_find(&vcpu->model, pc);
    const bool trap =
        cause && cause->flow == VPMU_FLOW_TRAP && !registers_forbid_int(&vcpu->registers);
    const bool in_vm = registers_paging(&vcpu->registers).in_vm;

    vcpu->rerunning = false;
    if (has_completed(&vcpu->model))
        vpmu_cpu_close(&vcpu->model, pc);
    else
        vpmu_cpu_cut(&vcpu->model, pc);
    /* If INT n itself faults, this call does not return, and the instruction does not retire. */
    vcpu->faulting = true;
    x86_cpu_do_interrupt(cpu);
    vcpu->faulting = false;
    /* QEMU makes each #VMEXIT here, and one for INT n comes before that has retired. */
    if (in_vm && !registers_paging(&vcpu->registers).in_vm) {
        vpmu_cpu_remap(&vcpu->model, true);
    } else if (trap) {
        vpmu_cpu_step(&vcpu->model, cause, pc, registers_pc(&vcpu->registers));
        from.pc += cause->length;
        from.length = cause->length;
    }
    CALL_FACES(divert, vcpu, &from)
}

static bool on_interrupt_request(struct qemu_cpu *cpu, int requests)
{
    struct vcpu *vcpu = plugin.running;

    /* QEMU 7.2 would run the handler's first instruction as the rerun, which has no callback. */
    if (vcpu->rerunning) {
        vcpu->restart_due = true;
        return false;
    }
    vpmu_cpu_close(&vcpu->model, registers_pc(&vcpu->registers));
    if (vcpu->restart_due)
        vcpu_restart(vcpu);

    const struct diversion from = diversion_of(vcpu, true);
    const bool served = x86_cpu_exec_interrupt(cpu, requests);

    /* Some requests are QEMU's own, and leave the guest where it is. */
    if (registers_pc(&vcpu->registers) != from.pc || registers_sp(&vcpu->registers) != from.sp)
        CALL_FACES(divert, vcpu, &from)
    return served;
}

/*
 * While a helper's accesses have callbacks, QEMU 8.2 takes page tables for a device, and deadlocks
 * as it marks a page as accessed. So the walk runs with none. A fault drops them anyway.
 */
static bool on_refill(struct qemu_cpu *cpu, uint64_t address, int size, int access, int tlb,
                      bool probe, uintptr_t host_pc)
{
    plugin.running->refills++;
    if (helper_callbacks_offset == 0)
        return x86_cpu_tlb_fill(cpu, address, size, access, tlb, probe, host_pc);

    void **place = G_STRUCT_MEMBER_P(cpu, helper_callbacks_offset);
    void *callbacks = g_steal_pointer(place);
    const bool filled = x86_cpu_tlb_fill(cpu, address, size, access, tlb, probe, host_pc);

    *place = callbacks;
    return filled;
}

static size_t entry_of(void *const *table, const void *function)
{
    size_t entry = 0;

    while (entry < TABLE_ENTRIES && table[entry] != function)
        entry++;
    return entry;
}

/* QEMU's constant tables lie between its code and its variables. */
static bool may_be_table(const void *pointer)
{
    return (uintptr_t)pointer > (uintptr_t)x86_cpu_do_interrupt &&
           (uintptr_t)pointer < (uintptr_t)address_space_memory;
}

/* Of the class's pointers that may be, the table's is the nearest before a known entry. */
static void ***find_table(void ***class)
{
    void ***found = nullptr;
    size_t nearest = NOT_FOUND;

    for (size_t i = 0; i < malloc_usable_size(class) / sizeof *class; i++) {
        const size_t entry =
            may_be_table(class[i]) ? entry_of(class[i], x86_cpu_do_interrupt) : NOT_FOUND;

        if (entry < nearest) {
            nearest = entry;
            found = &class[i];
        }
    }
    return found;
}

static void *wrap(void **entry, void *wrapper)
{
    void *wrapped = *entry;

    *entry = wrapper;
    return wrapped;
}

bool hooks_install(struct qemu_cpu *cpu)
{
    static void *table[TABLE_ENTRIES];
    void ***pointer = find_table(object_get_class(cpu));

    if (!pointer)
        return false;
    memcpy(table, *pointer, sizeof table);

    const size_t debug = entry_of(table, breakpoint_handler);
    const size_t request = entry_of(table, x86_cpu_exec_interrupt);
    const size_t refill = entry_of(table, x86_cpu_tlb_fill);

    if (debug == NOT_FOUND || debug < RESTORE_DISTANCE || request == NOT_FOUND ||
        refill == NOT_FOUND)
        return false;
    original.restore = wrap(&table[debug - RESTORE_DISTANCE], on_restore);
    original.enter = wrap(&table[debug - ENTER_DISTANCE], on_enter);
    original.exit = wrap(&table[debug - EXIT_DISTANCE], on_exit_loop);
    helper_callbacks_offset = port_locate_helper_callbacks(cpu);
    table[refill] = on_refill;
    table[request] = on_interrupt_request;
    table[entry_of(table, x86_cpu_do_interrupt)] = on_exception;
    *pointer = table;
    return original.restore && original.enter && original.exit;
}
