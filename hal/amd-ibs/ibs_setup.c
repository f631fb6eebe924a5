/* Tries the registers of IBS, and routes its interrupt. */
#include "hal/amd-ibs/registers.h"
#include "hal/x86/drivers.h"
#include "hal/x86/pci.h"
#include "hal/x86/registers.h"

enum {
    FIRST_NORTHBRIDGE = 24, /* on bus 0, one device for each node */
    NORTHBRIDGES = 8,
    NORTHBRIDGE_FUNCTION = 3,
    FAMILY_10H_LVT = 1, /* machine checks have entry 0 */
};

/* On family 10h firmware leaves this undone. The first CPU does it for every node. */
static void assign_lvt(void)
{
    uint64_t config;

    if (!bp_x86_try_read_msr(BP_MSR_AMD_NORTHBRIDGE, &config) ||
        !bp_x86_try_write_msr(BP_MSR_AMD_NORTHBRIDGE, config | BP_AMD_NORTHBRIDGE_WIDE_PCI))
        return;
    for (unsigned node = 0; node < NORTHBRIDGES; node++) {
        const uint32_t function = BP_PCI_FUNCTION(FIRST_NORTHBRIDGE + node, NORTHBRIDGE_FUNCTION);

        if (bp_pci_read(function, BP_PCI_ID) == BP_IBS_NORTHBRIDGE_ID)
            bp_pci_write(function, BP_IBS_NORTHBRIDGE_CTL, BP_IBS_CTL_LVT_VALID | FAMILY_10H_LVT);
    }
}

/* Tries every register that the driver will use. Returns an enum bp_finding, or 0. */
static uint32_t try_units(struct bp_x86 *x86)
{
    /* What each needs, from BP_MSR_IBS_FETCH_CTL on. */
    static const uint16_t needs[] = {
        BP_IBS_CAP_FETCH,
        BP_IBS_CAP_FETCH,
        BP_IBS_CAP_FETCH,
        BP_IBS_CAP_OP,
        BP_IBS_CAP_OP,
        BP_IBS_CAP_OP,
        BP_IBS_CAP_OP,
        BP_IBS_CAP_OP,
        BP_IBS_CAP_OP,
        BP_IBS_CAP_OP,
        BP_IBS_CAP_VALID,
        BP_IBS_CAP_OP | BP_IBS_CAP_BRANCH_TARGET,
        BP_IBS_CAP_FETCH | BP_IBS_CAP_FETCH_EXTENDED,
        /* A sample has no place for this one without the branch target before it. */
        BP_IBS_CAP_OP | BP_IBS_CAP_BRANCH_TARGET | BP_IBS_CAP_OP_DATA4,
    };

    for (unsigned i = 0; i < sizeof needs / sizeof *needs; i++) {
        const uint32_t msr = BP_MSR_IBS_FETCH_CTL + i;
        uint64_t value;

        if (needs[i] & ~x86->caps.ibs)
            continue;
        x86->ibs_registers |= BP_IBS_REGISTER(msr);
        if (!bp_x86_try_read_msr(msr, &value))
            return BP_FOUND_MSR_FAULT;
        if (msr != BP_MSR_IBS_FETCH_CTL && msr != BP_MSR_IBS_OP_CTL)
            continue;
        if (value & (msr == BP_MSR_IBS_OP_CTL ? BP_IBS_OP_ENABLE : BP_IBS_FETCH_ENABLE))
            return BP_FOUND_HELD_COUNTER;
        if (!bp_x86_try_write_msr(msr, 0))
            return BP_FOUND_MSR_FAULT;
    }
    return 0;
}

uint32_t bp_ibs_set_up(struct bp_x86 *x86)
{
    const uint32_t finding = try_units(x86);

    if (finding)
        return finding;
    if ((x86->caps.errata & BP_ERRATUM_IBS_NO_LVT) &&
        !(bp_x86_read_msr(BP_MSR_IBS_CTL) & BP_IBS_CTL_LVT_VALID))
        assign_lvt();

    const uint32_t ctl = bp_x86_read_msr(BP_MSR_IBS_CTL);
    const unsigned lvt = BP_FIELD_GET(ctl, BP_IBS_CTL_LVT);
    const bool routed = (ctl & BP_IBS_CTL_LVT_VALID) && lvt < BP_APIC_EXTENDED_LVTS &&
                        bp_x86_route_nmi(x86, BP_APIC_EXTENDED_LVT(lvt));
    return routed ? 0 : BP_FOUND_IBS_UNUSABLE;
}
