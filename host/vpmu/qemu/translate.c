/* The callbacks that drive the model from translated code, and the choice of them for a block. */
#include "host/vpmu/qemu/translate.h"

#include "hal/x86/field.h"
#include "host/vpmu/model/fast.h"
#include "host/vpmu/qemu/port.h"
#include "host/vpmu/qemu/seat.h"

enum {
    VMCB_NESTED_CONTROL = 0x90,
    VMCB_NESTED_ROOT = 0xb0,
    NESTED_PAGING = 1 << 0,
};

/* Every block that QEMU may still run. */
static GSList *blocks;

void vcpu_open(struct vcpu *vcpu, struct vpmu_block *block, uint64_t address, uintptr_t host_pc)
{
    vcpu->rerunning = false;
    vpmu_cpu_close(&vcpu->model, address);
    if (plugin_is_switched_off()) {
        cpu_stop_current();
        vcpu->restart_due = true;
    }
    if (vcpu->model.yield || vcpu->restart_due) {
        vcpu_rewind(vcpu, host_pc);
        vcpu_restart(vcpu);
    }
    vpmu_cpu_open(&vcpu->model, block, address);
}

/* Its arguments are where a callback has them, which saves the fast path from moving any. */
static VPMU_APART void start_block_slowly(struct vcpu *vcpu, struct vpmu_block *block,
                                          uint64_t address, uintptr_t host_pc)
{
    if (!vpmu_cpu_pass_any(&vcpu->model, block, address))
        vcpu_open(vcpu, block, address, host_pc);
}

VPMU_HOT void start_with(struct vcpu *vcpu, struct vpmu_block *block, uint64_t address,
                         unsigned parts)
{
    if (!vpmu_cpu_pass(&vcpu->model, block, address, parts))
        start_block_slowly(vcpu, block, address, HOST_PC);
}

VPMU_HOT void start_counting(struct vcpu *vcpu, struct vpmu_block *block, uint64_t address)
{
    start_with(vcpu, block, address, 0);
}

VPMU_HOT void start_steering(struct vcpu *vcpu, struct vpmu_block *block, uint64_t address)
{
    start_with(vcpu, block, address, VPMU_DIRECTIONS);
}

VPMU_HOT void start_predicting(struct vcpu *vcpu, struct vpmu_block *block, uint64_t address)
{
    start_with(vcpu, block, address, VPMU_PREDICTOR);
}

BLOCK_CALLBACKS(counting, start_counting);
BLOCK_CALLBACKS(steering, start_steering);
BLOCK_CALLBACKS(predicting, start_predicting);

static const struct block_callbacks *core_callbacks(const struct vpmu_block *block)
{
    if (plugin.machine.parts & VPMU_PREDICTOR)
        return &predicting;
    return plugin.machine.parts || block->flow == VPMU_FLOW_REPEAT ? &steering : &counting;
}

/* QEMU may make several smaller accesses of one operand. */
static VPMU_APART void access_across_lines(struct vpmu_cpu *model, uint32_t info, uint64_t address,
                                           const struct vpmu_instruction *instruction)
{
    const uint64_t last = address + BP_BIT(qemu_plugin_mem_size_shift(info)) - 1;

    vpmu_cpu_access(model, instruction, address);
    if (vpmu_line_tag(last) != vpmu_line_tag(address))
        vpmu_cpu_access(model, instruction, last);
}

static VPMU_APART void access_slowly(struct vcpu *vcpu, uint32_t info, uint64_t address,
                                     const struct vpmu_instruction *instruction)
{
    if (VPMU_MOSTLY(address % VPMU_LINE_SIZE + instruction->width <= VPMU_LINE_SIZE))
        vpmu_cpu_access(&vcpu->model, instruction, address);
    else
        access_across_lines(&vcpu->model, info, address, instruction);
}

#define ACCESS_CALLBACK(seat)                                                           \
    static void on_access_##seat(unsigned, uint32_t info, uint64_t address, void *data) \
    {                                                                                   \
        if (VPMU_RARELY(!vpmu_cpu_hits(&seats[seat].vcpu->model, data, address)))       \
            access_slowly(seats[seat].vcpu, info, address, data);                       \
    }

ACCESS_CALLBACK(0)
ACCESS_CALLBACK(1)

static qemu_access_fn *const on_access[SEATS] = {on_access_0, on_access_1};

/* An instruction that QEMU reruns for a device access is a block with no callback but this. */
static void on_lone_access(unsigned, uint32_t, uint64_t, void *data)
{
    struct vcpu *vcpu = plugin.running;
    struct vpmu_block *block = data;

    if (VPMU_MOSTLY(!vcpu->rerunning))
        return;
    vcpu->rerunning = false;
    if (block->instructions[0].role == VPMU_ROLE_SEARCH)
        vpmu_block_set_searching(block, true);
    vpmu_cpu_open(&vcpu->model, block, vcpu->rerun_address);
    vpmu_cpu_slow_down(&vcpu->model); /* a restart may be due */
}

static void before_search(unsigned, void *data)
{
    struct vpmu_block *block = data;
    const unsigned bits = block->instructions[block->length - 1].address_bits;
    const uint64_t count = registers_get(&plugin.running->registers, GUEST_CX);

    vpmu_block_set_searching(block, (count & BP_BITS(bits - 1, 0)) != 0);
}

void go_slowly(unsigned, void *)
{
    vpmu_cpu_slow_down(&plugin.running->model);
}

static void before_remap(unsigned, void *data)
{
    const struct vpmu_instruction *instruction = data;

    vpmu_cpu_remap(&plugin.running->model, instruction->role == VPMU_ROLE_NEW_PAGE_TABLES);
}

/* Nested page tables have the form that the hypervisor's own have. */
static void before_vmrun(unsigned, void *data)
{
    const struct vpmu_instruction *instruction = data;
    struct vcpu *vcpu = plugin.running;
    const uint64_t vmcb =
        registers_get(&vcpu->registers, GUEST_AX) & BP_BITS(instruction->address_bits - 1, 0);
    struct vpmu_paging paging = registers_paging(&vcpu->registers);
    uint64_t control = 0;

    vpmu_cpu_slow_down(&vcpu->model);
    if (paging.in_vm) /* it only leads to an exit */
        return;
    plugin.machine.guest->read_physical(vmcb + VMCB_NESTED_CONTROL, &control, sizeof control);
    plugin.machine.guest->read_physical(vmcb + VMCB_NESTED_ROOT, &paging.cr3, sizeof paging.cr3);
    vcpu->nested = control & NESTED_PAGING ? paging : (struct vpmu_paging){};
    vpmu_cpu_remap(&vcpu->model, true);
}

static void instrument(struct vpmu_block *block, struct vpmu_instruction *instruction,
                       struct qemu_insn *insn, bool alone)
{
    const enum vpmu_role role = instruction->role;

    if (role == VPMU_ROLE_SEARCH)
        qemu_plugin_register_vcpu_insn_exec_cb(insn, before_search, QEMU_READS_REGISTERS, block);
    if (role == VPMU_ROLE_VMRUN)
        qemu_plugin_register_vcpu_insn_exec_cb(insn, before_vmrun, QEMU_READS_REGISTERS,
                                               instruction);
    if (role == VPMU_ROLE_BLIND_BRANCH)
        qemu_plugin_register_vcpu_insn_exec_cb(insn, go_slowly, QEMU_NO_REGISTERS, nullptr);
    if (alone && instruction->width)
        qemu_plugin_register_vcpu_mem_cb(insn, on_lone_access, QEMU_NO_REGISTERS, QEMU_ALL_ACCESSES,
                                         block);
    if (!(plugin.machine.parts & VPMU_MEMORY))
        return;
    if (instruction->width)
        qemu_plugin_register_vcpu_mem_cb(insn, on_access[seat_choice()], QEMU_NO_REGISTERS,
                                         QEMU_ALL_ACCESSES, instruction);
    if (role == VPMU_ROLE_NEW_PAGE_TABLES || role == VPMU_ROLE_INVLPG)
        qemu_plugin_register_vcpu_insn_exec_cb(insn, before_remap, QEMU_NO_REGISTERS, instruction);
}

static struct vpmu_block *decode_block(const struct qemu_tb *tb)
{
    const struct registers *registers = &plugin.running->registers;
    const size_t listed = qemu_plugin_tb_n_insns(tb);
    struct vpmu_block *block =
        vpmu_block_new(listed, registers_mode(registers), registers_code_bits(registers),
                       registers_code_base(registers));

    for (size_t i = 0; i < listed; i++) {
        const struct qemu_insn *insn = qemu_plugin_tb_get_insn(tb, i);
        const size_t length = MIN(qemu_plugin_insn_size(insn), VPMU_MAX_INSTRUCTION_LENGTH);
        uint8_t code[VPMU_MAX_INSTRUCTION_LENGTH];

        port_read_code(insn, code, length);
        if (!vpmu_block_append(block, qemu_plugin_insn_vaddr(insn), code, length))
            break;
    }
    return block;
}

void translate_block(struct qemu_tb *tb)
{
    struct vpmu_block *block = decode_block(tb);
    qemu_run_fn *start = block_callback_of(
        plugin.block_callbacks ? plugin.block_callbacks(block) : core_callbacks(block), block);

    blocks = g_slist_prepend(blocks, block);
    qemu_plugin_register_vcpu_tb_exec_cb(tb, start, QEMU_NO_REGISTERS, block);
    for (unsigned i = 0; i < block->length; i++)
        instrument(block, &block->instructions[i], qemu_plugin_tb_get_insn(tb, i),
                   block->length == 1);
    CALL_FACES(translate, block, tb)
}

void translations_flushed(void)
{
    for (unsigned i = 0; i < plugin.vcpus->len; i++) {
        struct vcpu *vcpu = plugin.vcpus->pdata[i];

        /* One that has been unplugged has no registers. */
        if (vcpu->model.open->length)
            vpmu_cpu_close(&vcpu->model, registers_pc(&vcpu->registers));
        /* QEMU 7.2 keeps a pointer to the freed callbacks of its helpers, until a restart. */
        vcpu->restart_due = true;
    }
    CALL_FACES(flush)
    g_slist_free_full(g_steal_pointer(&blocks), g_free);
    plugin.machine.parts = plugin.machine.wanted_parts;
}
