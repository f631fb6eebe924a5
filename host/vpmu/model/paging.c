/* The page walk. QEMU's own is private to each version, and does not give the page's size. */
#include "host/vpmu/model/paging.h"

#include "hal/x86/field.h"

constexpr uint64_t CR0_PAGING = BP_BIT(31);
constexpr uint64_t CR4_LARGE_PAGES = BP_BIT(4);
constexpr uint64_t CR4_PAE = BP_BIT(5);
constexpr uint64_t CR4_FIVE_LEVELS = BP_BIT(12);
constexpr uint64_t CR3_PAE_TABLE = BP_BITS(31, 5);
constexpr uint64_t ENTRY_PRESENT = BP_BIT(0);
constexpr uint64_t ENTRY_LARGE = BP_BIT(7);
constexpr uint64_t ENTRY_ADDRESS = BP_BITS(51, 12);

struct form {
    unsigned levels;
    unsigned index_bits;
    unsigned entry_size;
    bool large_pages;
    uint64_t root;
};

static struct form form_of(const struct vpmu_paging *paging)
{
    if (paging->long_mode)
        return (struct form){paging->cr4 & CR4_FIVE_LEVELS ? 5 : 4, 9, sizeof(uint64_t), true,
                             paging->cr3 & ENTRY_ADDRESS};
    if (paging->cr4 & CR4_PAE)
        return (struct form){3, 9, sizeof(uint64_t), true, paging->cr3 & CR3_PAE_TABLE};
    return (struct form){2, 10, sizeof(uint32_t), (paging->cr4 & CR4_LARGE_PAGES) != 0,
                         paging->cr3 & ENTRY_ADDRESS};
}

static bool walk(const struct vpmu_guest *guest, struct vpmu_paging paging, uint64_t address,
                 struct vpmu_mapping *mapping)
{
    const struct form form = form_of(&paging);
    uint64_t table = form.root;

    *mapping = (struct vpmu_mapping){address, VPMU_SHIFT_4K};
    if (!(paging.cr0 & CR0_PAGING))
        return true;

    for (unsigned level = form.levels - 1;; level--) {
        const unsigned shift = VPMU_SHIFT_4K + level * form.index_bits;
        const uint64_t index = address >> shift & (BP_BIT(form.index_bits) - 1);
        const uint64_t within = BP_BIT(shift) - 1;
        struct vpmu_mapping place = {table + index * form.entry_size};
        uint64_t entry = 0;

        if (paging.nested && !walk(guest, *paging.nested, place.physical, &place))
            return false;
        guest->read_physical(place.physical, &entry, form.entry_size);
        if (!(entry & ENTRY_PRESENT))
            return false;
        table = entry & ENTRY_ADDRESS;
        if (level == 0 || (form.large_pages && (entry & ENTRY_LARGE))) {
            *mapping = (struct vpmu_mapping){(table & ~within) | (address & within), shift};
            return true;
        }
    }
}

bool vpmu_translate_by(const struct vpmu_guest *guest, struct vpmu_paging paging, uint64_t address,
                       struct vpmu_mapping *mapping)
{
    if (!walk(guest, paging, address, mapping))
        return false;
    if (!paging.nested)
        return true;

    const unsigned own_shift = mapping->page_shift;
    const bool mapped = walk(guest, *paging.nested, mapping->physical, mapping);

    if (own_shift < mapping->page_shift)
        mapping->page_shift = own_shift;
    return mapped;
}
