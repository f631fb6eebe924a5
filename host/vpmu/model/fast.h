/* The model's fast paths, which run for every block and every access. */
#ifndef HOST_VPMU_MODEL_FAST_H
#define HOST_VPMU_MODEL_FAST_H

#include "host/vpmu/model/cpu.h"

#define VPMU_HOT static inline __attribute__((always_inline))
/* Keeps a rarer path from costing its caller any register. */
#define VPMU_APART __attribute__((noipa))

/* gcc lays the paths out wrongly with GLib's macros for this. */
#define VPMU_MOSTLY(condition) __builtin_expect(condition, true)
#define VPMU_RARELY(condition) __builtin_expect(condition, false)

/* For vpmu_cpu_pass(): predicts a branch that is not conditional. */
void vpmu_cpu_predict(struct vpmu_cpu *cpu, enum vpmu_flow flow, uint64_t end, uint64_t next);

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

static inline void vpmu_cpu_spend_misses(struct vpmu_cpu *cpu, int64_t misses)
{
    cpu->left.branch_misses -= misses;
    if (VPMU_RARELY(cpu->left.branch_misses == 0))
        vpmu_cpu_slow_down(cpu);
}

/* Takes what the open block `counts` from the allowance, if that is enough, and opens the next. */
VPMU_HOT bool vpmu_cpu_spend(struct vpmu_cpu *cpu, vpmu_counts counts,
                             const struct vpmu_block *block, uint64_t address)
{
    const vpmu_counts left = cpu->left.counts - counts;

    if (VPMU_RARELY(vpmu_any_negative(left)))
        return false;
    cpu->left.counts = left;
    cpu->open = block;
    cpu->start = address;
    return true;
}

/* Passes from the open block to the next, whatever its pass, if the allowance is enough. */
VPMU_HOT bool vpmu_cpu_advance(struct vpmu_cpu *cpu, const struct vpmu_block *block,
                               uint64_t address, unsigned parts)
{
    const struct vpmu_block *done = cpu->open;
    const uint64_t end = vpmu_cpu_end(cpu);
    size_t away = address != end;

    __asm__("" : "+r"(away)); /* or gcc works it out anew for each use */
    if (!vpmu_cpu_spend(cpu, done->counts[away], block, address))
        return false;
    if (!(parts & VPMU_PREDICTOR))
        return true;
    if (VPMU_MOSTLY(done->flow == VPMU_FLOW_CONDITIONAL))
        vpmu_cpu_spend_misses(cpu, vpmu_misses_direction(&cpu->predictor, end, away));
    else if (done->flow > VPMU_FLOW_CONDITIONAL)
        vpmu_cpu_predict(cpu, done->flow, end, address);
    return true;
}

/*
 * Does what vpmu_cpu_close() and vpmu_cpu_open() do, if nothing can be due and the case is a usual
 * one. Otherwise it does nothing, and returns false. `parts` is best a constant. It must say
 * whether the predictor runs, and may be 0 only if no part does; a REP is then no usual case.
 */
VPMU_HOT bool vpmu_cpu_pass(struct vpmu_cpu *cpu, const struct vpmu_block *block, uint64_t address,
                            unsigned parts)
{
    if (!parts)
        return vpmu_cpu_spend(cpu, cpu->open->plain_counts, block, address);
    return VPMU_MOSTLY(block->pass == cpu->gate) && vpmu_cpu_advance(cpu, block, address, parts);
}

/* The same for every case. It also fetches the block's code. */
bool vpmu_cpu_pass_any(struct vpmu_cpu *cpu, struct vpmu_block *block, uint64_t address);

/* Notes an access. If it returns false, vpmu_cpu_access() must follow for each of its lines. */
static inline bool vpmu_cpu_hits(const struct vpmu_cpu *cpu, struct vpmu_instruction *instruction,
                                 uint64_t address)
{
    instruction->data_address = address;
    return vpmu_port_is_unmoved(&cpu->memory.ports[VPMU_DATA], address, instruction->width);
}

#endif
