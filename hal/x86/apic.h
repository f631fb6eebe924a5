/*
 * The calling CPU's local APIC. Each function takes `xapic`, the address at which the kernel has
 * mapped the APIC's page, or NULL if it has put the APIC in x2APIC mode.
 */
#ifndef BP_X86_APIC_H
#define BP_X86_APIC_H

#include "hal/x86/hardware.h"
#include "hal/x86/registers.h"

static inline uint32_t bp_apic_read(volatile uint32_t *xapic, unsigned offset)
{
    if (xapic)
        return bp_x86_read_mmio(&xapic[offset / sizeof *xapic]);
    return (uint32_t)bp_x86_read_msr(BP_MSR_X2APIC(offset));
}

static inline void bp_apic_write(volatile uint32_t *xapic, unsigned offset, uint32_t value)
{
    if (xapic)
        bp_x86_write_mmio(&xapic[offset / sizeof *xapic], value);
    else
        bp_x86_write_msr(BP_MSR_X2APIC(offset), value);
}

static inline uint32_t bp_apic_id(volatile uint32_t *xapic)
{
    const uint32_t id = bp_apic_read(xapic, BP_APIC_ID);

    return xapic ? (uint32_t)BP_FIELD_GET(id, BP_APIC_XAPIC_ID) : id;
}

/*
 * Sends `command`, such as a vector or BP_APIC_NMI, to the CPU with that APIC id. An xAPIC takes
 * two writes, so nothing that sends too may interrupt the caller.
 */
static inline void bp_apic_send(volatile uint32_t *xapic, uint32_t id, uint32_t command)
{
    if (!xapic) {
        bp_x86_order_stores();
        bp_x86_write_msr(BP_MSR_X2APIC(BP_APIC_COMMAND), (uint64_t)id << 32 | command);
        return;
    }
    while (bp_apic_read(xapic, BP_APIC_COMMAND) & BP_APIC_PENDING)
        continue;
    bp_apic_write(xapic, BP_APIC_COMMAND_HIGH, (uint32_t)BP_FIELD_MAKE(BP_APIC_XAPIC_ID, id));
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    bp_apic_write(xapic, BP_APIC_COMMAND, command);
}

#endif
