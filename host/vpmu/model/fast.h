/* The model's fast paths, which run for every block and every access. */
#ifndef HOST_VPMU_MODEL_FAST_H
#define HOST_VPMU_MODEL_FAST_H

#include "host/vpmu/model/cpu.h"

/* Takes the open block's code through the caches. */
void vpmu_cpu_fetch(struct vpmu_cpu *cpu, struct vpmu_block *block);

static inline bool vpmu_any_negative(vpmu_counts counts)
{
#ifdef __SSE2__
    typedef char bytes __attribute__((vector_size(sizeof counts)));
    const int high_bytes = 0xAAAA;

    return __builtin_ia32_pmovmskb128((bytes)counts) & high_bytes;
#else
    typedef uint64_t halves __attribute__((vector_size(sizeof counts)));
    const halves negative = (halves)(counts < 0);

    return negative[0] | negative[1];
#endif
}

/*
 * Does what vpmu_cpu_close() and vpmu_cpu_open() do, if nothing can be due. Otherwise it does
 * nothing, and returns false. `parts` are the machine's, as a constant.
 */
static inline __attribute__((always_inline)) bool
vpmu_cpu_pass(struct vpmu_cpu *cpu, struct vpmu_block *block, uint64_t address, unsigned parts)
{
    if (G_UNLIKELY(block->mode != cpu->gate))
        return false;
    const struct vpmu_block *done = cpu->open;
    const uint64_t end = cpu->end;
    const vpmu_counts counts = cpu->left.counts - done->counts[address != end];

    if (G_UNLIKELY(vpmu_any_negative(counts)))
        return false;
    if (parts & VPMU_PREDICTOR) {
        const int64_t cycles = cpu->left.cycles - done->length;
        const int64_t penalty = cpu->mispredict_latency;
        const int64_t misses = cpu->left.branch_misses;

        /* The predictor cannot unlearn, so there must be room for a miss before it is asked. */
        if (G_UNLIKELY(((cycles - penalty) | (misses - 1)) < 0))
            return false;
        const int64_t missed = vpmu_mispredicts(&cpu->predictor, done->flow, end, address);

        cpu->left.cycles = cycles - missed * penalty;
        cpu->left.branch_misses = misses - missed;
    }
    cpu->left.counts = counts;
    cpu->open = block;
    cpu->end = address + block->size;
    if ((parts & VPMU_MEMORY) && G_UNLIKELY(block->fetch_epoch != cpu->fetch_epoch))
        vpmu_cpu_fetch(cpu, block);
    return true;
}

/* Notes an access. If it returns false, vpmu_cpu_access() must follow. */
static inline bool vpmu_cpu_hits(const struct vpmu_cpu *cpu, struct vpmu_instruction *instruction,
                                 uint64_t address)
{
    instruction->data_address = address;
    return vpmu_port_is_unmoved(&cpu->memory.ports[VPMU_DATA], address, instruction->width);
}

#endif
