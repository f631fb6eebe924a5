/*
 * Where the busiest callbacks find the running CPU.
 *
 * A host CPU matches a load to earlier stores by the address within a page, and a false match
 * stalls it. QEMU's code writes the guest's registers in every block, and they lie wherever its
 * heap put them. If the callbacks' own words have the same place in another page, the whole run
 * takes a tenth longer. So there is a seat in each half of a page, the callbacks exist once for
 * each, and a CPU uses the half that its registers leave alone.
 */
#ifndef HOST_VPMU_QEMU_SEAT_H
#define HOST_VPMU_QEMU_SEAT_H

#include "host/vpmu/qemu/plugin.h"

constexpr int SEATS = 2;
constexpr int SEAT_SPACING = 2048;

struct seat {
    alignas(SEAT_SPACING) struct vcpu *vcpu;
    const uint64_t *ip;
};

/* All hold the same. */
extern struct seat seats[SEATS] __attribute__((visibility("hidden")));

/* Zeros but for `registers`, in its seat's half of a page. It is never freed. */
struct vcpu *seat_new_vcpu(struct registers registers);

/* Makes it the running CPU. */
void seat_take(struct vcpu *vcpu);

/* The seat for code that the running CPU translates. */
unsigned seat_choice(void);

struct block_callbacks {
    qemu_run_fn *by_seat[SEATS];
    qemu_run_fn *by_seat_64[SEATS]; /* for 64-bit code, whose IP is its linear address */
};

qemu_run_fn *block_callback_of(const struct block_callbacks *callbacks,
                               const struct vpmu_block *block);

#define SEATED_CALLBACKS(start, seat)                                         \
    static void start##_##seat(unsigned, void *data)                          \
    {                                                                         \
        struct vpmu_block *block = data;                                      \
                                                                              \
        start(seats[seat].vcpu, block,                                        \
              (*seats[seat].ip + block->segment_base) & block->address_mask); \
    }                                                                         \
    static void start##_64_##seat(unsigned, void *data)                       \
    {                                                                         \
        start(seats[seat].vcpu, data, *seats[seat].ip);                       \
    }

/*
 * Defines `name`, whose callbacks call start(vcpu, block, address). They run every five
 * instructions or so, and each instruction in them adds more than half a percent to a run's time.
 */
#define BLOCK_CALLBACKS(name, start)                                    \
    SEATED_CALLBACKS(start, 0)                                          \
    SEATED_CALLBACKS(start, 1)                                          \
    static const struct block_callbacks name = {{start##_0, start##_1}, \
                                                {start##_64_0, start##_64_1}}

#endif
