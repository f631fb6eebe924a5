/*
 * Register accesses that survive a #GP. The HAL tries each register so, once, before it uses it:
 * it must never fault in an NMI, since the handler's IRET would let the next NMI in too early.
 */
#ifndef BP_X86_GUARDED_H
#define BP_X86_GUARDED_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each returns false after a #GP, and a read then gives 0. */
bool bp_x86_try_read_msr(uint32_t msr, uint64_t *value);
bool bp_x86_try_write_msr(uint32_t msr, uint64_t value);
bool bp_x86_try_read_pmc(uint32_t index, uint64_t *value);

/*
 * For the kernel's #GP handler. If the fault at `ip` was one of those, returns the address to
 * resume at, with every other register as it was. Otherwise returns 0.
 */
uintptr_t bp_x86_fix_fault(uintptr_t ip);

#ifdef __cplusplus
}
#endif

#endif
