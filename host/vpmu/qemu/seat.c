/* Keeps the callbacks' words away from the guest's registers. */
#include "host/vpmu/qemu/seat.h"

constexpr int SPAN = SEATS * SEAT_SPACING;
constexpr int VCPU_OFFSET = 64; /* from its seat's place in a page */

/*
 * A seat and the busy part of its CPU fill this much. QEMU's busy words are within 256 bytes of
 * the first register, either way, so one half always is clear of them.
 */
constexpr int BUSY_BYTES = 1024;

static_assert(VCPU_OFFSET + offsetof(struct vcpu, model.memory.ports[VPMU_CODE]) <= BUSY_BYTES);

alignas(SPAN) struct seat seats[SEATS];

/* The one whose busy bytes have their middle farther from the registers. */
static unsigned seat_away_from(const struct qemu_env *env)
{
    const uintptr_t from_middle = (uintptr_t)env - BUSY_BYTES / 2;

    return (from_middle + SEAT_SPACING / 2) % SPAN < SEAT_SPACING;
}

struct vcpu *seat_new_vcpu(struct registers registers)
{
    char *room = g_aligned_alloc0(1, SPAN + sizeof(struct vcpu), SPAN);
    struct vcpu *vcpu = (void *)(room + seat_away_from(registers.env) * SEAT_SPACING + VCPU_OFFSET);

    vcpu->registers = registers;
    return vcpu;
}

void seat_take(struct vcpu *vcpu)
{
    plugin.running = vcpu;
    for (unsigned i = 0; i < SEATS; i++) {
        seats[i].vcpu = vcpu;
        seats[i].ip = vcpu->registers.ip;
    }
}

unsigned seat_choice(void)
{
    return seat_away_from(plugin.running->registers.env);
}

qemu_run_fn *block_callback_of(const struct block_callbacks *callbacks,
                               const struct vpmu_block *block)
{
    const unsigned seat = seat_choice();

    return block->code_bits == 64 ? callbacks->by_seat_64[seat] : callbacks->by_seat[seat];
}
