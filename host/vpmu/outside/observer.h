/*
 * Measures a machine from outside: the guest gets no interrupt, and runs no instruction of ours.
 * The emulator tells the observer what happens, and the observer writes the CPU buffers that a
 * guest's own core would. Unless a function says otherwise, no CPU may have a block open.
 */
#ifndef HOST_VPMU_OUTSIDE_OBSERVER_H
#define HOST_VPMU_OUTSIDE_OBSERVER_H

#include "host/vpmu/model/cpu.h"
#include "host/vpmu/outside/census.h"
#include "host/vpmu/outside/console.h"

/* What the observer asks of the emulator. */
struct observer_port {
    outside_ask_fn *ask;
    void (*hold)(void); /* asks OUTSIDE_BLOCKS */
    /* Of the running CPU, between two blocks. */
    struct position (*position)(void);
    read_stack_fn *read_stack;
    bool (*type)(uint8_t byte); /* into the first serial port; fails if that has no room */
    void (*stop)(void);         /* ends the emulator */
};

/* One event on one CPU. Amounts are the model's, which `scale` turns into the event's. */
struct meter {
    struct vpmu_watch watch;
    struct observed *cpu;
    const struct bp_event *event;
    uint64_t scale;
    uint64_t count; /* less what has come since the model's total was `since` */
    uint64_t since;
    uint64_t period;  /* 0 if it takes no samples */
    uint64_t sampled; /* the count that samples stand for so far */
    uint64_t due;     /* the count at which the next is taken */
    uint64_t halted;  /* nanoseconds, for an event that counts those too */
    struct {
        uint64_t value;
        uint64_t ticks; /* in which the CPU worked */
    } adapted;          /* when the period last was */
};

struct observed {
    /* The fast path reads the first few. */
    bool counts_exactly;       /* it is active, and there is a census */
    struct guest_space *owner; /* of the running chain, or nullptr */
    struct tracker tracker;

    struct observer *observer;
    struct vpmu_cpu *model;
    struct vpmu_listener listener;
    bool chosen;
    bool active; /* its meters run */
    bool in_vm;  /* of a hypervisor in the guest */
    uint64_t root;
    struct guest_space *space; /* that has this root, or nullptr */
    struct call_link last;     /* the latest instruction that retired slowly */
    uint64_t turn_time;        /* when its turn began, and its clock then */
    uint64_t turn_clock;
    const struct vpmu_block *untried; /* see observed_expect() */
    struct vpmu_watch trial;

    /* The emulator sets these before the instruction, and slows the model down. */
    uint64_t old_sp;  /* before a far transfer, or a load of the stack pointer */
    bool loads_stack; /* since the last branch */
    uint64_t printed; /* a bit for each trigger whose text it completes */

    bool halting; /* the last instruction was HLT */
    bool halted;
    bool deaf;            /* to interrupts, as it halted */
    uint64_t halted_from; /* the time up to which that has been counted */
    uint64_t halted_time;
    struct meter clock; /* counts its working ticks */
    struct meter meters[BP_EVENT_CODES];
    uint64_t taken[BP_EVENT_CODES];
    uint64_t random;
    struct bp_buffer buffer;
};

enum observer_phase {
    OBSERVER_WAITING,
    OBSERVER_PROVISIONAL,
    OBSERVER_MEASURING,
    OBSERVER_ENDED,
};

struct observer {
    struct census *census; /* nullptr when it samples */
    const struct outside_plan *plan;
    const struct observer_port *port;
    const struct bp_x86_caps *caps;
    struct bp_control *control;
    struct code_pages *pages;
    struct code_trails *trails; /* nullptr unless code is kept */
    struct guest_spaces *spaces;
    struct parking *parking;
    bool tracks_calls;
    bool needs_inside;
    bool reads_console;
    uint64_t tick; /* nanoseconds for each of the model's */

    enum observer_phase phase;
    bool paused;
    bool image_has_run;
    unsigned reboots;
    unsigned deaf_looks;
    uint64_t now;
    uint64_t start_time; /* UINT64_MAX until it first measures */
    uint64_t flushed_at;
    uint64_t census_due; /* the time at which it is next written */
    uint64_t intervals;
    uint32_t typed;
    struct guest_console console;
    uint64_t drawn; /* a bit for each trigger whose text is on the screen, until the next look */
    struct outside_ending ending;
    struct observed *running; /* or the last that ran */
    struct observed *cpus;
};

struct observer_setup {
    const struct outside_plan *plan;
    const struct observer_port *port;
    const struct bp_x86_caps *caps;
    struct vpmu_cpu *const *models; /* one for each of the plan's CPUs */
    void *area;
    size_t area_size;
    struct outside_code *kept; /* the plan's, or nullptr */
    uint64_t tick;
};

/* All that the setup points to, but the list of models, must outlive the observer. */
struct observer *observer_new(const struct observer_setup *setup);
void observer_free(struct observer *observer);

/* Time passes. Returns when to call it again, or 0 once the measurement has ended. */
uint64_t observer_look(struct observer *observer, uint64_t time);

/* The same time, which may come sooner once measuring has begun. */
uint64_t observer_next_look(const struct observer *observer);

/* The machine has been reset, or is going. */
void observer_reset(struct observer *observer, bool triple_fault);
void observer_end(struct observer *observer, enum outside_end cause);

/* Code of an image is about to run. It matters only while `image_has_run` is false. */
void observer_see_image(struct observer *observer);

/* The triggers, a bit for each, at the instruction that is `offset` into a page. */
uint64_t observer_triggers_at(const struct observer *observer, const struct outside_origin *origin,
                              unsigned offset);
/* Of those, the ones that are not for another program with the same code. */
uint64_t observed_triggers_at(const struct observed *cpu, const struct vpmu_block *block,
                              uint64_t address);
void observer_pull(struct observed *cpu, uint64_t triggers);

/* The running CPU is about to write a byte to a port. A block may be open. */
void observer_see_output(struct observed *cpu, uint16_t port, uint8_t byte);

/* A byte is written to VGA's memory. Returns whether it wants a look at once. */
bool observer_see_screen(struct observer *observer, uint64_t physical, uint8_t byte);

/* A CPU's turn begins, so it is not halted; or ends, with interrupts off if it is `deaf`. */
void observed_resume(struct observed *cpu, uint64_t time);
void observed_pause(struct observed *cpu, bool deaf);

/* The CPU is about to run a new block of kept code, and will tell how far it gets. A block may be
 * open. */
void observed_expect(struct observed *cpu, const struct vpmu_block *block);

/*
 * It has gone to a handler. For an `interrupt`, what it was running is not the cause. `length` is
 * that of an INT n just before `from`, or 0.
 */
void observed_divert(struct observed *cpu, struct position from, uint8_t length, bool interrupt);

/*
 * The model has passed from `done`, which ended at `end` in a call or a return, to `next`; and the
 * tracker cannot simply push or pop. The next block is open.
 */
void observed_follow(struct observed *cpu, const struct vpmu_block *done, uint64_t end,
                     struct position next);

static inline struct call_link observed_call_link(const struct vpmu_block *caller, uint64_t end,
                                                  uint64_t sp)
{
    const uint8_t word = caller->code_bits / CHAR_BIT;
    const bool flat = caller->segment_base == 0 && word > sizeof(uint16_t);

    return (struct call_link){end,       sp + word,    caller->note,           caller->size,
                              LINK_CALL, caller->mode, .word = flat ? word : 0};
}

static inline struct census_context observed_context(struct observed *cpu)
{
    return (struct census_context){cpu->owner, census_path(cpu->observer->census, &cpu->tracker)};
}

#endif
