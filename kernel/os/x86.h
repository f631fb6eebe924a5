/* The x86-64 registers and instructions that only a kernel uses. Assembly may include this too. */
#ifndef KERNEL_OS_X86_H
#define KERNEL_OS_X86_H

#define MSR_EFER 0xc0000080
#define MSR_STAR 0xc0000081
#define MSR_LSTAR 0xc0000082
#define MSR_SYSCALL_MASK 0xc0000084
#define MSR_FS_BASE 0xc0000100
#define MSR_GS_BASE 0xc0000101
#define MSR_OTHER_GS_BASE 0xc0000102

#define FLAG_TRAP 0x100
#define FLAG_INTERRUPTS 0x200
#define FLAG_DIRECTION 0x400
#define FLAG_NESTED_TASK 0x4000
#define FLAG_ALIGNMENT_CHECK 0x40000

#ifndef __ASSEMBLER__
#include <stdint.h>

struct __attribute__((packed)) table_pointer {
    uint16_t limit;
    const void *base;
};

#define CONTROL_REGISTER(name)                                          \
    static inline uint64_t read_##name(void)                            \
    {                                                                   \
        uint64_t value;                                                 \
                                                                        \
        __asm__ volatile("mov %%" #name ", %0" : "=r"(value));          \
        return value;                                                   \
    }                                                                   \
    static inline void write_##name(uint64_t value)                     \
    {                                                                   \
        __asm__ volatile("mov %0, %%" #name : : "r"(value) : "memory"); \
    }

CONTROL_REGISTER(cr0)
CONTROL_REGISTER(cr2)
CONTROL_REGISTER(cr3)
CONTROL_REGISTER(cr4)

static inline void invalidate_page(uint64_t address)
{
    __asm__ volatile("invlpg (%0)" : : "r"(address) : "memory");
}

static inline void load_idt(struct table_pointer idt)
{
    __asm__ volatile("lidt %0" : : "m"(idt) : "memory");
}

/* STI takes effect one instruction late, so no interrupt can slip in before the halt. */
static inline void await_interrupt(void)
{
    __asm__ volatile("sti; hlt; cli" : : : "memory");
}

[[noreturn]] static inline void halt_forever(void)
{
    for (;;)
        __asm__ volatile("hlt");
}
#endif

#endif
