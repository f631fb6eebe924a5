/* Puts the plugin in front of the registers of QEMU's own devices. */
#ifndef HOST_VPMU_QEMU_REGIONS_H
#define HOST_VPMU_QEMU_REGIONS_H

#include "host/vpmu/qemu/api.h"

/* One region of a device. It lasts as long as QEMU. */
struct tapped_region;

/* These run in place of the device's own, with QEMU's big lock held. Either may be nullptr. */
struct region_tap {
    const char *const *names; /* of the regions, as `info mtree` has them; ends in nullptr */
    uint64_t (*read)(const struct tapped_region *region, uint64_t offset, unsigned size);
    void (*write)(const struct tapped_region *region, uint64_t offset, uint64_t value,
                  unsigned size);
};

/* For the regions that the machine has now. `tap` must last. */
void regions_tap(const struct region_tap *tap);

/* Pass an access on to the device. */
uint64_t region_read(const struct tapped_region *region, uint64_t offset, unsigned size);
void region_write(const struct tapped_region *region, uint64_t offset, uint64_t value,
                  unsigned size);

const char *region_name(const struct tapped_region *region);

#endif
