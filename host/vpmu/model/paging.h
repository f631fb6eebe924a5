/* Walks a guest's page tables, in any of x86's four forms. */
#ifndef HOST_VPMU_MODEL_PAGING_H
#define HOST_VPMU_MODEL_PAGING_H

#include <stddef.h>
#include <stdint.h>

#include "host/vpmu/model/condition.h"

enum vpmu_page_shift {
    VPMU_SHIFT_4K = 12,
    VPMU_SHIFT_2M = 21,
    VPMU_SHIFT_1G = 30
};

struct vpmu_paging {
    uint64_t cr0, cr3, cr4;
    bool long_mode;
    bool in_vm; /* between VMRUN and #VMEXIT */
    const struct vpmu_paging
        *nested; /* from that VM's physical addresses to the machine's; or nullptr */
};

/* What the model asks of the emulator. */
struct vpmu_guest {
    /* Of the CPU that is running. */
    struct vpmu_paging (*paging)(void);
    void (*read_physical)(uint64_t address, void *bytes, size_t size);
    /* Asked only between blocks. */
    struct vpmu_tested (*tested)(void);
};

struct vpmu_mapping {
    uint64_t physical;
    unsigned page_shift;
};

/* Returns false where nothing is mapped. It checks no rights, and changes nothing. */
bool vpmu_translate_by(const struct vpmu_guest *guest, struct vpmu_paging paging, uint64_t address,
                       struct vpmu_mapping *mapping);

/* By the running CPU's page tables. */
static inline bool vpmu_translate(const struct vpmu_guest *guest, uint64_t address,
                                  struct vpmu_mapping *mapping)
{
    return vpmu_translate_by(guest, guest->paging(), address, mapping);
}

#endif
