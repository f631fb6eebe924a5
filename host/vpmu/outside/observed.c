/* Follows one CPU: its calls, its address space and its halts, and so whether it is measured. */
#include "host/vpmu/outside/observed.h"

enum {
    /* A root may be a PAE table of 32 bytes; otherwise its low bits are flags or a PCID. */
    ROOT_FLAGS = 0xfff,
    PAE_ROOT_FLAGS = 0x1f,
    FAR_CALL_MAX = 16, /* bytes that it pushes */
};

enum opcode {
    OPCODE_FAR_CALL = 0x9a,
    OPCODE_FAR_JUMP = 0xea,
    OPCODE_FAR_INDIRECT = 0xff,
};

uint64_t observer_now(struct observer *observer)
{
    const struct observed *cpu = observer->running;
    const uint64_t ticks = vpmu_cpu_total(cpu->model, VPMU_CLOCK, VPMU_IN_ALL_MODES);

    observer->now = MAX(observer->now, cpu->turn_time + (ticks - cpu->turn_clock) * observer->tick);
    return observer->now;
}

struct sample_writer *observed_writer(struct observed *cpu, struct sample_writer *writer,
                                      uint64_t time)
{
    writer->spaces = cpu->observer->spaces;
    writer->space = cpu->owner;
    writer->outlet = (struct outlet){&cpu->buffer, time};
    writer->sample = (struct bp_sample){};
    writer->taken = cpu->taken;
    return writer;
}

static bool is_measured(const struct observed *cpu)
{
    const struct observer *observer = cpu->observer;

    return (observer->phase == OBSERVER_PROVISIONAL || observer->phase == OBSERVER_MEASURING) &&
           !observer->paused && cpu->chosen && (cpu->space || !observer->plan->programs_only) &&
           ((cpu->tracker.marks & MARK_INSIDE) || !observer->needs_inside);
}

/* A kernel may leave a process's page tables and still be in its system call, as an exit does. */
static void find_owner(struct observed *cpu)
{
    const uint64_t root = tracker_owner(&cpu->tracker);

    cpu->owner = root == PARKING_KERNEL || root == cpu->root
                     ? cpu->space
                     : guest_spaces_find(cpu->observer->spaces, root);
}

void observed_refresh(struct observed *cpu)
{
    find_owner(cpu);
    if (cpu->active != is_measured(cpu)) {
        observer_now(cpu->observer);
        (cpu->active ? meters_stop : meters_start)(cpu);
    }
    cpu->counts_exactly = cpu->active && cpu->observer->census;
}

static uint64_t root_of(struct vpmu_paging paging)
{
    return paging.cr3 & ~(uint64_t)(paging.long_mode ? ROOT_FLAGS : PAE_ROOT_FLAGS);
}

static uint64_t running_root(const struct observed *cpu)
{
    return root_of(cpu->model->machine->guest->paging());
}

/* User code runs. If that makes a new process, no CPU may keep the one that had its root. */
static void enter_space(struct observed *cpu, uint64_t root, uint64_t address,
                        const struct outside_origin *origin)
{
    struct observer *observer = cpu->observer;
    const struct outlet outlet = {&cpu->buffer, observer_now(observer)};
    const struct guest_space *before = guest_spaces_find(observer->spaces, root);
    const uint32_t pid = before ? before->pid : 0;

    cpu->space = guest_spaces_enter(observer->spaces, outlet, root, address, origin);
    cpu->tracker.space = root;
    for (uint32_t i = 0; cpu->space->pid != pid && i < observer->plan->target.cpus; i++) {
        if (observer->cpus[i].root == root &&
            !guest_space_has_sibling(cpu->space, observer->cpus[i].space))
            observer->cpus[i].space = cpu->space;
        find_owner(&observer->cpus[i]);
    }
}

void observed_expect(struct observed *cpu, const struct vpmu_block *block)
{
    cpu->untried = block;
    vpmu_cpu_slow_down(cpu->model);
}

/* That watch only makes its block retire slowly. */
static void ignore(struct vpmu_watch *, const struct vpmu_retired *)
{
}

/* A block opens slowly after each change of the mode or of the page tables. */
static void on_open(struct vpmu_listener *listener, const struct vpmu_block *block,
                    uint64_t address)
{
    struct observed *cpu = listener->owner;
    struct observer *observer = cpu->observer;
    const uint64_t root = running_root(cpu);

    if (observer->phase == OBSERVER_ENDED)
        return;
    if (block == cpu->untried || cpu->loads_stack)
        vpmu_cpu_watch(cpu->model, &cpu->trial, 0);
    if (block == cpu->untried)
        cpu->untried = nullptr;
    if (block->mode == VPMU_USER)
        enter_space(cpu, root, address, block->note);
    else if (root != cpu->root)
        cpu->space = guest_spaces_find(observer->spaces, root);
    cpu->root = cpu->tracker.space = root;
    observed_refresh(cpu);
}

static void follow_return(struct observed *cpu, struct position to)
{
    const bool inside = cpu->tracker.marks & MARK_INSIDE;

    if (tracker_return(&cpu->tracker, to) && inside && !(cpu->tracker.marks & MARK_INSIDE))
        cpu->observer->ending.unreturned--;
}

/* A far jump or call that changes stacks has switched tasks. Anything else is a return. */
static void follow_far_away(struct observed *cpu, uint8_t opcode, enum vpmu_mode from,
                            struct position to)
{
    struct tracker *tracker = &cpu->tracker;
    const bool ends_inside = tracker->marks & ~tracker->top->marks & MARK_INSIDE;
    const bool switches =
        opcode == OPCODE_FAR_CALL || opcode == OPCODE_FAR_JUMP || opcode == OPCODE_FAR_INDIRECT;

    if (switches)
        tracker_suspend(tracker, cpu->old_sp, from);
    tracker->space = running_root(cpu);
    tracker_return_far(tracker, to, from);
    if (ends_inside && !switches && !(tracker->marks & MARK_INSIDE))
        cpu->observer->ending.unreturned--;
}

/* The stack pointer tells far transfers apart: a jump leaves it, and a call lowers it a little. */
static void follow_far(struct observed *cpu, const struct vpmu_retired *retired, struct position to)
{
    const uint8_t length = retired->instruction->length;
    const struct call_link link = {retired->address + length, cpu->old_sp, cpu->last.origin, length,
                                   .mode = retired->mode};

    if (link.mode == VPMU_USER && to.mode == VPMU_KERNEL)
        tracker_enter(&cpu->tracker, link, false);
    else if (link.mode != to.mode || link.sp - to.sp > FAR_CALL_MAX)
        follow_far_away(cpu, retired->block->opcode, link.mode, to);
    else if (link.sp != to.sp)
        tracker_call(&cpu->tracker, link);
}

/* Some kernels have each task's stack at the same address, so new page tables switch stacks too. */
static void follow_new_root(struct observed *cpu)
{
    const struct vpmu_guest *guest = cpu->model->machine->guest;
    const struct call_link *top = cpu->tracker.top;
    const struct vpmu_paging paging = guest->paging();
    struct vpmu_paging old_paging = paging;
    struct vpmu_mapping before;
    struct vpmu_mapping after;

    old_paging.cr3 = cpu->root;
    if (top->kind != LINK_NONE && top->mode == VPMU_KERNEL && cpu->root != root_of(paging) &&
        vpmu_translate_by(guest, old_paging, top->sp - 1, &before) &&
        vpmu_translate_by(guest, paging, top->sp - 1, &after) && before.physical != after.physical)
        tracker_unmap_stack(&cpu->tracker,
                            cpu->loads_stack ? cpu->old_sp : cpu->observer->port->position().sp);
}

/* A hypervisor and its VMs are tasks apart. Returns whether it has gone into one, or come out. */
static bool follow_world(struct observed *cpu, uint64_t old_sp, enum vpmu_mode old_mode)
{
    const struct vpmu_paging paging = cpu->model->machine->guest->paging();

    if (paging.in_vm == cpu->in_vm)
        return false;
    cpu->in_vm = paging.in_vm;
    if (cpu->observer->tracks_calls) {
        tracker_suspend(&cpu->tracker, old_sp, old_mode);
        cpu->tracker.space = root_of(paging);
        tracker_switch(&cpu->tracker, cpu->observer->port->position());
    }
    observed_refresh(cpu);
    return true;
}

static void follow_branch(struct observed *cpu, const struct vpmu_retired *retired)
{
    const struct vpmu_instruction *instruction = retired->instruction;
    const uint64_t end = retired->address + instruction->length;
    const struct position to = cpu->observer->port->position();

    switch (instruction->flow) {
    case VPMU_FLOW_CALL:
    case VPMU_FLOW_INDIRECT_CALL:
        /* A call of the next instruction only fetches its address. */
        if (to.pc != end)
            tracker_call(&cpu->tracker, observed_call_link(retired->block, end, to.sp));
        break;
    case VPMU_FLOW_RETURN:
        follow_return(cpu, to);
        break;
    case VPMU_FLOW_FAR:
        follow_far(cpu, retired, to);
        break;
    case VPMU_FLOW_JUMP:
    case VPMU_FLOW_INDIRECT_JUMP:
        if (cpu->loads_stack)
            tracker_jump(&cpu->tracker, cpu->old_sp, to,
                         instruction->flow == VPMU_FLOW_INDIRECT_JUMP);
        break;
    default:
        break;
    }
    observed_refresh(cpu);
}

static void extend_trail(struct observer *observer, const struct vpmu_retired *retired)
{
    const uint32_t kept = retired->block ? outside_origin_kept(retired->block->note) : 0;
    const struct vpmu_instruction *instruction = retired->instruction;
    const size_t block_start = (retired->address - instruction->offset) % VPMU_PAGE_SIZE;

    if (kept)
        code_trails_tread(observer->trails, kept, block_start + instruction->offset, instruction);
}

static void on_retire(struct vpmu_listener *listener, const struct vpmu_retired *retired)
{
    struct observed *cpu = listener->owner;
    struct observer *observer = cpu->observer;

    extend_trail(observer, retired);
    cpu->last =
        (struct call_link){retired->address, .origin = cpu->model->note, .mode = retired->mode};
    cpu->halting = retired->instruction->role == VPMU_ROLE_HALT;
    if (cpu->counts_exactly)
        census_add_static(observer->census, observed_context(cpu), &cpu->last, retired->counts);
    if (observer->tracks_calls && retired->instruction->flow > VPMU_FLOW_REPEAT)
        follow_branch(cpu, retired);
    if (observer->tracks_calls && retired->instruction->role == VPMU_ROLE_NEW_PAGE_TABLES)
        follow_new_root(cpu);
    if (retired->instruction->role == VPMU_ROLE_VMRUN)
        (void)follow_world(cpu, cpu->old_sp, retired->mode);
    cpu->loads_stack &= retired->instruction->flow == VPMU_FLOW_ON;
    if (cpu->printed && retired->instruction->role == VPMU_ROLE_OUTPUT) {
        const uint64_t triggers = cpu->printed;

        cpu->printed = 0;
        observer_pull(cpu, triggers);
    }
}

void observed_follow(struct observed *cpu, const struct vpmu_block *done, uint64_t end,
                     struct position next)
{
    const uint8_t marks = cpu->tracker.marks;

    if (done->flow == VPMU_FLOW_RETURN)
        follow_return(cpu, next);
    else
        tracker_call(&cpu->tracker, observed_call_link(done, end, next.sp));
    find_owner(cpu);
    if (cpu->tracker.marks == marks)
        return;

    /* Opening the block again brings the totals up to date, and then the meters. */
    struct vpmu_block *open = (struct vpmu_block *)cpu->model->open;

    vpmu_cpu_cut(cpu->model, next.pc);
    vpmu_cpu_open(cpu->model, open, next.pc);
}

static const struct outside_origin *origin_at(const struct observed *cpu, struct position at)
{
    if (outside_page_of(at.pc) == outside_page_of(cpu->last.pc) && at.mode == cpu->last.mode)
        return cpu->last.origin;
    return code_pages_identify(cpu->observer->pages, at.pc, 1, at.mode);
}

static void follow_diversion(struct observed *cpu, struct position from, uint8_t length,
                             bool interrupt)
{
    const struct position cause = {from.pc - length, from.sp, from.mode};
    const struct call_link link = {from.pc, from.sp, origin_at(cpu, cause), length,
                                   .mode = from.mode};

    tracker_enter(&cpu->tracker, link, interrupt);
    /* With nothing pushed, the CPU has been started, or has gone into system management mode. */
    if (cpu->observer->port->position().sp == from.sp)
        tracker_leave(&cpu->tracker);
}

void observed_divert(struct observed *cpu, struct position from, uint8_t length, bool interrupt)
{
    cpu->halting = false;
    cpu->loads_stack = false;
    if (cpu->observer->phase == OBSERVER_ENDED || follow_world(cpu, from.sp, from.mode))
        return;
    /* A program may fault on its very first instruction, under a root that another has had. */
    if (from.mode == VPMU_USER && cpu->last.mode != VPMU_USER)
        enter_space(cpu, cpu->root, from.pc, origin_at(cpu, from));
    if (cpu->observer->tracks_calls)
        follow_diversion(cpu, from, length, interrupt);
    observed_refresh(cpu);
}

void observed_resume(struct observed *cpu, uint64_t time)
{
    struct observer *observer = cpu->observer;

    observer->now = MAX(observer_now(observer), time);
    observer->running = cpu;
    cpu->turn_time = time;
    cpu->turn_clock = vpmu_cpu_total(cpu->model, VPMU_CLOCK, VPMU_IN_ALL_MODES);
    meters_count_halt(cpu);
    cpu->halted = false;
    observer->deaf_looks = 0;
}

void observed_pause(struct observed *cpu, bool deaf)
{
    cpu->halted = cpu->halting;
    cpu->halting = false;
    cpu->deaf = deaf;
    cpu->halted_from = observer_now(cpu->observer);
}

static bool is_chosen(const struct bp_settings *settings, uint32_t index)
{
    static const uint8_t every_cpu[sizeof settings->cpus];

    return memcmp(settings->cpus, every_cpu, sizeof every_cpu) == 0 ||
           (settings->cpus[index / CHAR_BIT] >> index % CHAR_BIT & 1);
}

void observed_init(struct observed *cpu, struct observer *observer, struct vpmu_cpu *model,
                   uint32_t index)
{
    cpu->observer = observer;
    cpu->model = model;
    cpu->listener = (struct vpmu_listener){on_open, on_retire, cpu};
    cpu->trial = (struct vpmu_watch){VPMU_CLOCK, VPMU_IN_ALL_MODES, ignore};
    cpu->chosen = is_chosen(&observer->plan->settings, index);
    cpu->halted = true;
    cpu->deaf = true;
    tracker_init(&cpu->tracker, observer->parking, observer->port->read_stack);
    model->listener = &cpu->listener;
    meters_reset(cpu);
}
