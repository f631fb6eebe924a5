/*
 * The face that a guest's driver sees. QEMU never runs a CPUID, RDMSR, WRMSR or RDPMC that concerns
 * the PMU: its block is cut there, and the instruction is carried out here, with exact totals.
 */
#include "host/vpmu/pmu/pmu.h"
#include "host/vpmu/qemu/plugin.h"

constexpr int VECTOR_GP = 13;
constexpr int APIC_REGISTER_SIZE = 16;
constexpr uint64_t MSI_DESTINATION = BP_BITS(19, 12);

enum svm_exit {
    SVM_EXIT_RDPMC = 0x6F,
    SVM_EXIT_CPUID = 0x72,
    SVM_EXIT_MSR = 0x7C,
};

static struct vpmu_faults faults;
static GPtrArray *pmus; /* by CPU */

static struct vpmu_pmu *running_pmu(void)
{
    return pmus->pdata[plugin.running->index];
}

static uint32_t get32(enum guest_register which)
{
    return registers_get(&plugin.running->registers, which);
}

static void set32(enum guest_register which, uint32_t value)
{
    registers_set(&plugin.running->registers, which, value);
}

static bool run_cpuid(void)
{
    const uint32_t leaf = get32(GUEST_AX);
    struct bp_cpuid answer;

    cpu_x86_cpuid(plugin.running->registers.env, leaf, get32(GUEST_CX), &answer.eax, &answer.ebx,
                  &answer.ecx, &answer.edx);
    vpmu_amend_cpuid(plugin.cpu_model, leaf, get32(GUEST_CX), &answer);
    set32(GUEST_AX, answer.eax);
    set32(GUEST_BX, answer.ebx);
    set32(GUEST_CX, answer.ecx);
    set32(GUEST_DX, answer.edx);
    return true;
}

static bool run_read(bool (*read)(struct vpmu_pmu *pmu, uint32_t which, uint64_t *value))
{
    uint64_t value;

    if (!read(running_pmu(), get32(GUEST_CX), &value))
        return false;
    set32(GUEST_AX, value);
    set32(GUEST_DX, value >> 32);
    return true;
}

static bool may_rdpmc(const struct registers *registers)
{
    return registers_mode(registers) == VPMU_KERNEL ||
           (registers_paging(registers).cr4 & BP_CR4_USER_RDPMC);
}

/* Returns false for a #GP. */
static bool run(enum vpmu_role role)
{
    const struct registers *registers = &plugin.running->registers;

    /* A hypervisor in the guest may want the instruction. Then these calls do not return. */
    switch (role) {
    case VPMU_ROLE_CPUID:
        cpu_svm_check_intercept_param(registers->env, SVM_EXIT_CPUID, 0, 0);
        return run_cpuid();
    case VPMU_ROLE_RDPMC:
        cpu_svm_check_intercept_param(registers->env, SVM_EXIT_RDPMC, 0, 0);
        return may_rdpmc(registers) && run_read(vpmu_pmu_rdpmc);
    case VPMU_ROLE_RDMSR:
        cpu_svm_check_intercept_param(registers->env, SVM_EXIT_MSR, false, 0);
        return run_read(vpmu_pmu_read_msr);
    default:
        cpu_svm_check_intercept_param(registers->env, SVM_EXIT_MSR, true, 0);
        return vpmu_pmu_write_msr(running_pmu(), get32(GUEST_CX),
                                  (uint64_t)get32(GUEST_DX) << 32 | get32(GUEST_AX));
    }
}

static bool concerns_pmu(enum vpmu_role role)
{
    if (role == VPMU_ROLE_CPUID)
        return vpmu_is_pmu_leaf(get32(GUEST_AX));
    return role == VPMU_ROLE_RDPMC || vpmu_is_pmu_msr(get32(GUEST_CX));
}

static void before_instruction(unsigned, void *data)
{
    const struct vpmu_instruction *instruction = data;
    struct vcpu *vcpu = plugin.running;

    if (!concerns_pmu(instruction->role))
        return;
    vcpu_rewind(vcpu, HOST_PC);
    if (!run(instruction->role))
        raise_exception_err(vcpu->registers.env, VECTOR_GP, 0);

    const uint64_t pc = registers_pc(&vcpu->registers);

    registers_advance_ip(&vcpu->registers, instruction->length);
    vpmu_cpu_step(&vcpu->model, instruction, pc, pc + instruction->length);
    vcpu_restart(vcpu);
}

static void translate(struct vpmu_block *block, struct qemu_tb *tb)
{
    for (unsigned i = 0; i < block->length; i++) {
        struct vpmu_instruction *instruction = &block->instructions[i];
        const enum vpmu_role role = instruction->role;
        const bool msr = role == VPMU_ROLE_RDMSR || role == VPMU_ROLE_WRMSR;

        if (role == VPMU_ROLE_CPUID || role == VPMU_ROLE_RDPMC ||
            (msr && block->mode == VPMU_KERNEL))
            qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_tb_get_insn(tb, i),
                                                   before_instruction, QEMU_WRITES_REGISTERS,
                                                   instruction);
    }
}

/* `data` is the offset in the APIC at which the region starts. */
static uint64_t read_apic(void *data, uint64_t offset, unsigned)
{
    uint64_t value;

    vpmu_pmu_read_apic(running_pmu(), GPOINTER_TO_UINT(data) + offset, &value);
    return value;
}

static void write_apic(void *data, uint64_t offset, uint64_t value, unsigned)
{
    vpmu_pmu_write_apic(running_pmu(), GPOINTER_TO_UINT(data) + offset, value);
}

/* Under TCG the APIC cannot be moved from its default address. */
static void map_apic_registers(uint32_t first, uint32_t last)
{
    static const struct qemu_region_ops ops = {
        .read = read_apic,
        .write = write_apic,
        .endianness = QEMU_LITTLE_ENDIAN,
    };

    plugin_map(get_system_memory(), BP_APIC_DEFAULT_ADDRESS + first,
               last - first + APIC_REGISTER_SIZE, &ops, GUINT_TO_POINTER(first));
}

static void attach(void)
{
    pmus = g_ptr_array_new();
    map_apic_registers(BP_APIC_LVT_COUNTERS, BP_APIC_LVT_COUNTERS);
    map_apic_registers(BP_APIC_EXTENDED_FEATURES, BP_APIC_EXTENDED_LVT(BP_APIC_EXTENDED_LVTS - 1));
}

static void reset(struct vcpu *vcpu)
{
    if (vcpu->index == pmus->len)
        g_ptr_array_add(pmus, g_new0(struct vpmu_pmu, 1));
    vpmu_pmu_reset(pmus->pdata[vcpu->index], &vcpu->model, &plugin.cpu_model->caps, &faults);
}

/* As a message-signalled interrupt, which can carry any vector and delivery mode. */
static void send_interrupts(struct vcpu *vcpu)
{
    uint32_t message;

    while (vpmu_pmu_take_interrupt(pmus->pdata[vcpu->index], &message)) {
        const uint64_t apic_id = object_property_get_uint(vcpu->handle, "apic-id", nullptr);

        address_space_rw(address_space_memory,
                         BP_APIC_DEFAULT_ADDRESS | BP_FIELD_MAKE(MSI_DESTINATION, apic_id), 0,
                         &message, sizeof message, true);
    }
}

static bool configure(const char *key, const char *value, GError **error)
{
    return g_str_equal(key, "fault") && vpmu_faults_add(&faults, value, error);
}

const struct face driver_face = {
    .configure = configure,
    .attach = attach,
    .reset = reset,
    .translate = translate,
    .pause = send_interrupts,
};
