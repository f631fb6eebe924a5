/* Totals and watches, and the slow way of retiring a block: one instruction at a time. */
#include "host/vpmu/model/fast.h"
#include "host/vpmu/model/misses.h"

constexpr int64_t UNWATCHED = INT64_MAX / 2;

static const struct vpmu_block no_block = {
    .counts = {{VPMU_TOO_MANY}, {VPMU_TOO_MANY}},
    .plain_counts = {VPMU_TOO_MANY},
};

void vpmu_machine_init(struct vpmu_machine *machine, const struct vpmu_geometry *geometry,
                       const struct vpmu_guest *guest)
{
    *machine = (struct vpmu_machine){.geometry = geometry, .guest = guest};
    vpmu_cache_init(&machine->l3, geometry->l3.size / VPMU_LINE_SIZE, geometry->l3.ways);
}

void vpmu_machine_destroy(struct vpmu_machine *machine)
{
    vpmu_cache_destroy(&machine->l3);
}

void vpmu_cpu_init(struct vpmu_cpu *cpu, struct vpmu_machine *machine)
{
    memset(cpu, 0, sizeof *cpu);
    cpu->machine = machine;
    cpu->open = &no_block;
    vpmu_predictor_init(&cpu->predictor, machine->geometry);
    vpmu_memory_init(&cpu->memory, machine->geometry, &machine->l3, machine->guest);
}

void vpmu_cpu_destroy(struct vpmu_cpu *cpu)
{
    vpmu_predictor_destroy(&cpu->predictor);
    vpmu_memory_destroy(&cpu->memory);
}

void vpmu_cpu_need(struct vpmu_cpu *cpu, unsigned parts)
{
    cpu->machine->wanted_parts |= parts;
    if (parts & ~cpu->machine->parts)
        cpu->yield = true;
}

uint64_t vpmu_cpu_total(const struct vpmu_cpu *cpu, enum vpmu_event event, unsigned modes)
{
    return (modes & VPMU_IN(VPMU_KERNEL) ? cpu->totals[VPMU_KERNEL][event] : 0) +
           (modes & VPMU_IN(VPMU_USER) ? cpu->totals[VPMU_USER][event] : 0);
}

void vpmu_cpu_unwatch(struct vpmu_cpu *cpu, const struct vpmu_watch *watch)
{
    for (struct vpmu_watch **link = &cpu->watches; *link; link = &(*link)->next) {
        if (*link == watch) {
            *link = watch->next;
            return;
        }
    }
}

void vpmu_cpu_watch(struct vpmu_cpu *cpu, struct vpmu_watch *watch, uint64_t target)
{
    vpmu_cpu_unwatch(cpu, watch);
    watch->target = target;
    watch->next = cpu->watches;
    cpu->watches = watch;
    vpmu_cpu_slow_down(cpu);
}

static uint32_t mispredict_latency(const struct vpmu_cpu *cpu)
{
    return cpu->machine->geometry->mispredict_latency;
}

static void limit_allowance(struct vpmu_cpu *cpu, enum vpmu_event event, int64_t room)
{
    struct vpmu_allowance *left = &cpu->left;

    if (event < VPMU_STATIC_EVENTS) {
        left->counts[event] = MIN(left->counts[event], room);
    } else if (event == VPMU_BRANCH_MISSES) {
        left->branch_misses = MIN(left->branch_misses, room);
    } else if (event == VPMU_CYCLES) {
        /* The fast path keeps no cycles. Half go to ticks and stalls, and half to mispredictions.
         */
        left->counts[VPMU_CLOCK] = MIN(left->counts[VPMU_CLOCK], room / 2);
        left->branch_misses = MIN(left->branch_misses, room / 2 / (mispredict_latency(cpu) + 1));
    } else {
        cpu->misses_left = MIN(cpu->misses_left, room);
    }
}

/* Works out how far the fast path may go in the present mode. */
static void grant_allowance(struct vpmu_cpu *cpu)
{
    bool due = false;

    cpu->left = (struct vpmu_allowance){(vpmu_counts){} + (VPMU_TOO_MANY - 1), UNWATCHED};
    cpu->misses_left = UNWATCHED;
    for (const struct vpmu_watch *watch = cpu->watches; watch; watch = watch->next) {
        const uint64_t total = vpmu_cpu_total(cpu, watch->event, watch->modes);

        if (total >= watch->target)
            due = true;
        else if (watch->modes & VPMU_IN(cpu->mode))
            limit_allowance(cpu, watch->event, (int64_t)MIN(watch->target - total, UNWATCHED) - 1);
    }
    cpu->granted = cpu->left;
    if (due || cpu->left.branch_misses == 0)
        vpmu_cpu_slow_down(cpu);
}

void vpmu_cpu_slow_down(struct vpmu_cpu *cpu)
{
    vpmu_withdraw_ticks(cpu, VPMU_TOO_MANY);
}

static void add_counts(uint64_t *totals, vpmu_counts counts)
{
    for (unsigned event = 0; event < VPMU_STATIC_EVENTS; event++)
        totals[event] += counts[event];
}

/* Adds what the fast path has used to the totals. */
static void settle_allowance(struct vpmu_cpu *cpu)
{
    uint64_t *totals = cpu->totals[cpu->mode];
    const int64_t branch_misses = cpu->granted.branch_misses - cpu->left.branch_misses;

    add_counts(totals, cpu->granted.counts - cpu->left.counts);
    totals[VPMU_CYCLES] += vpmu_ticks_used(cpu) + branch_misses * mispredict_latency(cpu);
    totals[VPMU_BRANCH_MISSES] += branch_misses;
}

void vpmu_cpu_open(struct vpmu_cpu *cpu, struct vpmu_block *block, uint64_t address)
{
    if (cpu->listener)
        cpu->listener->opening(cpu->listener, block, address);
    cpu->mode = block->mode;
    cpu->open = block;
    cpu->start = address;
    vpmu_set_gate(cpu);
    grant_allowance(cpu);
    if (cpu->machine->parts & VPMU_MEMORY)
        vpmu_fetch(cpu, block);
}

bool vpmu_cpu_pass_any(struct vpmu_cpu *cpu, struct vpmu_block *block, uint64_t address)
{
    const unsigned parts = cpu->machine->parts;

    if (block->mode != cpu->mode || !vpmu_cpu_advance(cpu, block, address, parts))
        return false;
    if ((parts & VPMU_MEMORY) && block->pass != cpu->gate)
        vpmu_fetch(cpu, block);
    return true;
}

void vpmu_cpu_predict(struct vpmu_cpu *cpu, enum vpmu_flow flow, uint64_t end, uint64_t next)
{
    vpmu_cpu_spend_misses(cpu, vpmu_mispredicts(&cpu->predictor, flow, end, next, true));
}

static void fire_watches(struct vpmu_cpu *cpu, const struct vpmu_retired *retired)
{
    struct vpmu_watch *watch = cpu->watches;

    while (watch) {
        if (vpmu_cpu_total(cpu, watch->event, watch->modes) < watch->target) {
            watch = watch->next;
            continue;
        }
        vpmu_cpu_unwatch(cpu, watch);
        watch->reached(watch, retired);
        watch = cpu->watches; /* the callback may have changed the list */
    }
}

static bool went_away(const struct vpmu_cpu *cpu, const struct vpmu_retired *retired)
{
    const struct vpmu_instruction *instruction = retired->instruction;

    if (instruction->role == VPMU_ROLE_BLIND_BRANCH && retired->block)
        return vpmu_condition_held(retired->block->opcode, instruction->address_bits,
                                   cpu->machine->guest->tested());
    return retired->next != retired->address + instruction->length;
}

/* `retired` comes with its instruction, its addresses, and the cost of its misses. */
static void retire(struct vpmu_cpu *cpu, struct vpmu_retired *retired)
{
    const struct vpmu_instruction *instruction = retired->instruction;
    const uint64_t end = retired->address + instruction->length;
    const bool away = went_away(cpu, retired);
    uint64_t *totals = cpu->totals[cpu->mode];

    retired->mode = cpu->mode;
    retired->counts = vpmu_instruction_counts(instruction, away);
    retired->mispredicted =
        (cpu->machine->parts & VPMU_PREDICTOR) &&
        vpmu_mispredicts(&cpu->predictor, instruction->flow, end, retired->next, away);
    retired->cycles += 1 + retired->mispredicted * mispredict_latency(cpu);

    add_counts(totals, retired->counts);
    totals[VPMU_CYCLES] += retired->cycles;
    totals[VPMU_BRANCH_MISSES] += retired->mispredicted;
    fire_watches(cpu, retired);
    if (cpu->listener)
        cpu->listener->retired(cpu->listener, retired);
}

void vpmu_cpu_step(struct vpmu_cpu *cpu, const struct vpmu_instruction *instruction,
                   uint64_t address, uint64_t next)
{
    struct vpmu_retired retired = {.instruction = instruction, .address = address, .next = next};

    retire(cpu, &retired);
}

/* Retires the open block's first `length` instructions, the last of which led to `next`. */
static void retire_block(struct vpmu_cpu *cpu, unsigned length, uint64_t next)
{
    const struct vpmu_block *block = cpu->open;
    const uint64_t start = cpu->start;

    vpmu_misses_take_back(cpu);
    settle_allowance(cpu);
    cpu->open = &no_block;
    cpu->note = block->note;
    for (unsigned index = 0; index < length; index++) {
        const struct vpmu_instruction *instruction = &block->instructions[index];
        const uint64_t address = start + instruction->offset;
        struct vpmu_retired retired = {
            .block = block,
            .instruction = instruction,
            .address = address,
            .next = index + 1 == length ? next : address + instruction->length,
        };

        vpmu_misses_charge(cpu, index, &retired);
        retire(cpu, &retired);
    }
    vpmu_misses_finish(cpu, length);
}

void vpmu_cpu_close(struct vpmu_cpu *cpu, uint64_t next)
{
    if (cpu->open != &no_block)
        retire_block(cpu, cpu->open->length, next);
}

const struct vpmu_instruction *vpmu_cpu_find(const struct vpmu_cpu *cpu, uint64_t address)
{
    const struct vpmu_block *block = cpu->open;

    if (block == &no_block)
        return nullptr;
    const uint64_t offset = address - cpu->start;
    const struct vpmu_instruction *instruction =
        &block->instructions[vpmu_block_index_at(block, offset)];

    return instruction->offset == offset ? instruction : nullptr;
}

void vpmu_cpu_cut(struct vpmu_cpu *cpu, uint64_t address)
{
    const struct vpmu_instruction *stopped = vpmu_cpu_find(cpu, address);

    if (stopped)
        retire_block(cpu, stopped - cpu->open->instructions, address);
    else
        vpmu_cpu_close(cpu, address);
}
