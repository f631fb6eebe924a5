/* The outside face's callbacks in translated code, and the choice of them for a block. */
#include "hal/x86/field.h"
#include "host/vpmu/model/fast.h"
#include "host/vpmu/qemu/outside.h"
#include "host/vpmu/qemu/port.h"
#include "host/vpmu/qemu/seat.h"

enum opcode {
    OPCODE_OUTSB = 0x6e,
    OPCODE_OUT_IMMEDIATE = 0xe6,
    OPCODE_IN_DX = 0xec,
    OPCODE_OUT_DX = 0xee,
};

VPMU_HOT uint64_t stack_pointer_after(const struct vcpu *vcpu, const struct vpmu_block *done)
{
    uint64_t sp;

    /* A machine with 32-bit registers has the next one in the high half. */
    memcpy(&sp, vcpu->registers.sp, sizeof sp);
    return sp & done->address_mask;
}

static VPMU_APART void track_slowly(struct vcpu *vcpu, const struct vpmu_block *done,
                                    uint64_t address, uint64_t end)
{
    observed_follow(vcpu->observed, done, end,
                    (struct position){address, stack_pointer_after(vcpu, done), done->mode});
}

/* The open block, at `address`, has just taken over from `done`, whose flow is a call's or later.
 */
static VPMU_APART void track(struct vcpu *vcpu, const struct vpmu_block *done, uint64_t address,
                             uint64_t done_start)
{
    struct tracker *tracker = &vcpu->observed->tracker;
    const uint64_t end = done_start + done->size;
    const uint64_t sp = stack_pointer_after(vcpu, done);

    if (done->flow == VPMU_FLOW_RETURN) {
        if (VPMU_MOSTLY(tracker_can_pop(tracker, address, sp))) {
            tracker->top--;
            return;
        }
    } else if (done->flow == VPMU_FLOW_INDIRECT_JUMP || address == end) {
        return;
    } else if (VPMU_MOSTLY(tracker_can_push(tracker, observed_call_link(done, end, sp).sp))) {
        struct call_link *link = ++tracker->top;

        *link = observed_call_link(done, end, sp);
        link->marks = tracker->marks;
        return;
    }
    track_slowly(vcpu, done, address, end);
}

/* Any measurement can take this way; it has no constants to gain by. */
static VPMU_APART void start_any_block(struct vcpu *vcpu, struct vpmu_block *block,
                                       uint64_t address, uintptr_t host_pc)
{
    struct vpmu_cpu *model = &vcpu->model;
    struct observed *cpu = vcpu->observed;
    const struct vpmu_block *done = model->open;
    const uint64_t done_start = model->start;

    if (!vpmu_cpu_pass(model, block, address, plugin.machine.parts | VPMU_DIRECTIONS) &&
        !vpmu_cpu_pass_any(model, block, address)) {
        vcpu_open(vcpu, block, address, host_pc);
        return;
    }
    if (cpu->counts_exactly)
        census_add_block(cpu->observer->census, observed_context(cpu), done, done_start,
                         address != done_start + done->size);
    if (done->flow >= VPMU_FLOW_CALL && cpu->observer->tracks_calls)
        track(vcpu, done, address, done_start);
}

VPMU_HOT void start_any(struct vcpu *vcpu, struct vpmu_block *block, uint64_t address)
{
    start_any_block(vcpu, block, address, HOST_PC);
}

/* The usual case: chains, and no part of the model that costs time. */
VPMU_HOT void start_tracked_with(struct vcpu *vcpu, struct vpmu_block *block, uint64_t address,
                                 unsigned parts)
{
    const struct vpmu_block *done = vcpu->model.open;
    const uint64_t done_start = vcpu->model.start;

    if (!vpmu_cpu_pass(&vcpu->model, block, address, parts))
        start_any(vcpu, block, address);
    else if (VPMU_RARELY(done->flow >= VPMU_FLOW_CALL))
        track(vcpu, done, address, done_start);
}

VPMU_HOT void start_tracked(struct vcpu *vcpu, struct vpmu_block *block, uint64_t address)
{
    start_tracked_with(vcpu, block, address, 0);
}

VPMU_HOT void start_repeating(struct vcpu *vcpu, struct vpmu_block *block, uint64_t address)
{
    start_tracked_with(vcpu, block, address, VPMU_DIRECTIONS);
}

BLOCK_CALLBACKS(any, start_any);
BLOCK_CALLBACKS(tracked, start_tracked);
BLOCK_CALLBACKS(repeating, start_repeating);

const struct block_callbacks *outside_block_callbacks(const struct vpmu_block *block)
{
    if (plugin.machine.parts || plugin.running->observed->observer->census)
        return &any;
    return block->flow == VPMU_FLOW_REPEAT ? &repeating : &tracked;
}

static void note_stack_pointer(unsigned index, void *data)
{
    plugin.running->observed->old_sp = registers_sp(&plugin.running->registers);
    go_slowly(index, data);
}

static void before_new_stack(unsigned index, void *data)
{
    plugin.running->observed->loads_stack = true;
    note_stack_pointer(index, data);
}

static void see_output(uint16_t port, uint8_t byte)
{
    observer_see_output(plugin.running->observed, port, byte);
    if (plugin.running->observed->printed)
        go_slowly(0, nullptr);
}

static uint64_t get(enum guest_register which)
{
    return registers_get(&plugin.running->registers, which);
}

static void before_out_immediate(unsigned, void *port)
{
    see_output(GPOINTER_TO_UINT(port), get(GUEST_AX));
}

static void before_out(unsigned, void *)
{
    see_output(get(GUEST_DX), get(GUEST_AX));
}

static void before_out_string(unsigned, void *data)
{
    const struct vpmu_instruction *instruction = data;
    const uint64_t mask = BP_BITS(instruction->address_bits - 1, 0);
    const uint64_t address =
        registers_data_base(&plugin.running->registers) + (get(GUEST_SI) & mask);
    uint8_t byte;

    if ((instruction->flow != VPMU_FLOW_REPEAT || (get(GUEST_CX) & mask)) &&
        outside_read(address, &byte, 1))
        see_output(get(GUEST_DX), byte);
}

static void before_in(unsigned, void *)
{
    guest_console_read(&plugin.running->observed->observer->console, get(GUEST_DX));
}

/* The block is cut before its first instruction, so that the totals are exact, and opened again. */
static void at_trigger(unsigned, void *data)
{
    struct vpmu_block *block = data;
    struct vpmu_cpu *model = &plugin.running->model;
    struct observed *cpu = plugin.running->observed;
    const uint64_t address = model->start;
    const uint64_t triggers = observed_triggers_at(cpu, block, address);

    if (!triggers && cpu->observer->image_has_run)
        return;
    vpmu_cpu_cut(model, address);
    observer_see_image(cpu->observer);
    observer_pull(cpu, triggers);
    outside_plan_look();
    vpmu_cpu_open(model, block, address);
}

/* Code may run on into a label. QEMU is made to start a block there. */
static void before_trigger(unsigned, void *)
{
    vcpu_rewind(plugin.running, HOST_PC);
    vcpu_restart(plugin.running);
}

static void call_before(struct qemu_insn *insn, qemu_run_fn *callback, void *data)
{
    qemu_plugin_register_vcpu_insn_exec_cb(insn, callback, QEMU_READS_REGISTERS, data);
}

static void watch_console(struct vpmu_instruction *instruction, struct qemu_insn *insn)
{
    uint8_t code[VPMU_MAX_INSTRUCTION_LENGTH];

    if (instruction->role != VPMU_ROLE_OUTPUT && instruction->length != 1)
        return;
    port_read_code(insn, code, instruction->length);
    if (code[0] == OPCODE_IN_DX)
        call_before(insn, before_in, nullptr);
    else if (code[0] == OPCODE_OUT_DX)
        call_before(insn, before_out, nullptr);
    else if (code[0] == OPCODE_OUT_IMMEDIATE)
        call_before(insn, before_out_immediate, GUINT_TO_POINTER(code[1]));
    else if (code[instruction->length - 1] == OPCODE_OUTSB)
        call_before(insn, before_out_string, instruction);
}

static qemu_run_fn *slow_callback(const struct observer *observer, const struct vpmu_block *block,
                                  const struct vpmu_instruction *instruction)
{
    /* QEMU may end a block before the jump, as it does after STI or a write to CR3. */
    const bool may_jump = block->flow == VPMU_FLOW_JUMP || block->flow == VPMU_FLOW_INDIRECT_JUMP ||
                          block->flow == VPMU_FLOW_ON;

    /* What a search counts changes from one run to the next. */
    if (instruction->role == VPMU_ROLE_NEW_PAGE_TABLES ||
        (instruction->role == VPMU_ROLE_SEARCH && observer->census))
        return go_slowly;
    if (!observer->tracks_calls)
        return nullptr;
    if (instruction->flow == VPMU_FLOW_FAR || instruction->role == VPMU_ROLE_VMRUN)
        return note_stack_pointer;
    return instruction->role == VPMU_ROLE_NEW_STACK && may_jump ? before_new_stack : nullptr;
}

void outside_instrument(struct observer *observer, struct vpmu_block *block, struct qemu_tb *tb)
{
    const uint64_t address = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(tb, 0));
    const unsigned offset = address % VPMU_PAGE_SIZE;
    const struct outside_origin *origin =
        observer->plan->has_images || observer->trails
            ? code_pages_identify(observer->pages, address, block->size, block->mode)
            : nullptr;
    const bool first_of_an_image =
        !observer->image_has_run && origin && offset >= origin->start && offset < origin->end;

    block->note = origin;
    if (outside_origin_kept(origin))
        observed_expect(plugin.running->observed, block);
    for (unsigned i = 0; i < block->length; i++) {
        struct vpmu_instruction *instruction = &block->instructions[i];
        struct qemu_insn *insn = qemu_plugin_tb_get_insn(tb, i);
        qemu_run_fn *slow = slow_callback(observer, block, instruction);

        if ((i == 0 && first_of_an_image) ||
            observer_triggers_at(observer, origin, offset + instruction->offset))
            call_before(insn, i == 0 ? at_trigger : before_trigger, block);
        if (slow)
            call_before(insn, slow, nullptr);
        if (observer->reads_console)
            watch_console(instruction, insn);
    }
}
