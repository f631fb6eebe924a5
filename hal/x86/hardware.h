/*
 * Every access of the HAL to the hardware. Under BP_FAKE_HARDWARE these are the functions of
 * hardware_fake.c, a register file for unit tests.
 */
#ifndef BP_X86_HARDWARE_H
#define BP_X86_HARDWARE_H

#include "hal/x86/caps.h"
#include "hal/x86/guarded.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The loop of bp_x86_known_loop() is this many instructions a round, one of them a branch. */
#define BP_X86_LOOP_INSTRUCTIONS 2

#ifdef BP_FAKE_HARDWARE

uint64_t bp_x86_read_msr(uint32_t msr);
void bp_x86_write_msr(uint32_t msr, uint64_t value);
uint64_t bp_x86_read_pmc(uint32_t index);
uint64_t bp_x86_read_tsc(void);
void bp_x86_cpuid(uint32_t leaf, uint32_t subleaf, struct bp_cpuid *answer);
uint32_t bp_x86_read_mmio(const volatile uint32_t *address);
void bp_x86_write_mmio(volatile uint32_t *address, uint32_t value);
uint32_t bp_x86_read_port(uint16_t port);
void bp_x86_write_port(uint16_t port, uint32_t value);
void bp_x86_known_loop(uint32_t rounds);
void bp_x86_order_stores(void);

#else

/* Inlined even where size comes first: a call would cost more than the instruction. */
#define BP_X86_INLINE static inline __attribute__((always_inline))

BP_X86_INLINE uint64_t bp_x86_read_msr(uint32_t msr)
{
    uintptr_t low;
    uintptr_t high;

    __asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr) : "memory");
    return (uint64_t)high << 32 | low;
}

BP_X86_INLINE void bp_x86_write_msr(uint32_t msr, uint64_t value)
{
    __asm__ volatile("wrmsr"
                     :
                     : "c"(msr), "a"((uint32_t)value), "d"((uint32_t)(value >> 32))
                     : "memory");
}

BP_X86_INLINE uint64_t bp_x86_read_pmc(uint32_t index)
{
    uintptr_t low;
    uintptr_t high;

    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(index) : "memory");
    return (uint64_t)high << 32 | low;
}

BP_X86_INLINE uint64_t bp_x86_read_tsc(void)
{
    uintptr_t low;
    uintptr_t high;

    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
    return (uint64_t)high << 32 | low;
}

BP_X86_INLINE void bp_x86_cpuid(uint32_t leaf, uint32_t subleaf, struct bp_cpuid *answer)
{
    __asm__ volatile("cpuid"
                     : "=a"(answer->eax), "=b"(answer->ebx), "=c"(answer->ecx), "=d"(answer->edx)
                     : "a"(leaf), "c"(subleaf));
}

BP_X86_INLINE uint32_t bp_x86_read_mmio(const volatile uint32_t *address)
{
    return *address;
}

BP_X86_INLINE void bp_x86_write_mmio(volatile uint32_t *address, uint32_t value)
{
    *address = value;
}

BP_X86_INLINE uint32_t bp_x86_read_port(uint16_t port)
{
    uint32_t value;

    __asm__ volatile("inl %1, %0" : "=a"(value) : "Nd"(port));
    return value;
}

BP_X86_INLINE void bp_x86_write_port(uint16_t port, uint32_t value)
{
    __asm__ volatile("outl %0, %1" : : "a"(value), "Nd"(port));
}

/* In assembly, so that no compiler changes its count. `rounds` is not 0. */
BP_X86_INLINE void bp_x86_known_loop(uint32_t rounds)
{
    __asm__ volatile("1: dec %0\n\tjnz 1b" : "+r"(rounds) : : "cc", "memory");
}

/* Makes earlier stores visible before a later write to an x2APIC MSR, which does not wait. */
BP_X86_INLINE void bp_x86_order_stores(void)
{
    __asm__ volatile("mfence\n\tlfence" : : : "memory");
}

#endif

#ifdef __cplusplus
}
#endif

#endif
