/* Finds regions among QEMU's objects, and gives them a copy of their table of operations. */
#include "host/vpmu/qemu/regions.h"

#include <glib.h>

enum {
    ACCEPTS = 2 /* the place of that hook among a region's limits */
};

void *object_get_root(void);
void *object_dynamic_cast(void *object, const char *type);
int object_child_foreach_recursive(void *object, int (*visit)(void *child, void *data), void *data);
const char *memory_region_name(const struct qemu_region *region);

/* How a MemoryRegion says who serves it. */
struct handler {
    const struct qemu_region_ops *ops;
    void *data;
};

struct tapped_region {
    struct qemu_region_ops ops;
    struct handler device;
    const struct region_tap *tap;
    const char *name;
};

struct search {
    const struct region_tap *tap;
    size_t handler_offset;
};

uint64_t region_read(const struct tapped_region *region, uint64_t offset, unsigned size)
{
    return region->device.ops->read(region->device.data, offset, size);
}

void region_write(const struct tapped_region *region, uint64_t offset, uint64_t value,
                  unsigned size)
{
    region->device.ops->write(region->device.data, offset, value, size);
}

const char *region_name(const struct tapped_region *region)
{
    return region->name;
}

static uint64_t read_tapped(void *data, uint64_t offset, unsigned size)
{
    const struct tapped_region *region = data;

    return (region->tap->read ? region->tap->read : region_read)(region, offset, size);
}

static void write_tapped(void *data, uint64_t offset, uint64_t value, unsigned size)
{
    const struct tapped_region *region = data;

    (region->tap->write ? region->tap->write : region_write)(region, offset, value, size);
}

/* Where a region of the plugin's own keeps its handler. */
static size_t locate_handler(void)
{
    static const struct qemu_region_ops ops;
    void **region = g_malloc0(QEMU_REGION_SIZE); /* QEMU may keep pointers into it */
    size_t word = 0;

    memory_region_init_io((struct qemu_region *)region, nullptr, &ops, region, nullptr, 1);
    while (word + 2 < QEMU_REGION_SIZE / sizeof *region &&
           (region[word] != &ops || region[word + 1] != region))
        word++;
    return word * sizeof *region;
}

static int tap_if_named(void *object, void *data)
{
    const struct search *search = data;
    const struct qemu_region *region = object_dynamic_cast(object, "memory-region");

    if (!region || !g_strv_contains(search->tap->names, memory_region_name(region)))
        return 0;

    struct handler *handler = G_STRUCT_MEMBER_P(region, search->handler_offset);
    const struct qemu_region_ops *ops = handler->ops;

    /* A mere container of regions may have such a name too. */
    if (!ops || !ops->read || !ops->write || ops->limits[ACCEPTS])
        return 0;

    struct tapped_region *tapped = g_new(struct tapped_region, 1);

    *tapped = (struct tapped_region){*ops, *handler, search->tap, memory_region_name(region)};
    tapped->ops.read = read_tapped;
    tapped->ops.write = write_tapped;
    *handler = (struct handler){&tapped->ops, tapped};
    /* cppcheck-suppress memleak ; the region has it */
    return 0;
}

void regions_tap(const struct region_tap *tap)
{
    object_child_foreach_recursive(object_get_root(), tap_if_named,
                                   &(struct search){tap, locate_handler()});
}
