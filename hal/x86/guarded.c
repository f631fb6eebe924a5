/* Register accesses that survive a #GP. */
#include "hal/x86/guarded.h"

#ifdef __ELF__
#define ENTER_TEXT                                         \
    ".pushsection .text\n"                                 \
    ".hidden bp_x86_guarded_rdmsr, bp_x86_guarded_wrmsr\n" \
    ".hidden bp_x86_guarded_rdpmc, bp_x86_guarded_fault\n"
#define LEAVE_TEXT ".popsection"
#else /* COFF, as for UEFI */
#define ENTER_TEXT ".text\n"
#define LEAVE_TEXT ""
#endif

/*
 * Each is called with the carry flag clear. After a fault the CPU is sent to the last, which
 * returns with it set. So no table of addresses is needed, and no section in the kernel's image.
 */
__asm__(ENTER_TEXT ".globl bp_x86_guarded_rdmsr, bp_x86_guarded_wrmsr\n"
                   ".globl bp_x86_guarded_rdpmc, bp_x86_guarded_fault\n"
                   "bp_x86_guarded_rdmsr: rdmsr; ret\n"
                   "bp_x86_guarded_wrmsr: wrmsr; ret\n"
                   "bp_x86_guarded_rdpmc: rdpmc; ret\n"
                   "bp_x86_guarded_fault: stc; ret\n" LEAVE_TEXT);

extern const char bp_x86_guarded_rdmsr[] __attribute__((visibility("hidden")));
extern const char bp_x86_guarded_fault[] __attribute__((visibility("hidden")));

#define GUARDED(instruction, index, low, high, faulted)        \
    __asm__ volatile("clc\n\tcall bp_x86_guarded_" instruction \
                     : "+a"(low), "+d"(high), "=@ccc"(faulted) \
                     : "c"(index)                              \
                     : "memory")

static inline bool try_read(bool pmc, uint32_t index, uint64_t *value)
{
    uint32_t low = 0;
    uint32_t high = 0;
    bool faulted;

    if (pmc) /* NOLINT(bugprone-branch-clone): the instructions differ */
        GUARDED("rdpmc", index, low, high, faulted);
    else
        GUARDED("rdmsr", index, low, high, faulted);
    *value = (uint64_t)high << 32 | low;
    return !faulted;
}

bool bp_x86_try_read_msr(uint32_t msr, uint64_t *value)
{
    return try_read(false, msr, value);
}

bool bp_x86_try_write_msr(uint32_t msr, uint64_t value)
{
    uint32_t low = value;
    uint32_t high = value >> 32;
    bool faulted;

    GUARDED("wrmsr", msr, low, high, faulted);
    return !faulted;
}

bool bp_x86_try_read_pmc(uint32_t index, uint64_t *value)
{
    return try_read(true, index, value);
}

uintptr_t bp_x86_fix_fault(uintptr_t ip)
{
    const uintptr_t fault = (uintptr_t)bp_x86_guarded_fault;

    return ip >= (uintptr_t)bp_x86_guarded_rdmsr && ip < fault ? fault : 0;
}
