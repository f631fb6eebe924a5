/*
 * One CPU of the model: exact totals of every event, and watches on them.
 *
 * The emulator opens each block as it starts. The block is retired when the next one opens, since
 * only then is it known where it led; or it is cut, where a fault or a restart ends it early.
 * Mostly that is one inline call, vpmu_cpu_pass() in fast.h. Whenever anything could be due, the
 * block is instead retired one instruction at a time, so a watch fires on the exact one.
 * One thread runs all the CPUs of a machine.
 */
#ifndef HOST_VPMU_MODEL_CPU_H
#define HOST_VPMU_MODEL_CPU_H

#include "host/vpmu/model/memory.h"
#include "host/vpmu/model/predictor.h"

constexpr int VPMU_MAX_MISSES =
    1024; /* in one run of a block; further ones are charged to its start */

struct vpmu_machine {
    const struct vpmu_geometry *geometry;
    const struct vpmu_guest *guest;
    struct vpmu_cache l3;
    uint64_t fetch_epochs;
    unsigned wanted_parts;
    unsigned parts; /* that run. The emulator raises this to `wanted_parts` between blocks */
};

/* An instruction as it retires, or one repeat of a REP instruction. */
struct vpmu_retired {
    const struct vpmu_block *block; /* nullptr for one that was cut off its block */
    const struct vpmu_instruction *instruction;
    uint64_t address; /* linear, as is the next */
    uint64_t next;
    vpmu_counts counts;
    enum vpmu_mode mode;
    bool mispredicted;
    uint32_t cycles;
    struct vpmu_outcome worst[VPMU_SIDES]; /* of its accesses on each side */
};

struct vpmu_watch {
    enum vpmu_event event;
    unsigned modes;
    /* Called once, with totals that include `retired` and nothing later. It may watch again. */
    void (*reached)(struct vpmu_watch *watch, const struct vpmu_retired *retired);
    void *owner;
    /* The CPU's own: */
    uint64_t target;
    struct vpmu_watch *next;
};

/* Hears of all that does not take the fast path. Both hooks may set watches. */
struct vpmu_listener {
    void (*opening)(struct vpmu_listener *listener, const struct vpmu_block *block,
                    uint64_t address);
    void (*retired)(struct vpmu_listener *listener, const struct vpmu_retired *retired);
    void *owner;
};

/* How much may happen before a watch could be due. With no ticks, no block can pass. */
struct vpmu_allowance {
    vpmu_counts counts;
    int64_t branch_misses; /* there are no ticks while it is 0 */
};

struct vpmu_cpu {
    struct vpmu_allowance left;
    const struct vpmu_block *open; /* or one of no instructions */
    uint64_t start;                /* its address */
    /*
     * The mode and the fetch epoch. A block whose pass is the same is of this mode, and fetching it
     * would change nothing.
     */
    uint64_t gate;
    struct vpmu_predictor predictor;
    struct vpmu_memory memory;

    struct vpmu_machine *machine;
    struct vpmu_allowance granted; /* what has gone from this to `left` is not yet in `totals` */
    int64_t misses_left;
    uint64_t fetch_epoch; /* 0, or new at each change of the code side; no two CPUs share one */
    enum vpmu_mode mode;
    uint64_t totals[VPMU_MODES][VPMU_EVENTS];
    struct vpmu_watch *watches;
    struct vpmu_listener *listener; /* or nullptr */
    const void *note;               /* of the block that is retiring, or last did */
    bool yield; /* asks the emulator to take this CPU off before it runs another block */

    /* The open block's misses, if `misses_stamp` is the allowance of ticks used so far. */
    int16_t misses_stamp;
    unsigned miss_count;
    struct vpmu_miss {
        uint16_t instruction;
        uint16_t side;
        struct vpmu_outcome outcome;
    } misses[VPMU_MAX_MISSES];
};

/* The geometry and the guest must outlive the machine. */
void vpmu_machine_init(struct vpmu_machine *machine, const struct vpmu_geometry *geometry,
                       const struct vpmu_guest *guest);
void vpmu_machine_destroy(struct vpmu_machine *machine);
void vpmu_cpu_init(struct vpmu_cpu *cpu, struct vpmu_machine *machine);
void vpmu_cpu_destroy(struct vpmu_cpu *cpu);

/* For those who measure. */

/* Asks for parts of the model, which then stay on. They run from this CPU's next block. */
void vpmu_cpu_need(struct vpmu_cpu *cpu, unsigned parts);

/*
 * The event's total in a set of modes. It is up to date in a watch's callback, and while no block
 * is open. It moves as it should only while the event's parts run.
 */
uint64_t vpmu_cpu_total(const struct vpmu_cpu *cpu, enum vpmu_event event, unsigned modes);

/* Has the watch fire at the instruction that brings its total to `target`. Moves it if it is set.
 */
void vpmu_cpu_watch(struct vpmu_cpu *cpu, struct vpmu_watch *watch, uint64_t target);
void vpmu_cpu_unwatch(struct vpmu_cpu *cpu, const struct vpmu_watch *watch);

/* For the emulator. */

/* The address after the open block. */
static inline uint64_t vpmu_cpu_end(const struct vpmu_cpu *cpu)
{
    return cpu->start + cpu->open->size;
}

/* Has the open block retire one instruction at a time. */
void vpmu_cpu_slow_down(struct vpmu_cpu *cpu);

/* Starts `block` at `address`. No block may be open. */
void vpmu_cpu_open(struct vpmu_cpu *cpu, struct vpmu_block *block, uint64_t address);

/* The next four do nothing while no block is open. */

/* The open block ran to its end, and led to `next`. */
void vpmu_cpu_close(struct vpmu_cpu *cpu, uint64_t next);

/* The open block stopped before the instruction at `address`, or if it has none, led there. */
void vpmu_cpu_cut(struct vpmu_cpu *cpu, uint64_t address);

/* The open block's instruction at `address`, or nullptr. */
const struct vpmu_instruction *vpmu_cpu_find(const struct vpmu_cpu *cpu, uint64_t address);

/* An instruction of the open block has accessed the line of `address`. Any other is ignored. */
void vpmu_cpu_access(struct vpmu_cpu *cpu, const struct vpmu_instruction *instruction,
                     uint64_t address);

/* Retires an instruction that was cut off its block, and has since completed. */
void vpmu_cpu_step(struct vpmu_cpu *cpu, const struct vpmu_instruction *instruction,
                   uint64_t address, uint64_t next);

/* See vpmu_memory_remap(). */
void vpmu_cpu_remap(struct vpmu_cpu *cpu, bool empty_tlbs);

#endif
