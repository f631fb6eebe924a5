/* Sets up a CPU: segments, system calls and floating point. */
#include "kernel/os/cpu.h"

#include <cpuid.h>

#include "hal/x86/hardware.h"
#include "hal/x86/registers.h"
#include "kernel/os/log.h"
#include "kernel/os/page.h"
#include "kernel/os/string.h"
#include "kernel/os/x86.h"

static_assert(offsetof(struct cpu, core) == CPU_CORE, "entry.S knows this");
static_assert(offsetof(struct cpu, user_sp) == CPU_USER_SP, "entry.S knows this");
static_assert(offsetof(struct cpu, tss.kernel_sp) == CPU_KERNEL_SP, "entry.S knows this");
static_assert(offsetof(struct trap_frame, cs) == FRAME_CS, "entry.S knows this");

constexpr uint64_t TSS_LIMIT = BP_BITS(15, 0);
constexpr uint64_t TSS_BASE_LOW = BP_BITS(39, 16);
constexpr uint64_t TSS_TYPE = BP_BITS(47, 40);
constexpr uint64_t TSS_BASE_MIDDLE = BP_BITS(63, 56);
constexpr uint64_t STAR_KERNEL_CODE = BP_BITS(47, 32);
constexpr uint64_t STAR_BEFORE_USER_DATA = BP_BITS(63, 48);

enum {
    TSS_AVAILABLE = 0x89,
    DESCRIPTOR_SIZE = 8,
    EFER_SYSCALL = 1 << 0,
    CR0_MONITOR_FPU = 1 << 1,
    CR0_NATIVE_FPU_ERRORS = 1 << 5,
    CR0_WRITE_PROTECT = 1 << 16,
    CR4_FXSAVE = 1 << 9,
    CR4_SSE_EXCEPTIONS = 1 << 10,
    CR4_XSAVE = 1 << 18,
    XSAVE_X87_SSE_AVX = 0x7,
};

/* The start of an fpu_state. */
struct fpu_controls {
    uint16_t x87;
    uint8_t unused[22];
    uint32_t sse;
};

struct cpu *cpus[BOARD_MAX_CPUS];
unsigned cpu_count;
static bool has_avx;

void cpus_create(const struct board *board)
{
    struct bp_cpuid features;

    bp_x86_cpuid(BP_CPUID_FEATURES, 0, &features);
    /* An interpreter knows FXSAVE, but not XSAVE. */
    has_avx =
        (features.ecx & bit_XSAVE) && (features.ecx & bit_AVX) && !board->kernel_is_interpreted;

    for (cpu_count = 0; cpu_count < board->cpu_count; cpu_count++) {
        struct cpu *cpu = pages_allocate_zeroed(sizeof *cpu);

        if (!cpu)
            panic("no memory for CPU %u", cpu_count);
        cpu->self = cpu;
        cpu->core = &cpu->core_state;
        cpu->index = cpu_count;
        cpu->apic_id = board->apic_ids[cpu_count];
        cpus[cpu_count] = cpu;
    }
}

/* CS stays as it is: the boot code's table had the same descriptor in the same place. */
static void init_segments(struct cpu *cpu)
{
    const struct table_pointer gdt = {sizeof cpu->gdt - 1, cpu->gdt};
    uint64_t *tss = &cpu->gdt[TSS_SELECTOR / DESCRIPTOR_SIZE];
    uint64_t base = (uint64_t)&cpu->tss;

    cpu->tss.special_stacks[NMI_STACK - 1] = cpu->nmi_stack + CPU_STACK_SIZE;
    cpu->tss.special_stacks[DISASTER_STACK - 1] = cpu->disaster_stack + CPU_STACK_SIZE;
    cpu->tss.io_map = sizeof cpu->tss;

    cpu->gdt[KERNEL_CODE_SELECTOR / DESCRIPTOR_SIZE] = KERNEL_CODE_DESCRIPTOR;
    cpu->gdt[KERNEL_DATA_SELECTOR / DESCRIPTOR_SIZE] = KERNEL_DATA_DESCRIPTOR;
    cpu->gdt[USER_DATA_SELECTOR / DESCRIPTOR_SIZE] = USER_DATA_DESCRIPTOR;
    cpu->gdt[USER_CODE_SELECTOR / DESCRIPTOR_SIZE] = USER_CODE_DESCRIPTOR;
    tss[0] = BP_FIELD_MAKE(TSS_LIMIT, sizeof cpu->tss - 1) | BP_FIELD_MAKE(TSS_BASE_LOW, base) |
             BP_FIELD_MAKE(TSS_TYPE, TSS_AVAILABLE) | BP_FIELD_MAKE(TSS_BASE_MIDDLE, base >> 24);
    tss[1] = base >> 32;

    __asm__ volatile("lgdt %0" : : "m"(gdt) : "memory");
    __asm__ volatile("ltr %w0" : : "r"(TSS_SELECTOR));
    /* With any other selector in them, a return to user mode could clear their bases. */
    __asm__ volatile("mov %0, %%fs; mov %0, %%gs" : : "r"(0));
    bp_x86_write_msr(MSR_FS_BASE, 0);
    bp_x86_write_msr(MSR_GS_BASE, (uint64_t)cpu);
    bp_x86_write_msr(MSR_OTHER_GS_BASE, 0);
}

static void init_system_calls(void)
{
    bp_x86_write_msr(
        MSR_STAR, BP_FIELD_MAKE(STAR_KERNEL_CODE, KERNEL_CODE_SELECTOR) |
                      BP_FIELD_MAKE(STAR_BEFORE_USER_DATA, USER_DATA_SELECTOR - DESCRIPTOR_SIZE));
    bp_x86_write_msr(MSR_LSTAR, (uint64_t)syscall_entry);
    bp_x86_write_msr(MSR_SYSCALL_MASK, FLAG_TRAP | FLAG_INTERRUPTS | FLAG_DIRECTION |
                                           FLAG_NESTED_TASK | FLAG_ALIGNMENT_CHECK);
    bp_x86_write_msr(MSR_EFER, bp_x86_read_msr(MSR_EFER) | EFER_SYSCALL);
}

static void init_fpu(void)
{
    write_cr0(read_cr0() | CR0_MONITOR_FPU | CR0_NATIVE_FPU_ERRORS | CR0_WRITE_PROTECT);
    write_cr4(read_cr4() | CR4_FXSAVE | CR4_SSE_EXCEPTIONS | (has_avx ? CR4_XSAVE : 0));
    if (has_avx)
        __asm__ volatile("xsetbv" : : "c"(0), "a"(XSAVE_X87_SSE_AVX), "d"(0));
}

void cpu_init(struct cpu *cpu)
{
    init_segments(cpu);
    init_system_calls();
    init_fpu();
}

void fpu_reset(struct fpu_state *state)
{
    /* Round to nearest, and mask every exception. */
    static const struct fpu_controls defaults = {.x87 = 0x37f, .sse = 0x1f80};

    memset(state, 0, sizeof *state);
    memcpy(state, &defaults, sizeof defaults);
}

void fpu_save(struct fpu_state *state)
{
    if (has_avx)
        __asm__ volatile("xsave64 %0" : "+m"(*state) : "a"(XSAVE_X87_SSE_AVX), "d"(0));
    else
        __asm__ volatile("fxsave64 %0" : "+m"(*state));
}

void fpu_restore(const struct fpu_state *state)
{
    if (has_avx)
        __asm__ volatile("xrstor64 %0" : : "m"(*state), "a"(XSAVE_X87_SSE_AVX), "d"(0));
    else
        __asm__ volatile("fxrstor64 %0" : : "m"(*state));
}
