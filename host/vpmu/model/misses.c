/* Takes a CPU's fetches and accesses through its caches, and counts their misses. */
#include "host/vpmu/model/misses.h"

#include "host/vpmu/model/fast.h"

static void new_fetch_epoch(struct vpmu_cpu *cpu)
{
    cpu->fetch_epoch = ++cpu->machine->fetch_epochs;
    vpmu_set_gate(cpu);
}

void vpmu_cpu_remap(struct vpmu_cpu *cpu, bool empty_tlbs)
{
    vpmu_memory_remap(&cpu->memory, empty_tlbs);
    if (cpu->machine->parts & VPMU_MEMORY)
        new_fetch_epoch(cpu);
}

static uint32_t stall_of(struct vpmu_outcome outcome)
{
    return outcome.cache_latency + outcome.tlb_latency;
}

/* Counts a miss in every event but cycles. `times` is 1, or -1 to take it back. */
static inline void count_miss(uint64_t *totals, const struct vpmu_miss *miss, int64_t times)
{
    const struct vpmu_outcome outcome = miss->outcome;
    const bool data = miss->side == VPMU_DATA;

    totals[data ? VPMU_L1D_MISSES : VPMU_L1I_MISSES] += times * (outcome.source > VPMU_FROM_L1);
    totals[VPMU_L2_REFERENCES] += times * (outcome.source > VPMU_FROM_L1);
    totals[VPMU_L2_MISSES] += times * (outcome.source > VPMU_FROM_L2);
    totals[VPMU_L3_MISSES] += times * (outcome.source > VPMU_FROM_L3);
    if (outcome.tlb == VPMU_TLB_HIT)
        return;
    totals[VPMU_DTLB_MISSES] += times * data;
    if (outcome.tlb == VPMU_TLB_WALK)
        totals[data ? VPMU_DTLB_WALKS : VPMU_ITLB_WALKS] += times;
    else if (!data)
        totals[VPMU_ITLB_REFILLS] += times;
}

/* Each block that passes uses a tick, so this tells one run of a block from the next. */
static void drop_stale_misses(struct vpmu_cpu *cpu)
{
    if (cpu->misses_stamp != vpmu_ticks_used(cpu))
        cpu->miss_count = 0;
    cpu->misses_stamp = vpmu_ticks_used(cpu);
}

static void access_line(struct vpmu_cpu *cpu, unsigned index, enum vpmu_side side, uint64_t address)
{
    const struct vpmu_miss miss = {index, side, vpmu_memory_access(&cpu->memory, side, address)};

    if (miss.outcome.source == VPMU_FROM_L1 && miss.outcome.tlb == VPMU_TLB_HIT)
        return;
    count_miss(cpu->totals[cpu->mode], &miss, 1);
    cpu->totals[cpu->mode][VPMU_CYCLES] += stall_of(miss.outcome);
    vpmu_withdraw_ticks(cpu, stall_of(miss.outcome));
    if (--cpu->misses_left < 0)
        vpmu_cpu_slow_down(cpu);
    drop_stale_misses(cpu);
    if (cpu->miss_count < VPMU_MAX_MISSES)
        cpu->misses[cpu->miss_count++] = miss;
}

/* Flattened, all that it calls knows the side. */
VPMU_APART __attribute__((flatten)) void
vpmu_cpu_access(struct vpmu_cpu *cpu, const struct vpmu_instruction *instruction, uint64_t address)
{
    const uintptr_t index =
        ((uintptr_t)instruction - (uintptr_t)cpu->open->instructions) / sizeof *instruction;

    if (index < cpu->open->length)
        access_line(cpu, index, VPMU_DATA, address);
}

void vpmu_fetch(struct vpmu_cpu *cpu, struct vpmu_block *block)
{
    const uint64_t start = cpu->start;

    block->pass = cpu->gate;
    for (uint64_t at = start; at - start < block->size; at = vpmu_line_tag(at) + 1) {
        if (!vpmu_port_is_unmoved(&cpu->memory.ports[VPMU_CODE], at, 1)) {
            access_line(cpu, vpmu_block_index_at(block, at - start), VPMU_CODE, at);
            new_fetch_epoch(cpu);
        }
    }
}

/* Adds the logged misses of instructions from `first` on to the totals, `times` times. */
static void recount_misses(struct vpmu_cpu *cpu, unsigned first, int64_t times)
{
    uint64_t *totals = cpu->totals[cpu->mode];

    for (const struct vpmu_miss *miss = cpu->misses; miss < cpu->misses + cpu->miss_count; miss++) {
        if (miss->instruction >= first) {
            count_miss(totals, miss, times);
            totals[VPMU_CYCLES] += times * stall_of(miss->outcome);
        }
    }
}

void vpmu_misses_take_back(struct vpmu_cpu *cpu)
{
    drop_stale_misses(cpu);
    recount_misses(cpu, 0, -1);
}

void vpmu_misses_charge(struct vpmu_cpu *cpu, unsigned index, struct vpmu_retired *retired)
{
    for (const struct vpmu_miss *miss = cpu->misses; miss < cpu->misses + cpu->miss_count; miss++) {
        struct vpmu_outcome *worst = &retired->worst[miss->side];

        if (miss->instruction != index)
            continue;
        count_miss(cpu->totals[cpu->mode], miss, 1);
        retired->cycles += stall_of(miss->outcome);
        if (stall_of(miss->outcome) >= stall_of(*worst))
            *worst = miss->outcome;
    }
}

void vpmu_misses_finish(struct vpmu_cpu *cpu, unsigned retired)
{
    /* What did not retire has still been through the caches. */
    recount_misses(cpu, retired, 1);
    cpu->miss_count = 0;
}
