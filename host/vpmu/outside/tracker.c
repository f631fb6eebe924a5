/* What the tracker does when calls and returns do not pair up. */
#include "host/vpmu/outside/tracker.h"

/* Distances on a stack, in bytes. */
enum {
    /* RET n drops arguments too, and 16-bit code may push a wider address than is assumed. */
    RETURN_SLACK = 256,
    /* How far one function moves the stack pointer between two of its calls. */
    SAME_FUNCTION = 512,
    /* Two stacks are no closer. */
    SAME_STACK = 2048,
    LINKS_CHECKED = 6,
};

/* Takes over a reference. */
static void set_base(struct tracker *tracker, struct parked_link *base)
{
    tracker->base = base;
    tracker->top = tracker->links;
    tracker->links[0] = base ? base->link : (struct call_link){.sp = UINT64_MAX};
}

void tracker_init(struct tracker *tracker, struct parking *parking, read_stack_fn *read_stack)
{
    *tracker = (struct tracker){.parking = parking, .read_stack = read_stack};
    set_base(tracker, nullptr);
}

void tracker_destroy(struct tracker *tracker)
{
    parked_link_unref(tracker->base);
}

static uint64_t space_of(const struct tracker *tracker, enum vpmu_mode mode)
{
    return mode == VPMU_USER ? tracker->space : PARKING_KERNEL;
}

static void park(struct tracker *tracker)
{
    struct parked_link *base = tracker->base;

    for (const struct call_link *link = tracker->links + 1; link <= tracker->top; link++)
        base = parking_add(tracker->parking, link, base, space_of(tracker, link->mode));
    set_base(tracker, base);
}

/* Goes on as the function that waits at `parked`, or as an unknown one. */
static void resume(struct tracker *tracker, const struct parked_link *parked)
{
    struct parked_link *left = tracker->base;

    tracker->marks = parked ? parked->link.marks : 0;
    set_base(tracker, parked ? parked_link_ref(parked->outer) : nullptr);
    parked_link_unref(left);
}

static void pop(struct tracker *tracker)
{
    if (tracker->top == tracker->links)
        resume(tracker, tracker->base);
    else
        tracker->marks = (tracker->top--)->marks;
}

void tracker_leave(struct tracker *tracker)
{
    park(tracker);
    resume(tracker, nullptr);
}

static struct parked_link *park_jump(struct tracker *tracker, uint64_t sp, enum vpmu_mode mode)
{
    const struct call_link link = {.sp = sp, .kind = LINK_JUMP, mode, tracker->marks};

    park(tracker);
    return parking_add(tracker->parking, &link, parked_link_ref(tracker->base),
                       space_of(tracker, mode));
}

void tracker_suspend(struct tracker *tracker, uint64_t sp, enum vpmu_mode mode)
{
    parked_link_unref(park_jump(tracker, sp, mode));
}

/* The task goes on by a jump to where it is, or by a return from there. */
void tracker_unmap_stack(struct tracker *tracker, uint64_t sp)
{
    struct parked_link *jump = park_jump(tracker, sp, VPMU_KERNEL);

    parking_list(tracker->parking, jump, PARKING_KERNEL_UNDER(tracker->space));
    if (tracker->base)
        parking_list(tracker->parking, tracker->base, PARKING_KERNEL_UNDER(tracker->space));
    parked_link_unref(jump);
    resume(tracker, nullptr);
}

static const struct parked_link *find(const struct tracker *tracker, enum link_kind kind,
                                      struct position at)
{
    const struct parked_link *own = at.mode == VPMU_KERNEL
                                        ? parking_find(tracker->parking, kind, at.pc, at.sp,
                                                       PARKING_KERNEL_UNDER(tracker->space))
                                        : nullptr;

    return own ? own
               : parking_find(tracker->parking, kind, at.pc, at.sp, space_of(tracker, at.mode));
}

void tracker_switch(struct tracker *tracker, struct position to)
{
    resume(tracker, find(tracker, LINK_JUMP, to));
}

/* Drops the calls that `sp` has risen past. Fails, and drops none, if it is on another stack. */
static bool unwind(struct tracker *tracker, uint64_t sp)
{
    const struct parked_link *outermost = nullptr;

    park(tracker);
    for (const struct parked_link *parked = tracker->base;
         parked && parked->link.kind == LINK_CALL && parked->link.sp <= sp; parked = parked->outer)
        outermost = parked;
    if (!outermost || sp - outermost->link.sp > SAME_FUNCTION)
        return false;
    resume(tracker, outermost);
    return true;
}

static void push(struct tracker *tracker, struct call_link link, enum link_kind kind)
{
    if (tracker->top == &tracker->links[TRACKER_LINKS - 1])
        park(tracker);
    link.kind = kind;
    link.marks = tracker->marks;
    *++tracker->top = link;
}

/* A call on another stack keeps its callers, as a handler on an interrupt stack has them. */
void tracker_call(struct tracker *tracker, struct call_link link)
{
    if (tracker->top->kind == LINK_CALL && link.sp >= tracker->top->sp)
        (void)unwind(tracker, link.sp);
    push(tracker, link, LINK_CALL);
}

void tracker_enter(struct tracker *tracker, struct call_link link, bool interrupt)
{
    link.interrupt = interrupt;
    push(tracker, link, LINK_ENTRY);
    if (interrupt)
        tracker->marks = 0;
    /* Its space is known only now, and a child may go on from here while the parent does too. */
    if (link.mode == VPMU_USER)
        park(tracker);
}

static bool is_near(uint64_t a, uint64_t b, uint64_t distance)
{
    return a - b + distance <= 2 * distance;
}

/* Whether `sp` is within the frame of the running function. */
static bool is_in_frame(const struct tracker *tracker, uint64_t sp, uint64_t distance)
{
    return tracker->top->kind == LINK_CALL && tracker->top->sp - sp - 1 < distance;
}

static bool return_to_top(struct tracker *tracker, struct position to)
{
    const struct call_link *top = tracker->top;

    if (top->kind != LINK_CALL || top->mode != to.mode)
        return false;
    /* With another pc, the call and the return made a jump, as a retpoline's do. */
    if (top->sp != to.sp && !(top->pc == to.pc && is_near(top->sp, to.sp, RETURN_SLACK)))
        return false;
    pop(tracker);
    return true;
}

/* Whether the stack, `shift` bytes further on, has the return addresses of the next few callers. */
static bool is_intact(const struct tracker *tracker, const struct parked_link *inner,
                      uint64_t shift)
{
    const struct parked_link *parked = inner->outer;

    for (unsigned i = 0; i < LINKS_CHECKED && parked && parked->link.word; i++) {
        const struct call_link *link = &parked->link;
        uint64_t held = 0;

        if (tracker->read_stack(link->sp + shift - link->word, &held, link->word) &&
            held != link->pc)
            return false;
        parked = parked->outer;
    }
    return true;
}

/* Whether the task has copied its stack to another place, and returns from its latest call there.
 */
static bool has_moved_stack(const struct tracker *tracker, struct position to)
{
    const struct call_link *top = tracker->top;

    return top->kind == LINK_CALL && top->word && top->pc == to.pc &&
           is_intact(tracker, tracker->base, to.sp - top->sp);
}

/* Returns whether it is still the same task's latest call that has ended. */
static bool return_elsewhere(struct tracker *tracker, struct position to)
{
    park(tracker);

    const struct parked_link *parked = find(tracker, LINK_CALL, to);
    const bool in_stub =
        tracker->top->kind == LINK_ENTRY && is_near(tracker->top->sp, to.sp, SAME_FUNCTION);

    if (!parked && has_moved_stack(tracker, to)) {
        pop(tracker);
        return true;
    }
    /* A return to an address that was just pushed is a jump. */
    if (parked)
        resume(tracker, parked);
    else if (!in_stub && !is_in_frame(tracker, to.sp, SAME_FUNCTION) && !unwind(tracker, to.sp))
        tracker_switch(tracker, to);
    return false;
}

bool tracker_return(struct tracker *tracker, struct position to)
{
    return return_to_top(tracker, to) || return_elsewhere(tracker, to);
}

static const struct parked_link *find_entry(struct tracker *tracker, struct position to)
{
    const struct parked_link *own = find(tracker, LINK_ENTRY, to);

    if (own && own->link.mode != to.mode)
        own = nullptr;
    if (own && is_intact(tracker, own, 0))
        return own;

    const struct parked_link *parent;

    for (unsigned n = 0; (parent = parking_find_parent(tracker->parking, to.pc, to.sp, n)); n++) {
        if (is_intact(tracker, parent, 0))
            return parent;
    }
    return own && own->link.pc == to.pc ? own : nullptr;
}

void tracker_return_far(struct tracker *tracker, struct position to, enum vpmu_mode from)
{
    const struct call_link *top = tracker->top;

    /* Two processes of one program may wait at the very same place. */
    if (top->kind == LINK_ENTRY && to.mode == VPMU_KERNEL && top->sp == to.sp) {
        pop(tracker);
        return;
    }
    if (return_to_top(tracker, to))
        return;
    park(tracker);

    const struct parked_link *entry = find_entry(tracker, to);

    if (entry)
        resume(tracker, entry);
    else if (to.mode != from)
        tracker_switch(tracker, to);
    else
        (void)return_elsewhere(tracker, to);
}

/* An entry stub loads its stack too, and a function with a variable-length array restores it. */
void tracker_jump(struct tracker *tracker, uint64_t old_sp, struct position to, bool indirect)
{
    if (tracker->top->kind == LINK_ENTRY ||
        is_in_frame(tracker, to.sp, indirect ? SAME_STACK : tracker->top->sp) ||
        unwind(tracker, to.sp))
        return;
    /* A function with no callers may only be setting up its stack. */
    if (tracker->top->kind == LINK_NONE && !find(tracker, LINK_JUMP, to))
        return;
    tracker_suspend(tracker, old_sp, to.mode);
    tracker_switch(tracker, to);
}

struct tracker_walk tracker_walk(struct tracker *tracker)
{
    return (struct tracker_walk){tracker->top, tracker->links, tracker->base};
}

struct call_link *tracker_next(struct tracker_walk *walk)
{
    struct parked_link *parked = walk->parked;

    if (walk->next != walk->first)
        return walk->next--;
    if (!parked)
        return nullptr;
    walk->parked = parked->outer;
    return &parked->link;
}
