/*
 * Under -icount only a block's last instruction may read the clock. RDMSR does not end a block, so
 * QEMU exits with "Bad icount read" when a guest reads the x2APIC timer's count, plugin or not.
 * This has QEMU rerun that RDMSR as a block of its own, as it does for the xAPIC's register.
 */
#include "hal/x86/registers.h"
#include "host/vpmu/qemu/plugin.h"

[[noreturn]] void cpu_io_recompile(struct qemu_cpu *cpu, uintptr_t host_pc);
void *cpu_get_current_apic(void);
/* QEMU emulates x2APIC from 9.0. */
__attribute__((weak)) bool is_x2apic_mode(void *apic);

static void before_rdmsr(unsigned, void *data)
{
    const struct vpmu_instruction *instruction = data;
    struct vcpu *vcpu = plugin.running;
    struct vpmu_cpu *model = &vcpu->model;
    const uint32_t msr = registers_get(&vcpu->registers, GUEST_CX);

    if (msr != BP_MSR_X2APIC(BP_APIC_TIMER_CURRENT) || !is_x2apic_mode(cpu_get_current_apic()))
        return;

    /* The rerun has no callback, and cannot fault, so it is counted now. */
    const uint64_t address = model->start + instruction->offset;

    vpmu_cpu_cut(model, address);
    vpmu_cpu_step(model, instruction, address, address + instruction->length);
    cpu_io_recompile(vcpu->handle, HOST_PC);
}

static void translate(struct vpmu_block *block, struct qemu_tb *tb)
{
    if (!is_x2apic_mode || block->mode != VPMU_KERNEL)
        return;
    for (unsigned i = 0; i < block->length; i++) {
        if (block->instructions[i].role == VPMU_ROLE_RDMSR)
            qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_tb_get_insn(tb, i), before_rdmsr,
                                                   QEMU_READS_REGISTERS, &block->instructions[i]);
    }
}

const struct face timer_read_face = {.translate = translate};
