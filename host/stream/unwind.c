/* Completes the frame-pointer walk from the top of the stack, and undoes skid. */
#include "host/stream/unwind.h"

#include <string.h>

enum {
    INSTRUCTION_MAX = 15, /* bytes */
    STACK_WORDS = BP_CONTEXT_WORD0 | BP_CONTEXT_WORD1,
};

static struct frame frame_at(struct resolver *resolver, uint64_t address, bool kernel,
                             bool is_return)
{
    /* After a call that never returns, the return address is already in the next function. */
    return (struct frame){address, resolver_place(resolver, address - is_return, kernel), kernel,
                          is_return};
}

/* The caller of a function that has no frame at this instruction, which the walk leaves out. */
static bool hidden_caller(struct resolver *resolver, const struct chain_context *context,
                          const struct frame *interrupted, struct frame *caller)
{
    if (!(context->flags & STACK_WORDS))
        return false;

    const enum return_hint hint = place_return_hint(interrupted->place);
    const bool second = hint == RETURN_IN_WORD1;

    if (hint == RETURN_IN_FRAME ||
        !(context->flags & (second ? BP_CONTEXT_WORD1 : BP_CONTEXT_WORD0)))
        return false;
    *caller = frame_at(resolver, context->words[second], interrupted->kernel, true);
    return caller->place->image && !(caller->place->symbol && caller->place->symbol->data);
}

static uint32_t walk(struct resolver *resolver, const struct sample_record *sample,
                     struct frame *frames, uint32_t room)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < sample->context_count && count + 2 <= room; i++) {
        const struct chain_context *context = &sample->contexts[i];
        const bool kernel = context->flags & BP_CONTEXT_KERNEL;

        for (uint32_t j = 0; j < context->return_count; j++)
            __builtin_prefetch(resolver_slot(resolver, context->returns[j] - 1, kernel));
        frames[count++] = frame_at(resolver, context->pc, kernel, false);
        count += hidden_caller(resolver, context, &frames[count - 1], &frames[count]);
        for (uint32_t j = 0; j < context->return_count && count < room; j++)
            frames[count++] = frame_at(resolver, context->returns[j], kernel, true);
    }
    return count;
}

/* The index of the innermost frame in the same function as `wanted`, or `count`. */
static uint32_t find_function(const struct frame *frames, uint32_t count,
                              const struct frame *wanted)
{
    uint32_t i = 0;

    while (i < count && (frames[i].place->symbol != wanted->place->symbol ||
                         frames[i].place->image != wanted->place->image))
        i++;
    return i;
}

static bool is_entry(const struct frame *frame)
{
    return frame->place->symbol && frame->place->address == frame->place->symbol->start;
}

/* The sampled instruction, and what IBS says that it did. */
struct origin {
    struct frame frame;
    bool taken;
    bool returned;
    bool has_target;
    struct frame target;
};

/* How many of the frames that the interrupt saw are not callers of the sampled function. */
static uint32_t count_newer(const struct origin *origin, struct frame *seen, uint32_t count)
{
    if (origin->returned) {
        const uint32_t caller =
            origin->has_target ? find_function(seen, count, &origin->target) : 0;

        if (origin->has_target && caller < count)
            seen[caller] = origin->target;
        return caller < count ? caller : 0;
    }
    /* The op was a call, perhaps of its own function: the next frame returns to just behind it. */
    if (origin->taken && count > 1 && seen[1].is_return &&
        seen[1].address - origin->frame.address - 1 < INSTRUCTION_MAX &&
        seen[1].place->symbol == origin->frame.place->symbol &&
        (!origin->has_target || is_entry(&origin->target)))
        return 2;

    const uint32_t same = find_function(seen, count, &origin->frame);

    if (same < count)
        return same + 1;

    /* The function is gone. A jump put another in its place; a return left just its caller. */
    return seen[0].kernel == origin->frame.kernel && (origin->taken || is_entry(&seen[0]));
}

static struct origin origin_of(struct resolver *resolver, const struct ibs_cpu *cpu,
                               const struct sample_record *sample)
{
    struct origin origin = {
        .frame = frame_at(resolver, sample->pc, sample->kernel, false),
        .taken = ibs_value(cpu, sample, IBS_OP_TAKEN),
        .returned = ibs_value(cpu, sample, IBS_OP_RETURN),
    };
    uint64_t target;

    origin.has_target = origin.taken && ibs_get(cpu, sample, IBS_OP_TARGET, &target);
    if (origin.has_target)
        origin.target = frame_at(resolver, target, sample->kernel, origin.returned);
    return origin;
}

/* The sample is exact, but its chain is from a little later: after a call, a return or a trap. */
static uint32_t reconcile(const struct origin *origin, struct frame *frames, uint32_t count)
{
    uint32_t newer = 0;

    while (!origin->frame.kernel && newer < count && frames[newer].kernel)
        newer++;
    if (newer < count)
        newer += count_newer(origin, frames + newer, count - newer);
    memmove(frames + 1, frames + newer, (count - newer) * sizeof *frames);
    frames[0] = origin->frame;
    return count - newer + 1;
}

uint32_t unwind(struct resolver *resolver, const struct ibs_cpu *cpu,
                const struct sample_record *sample, struct frame *frames)
{
    const uint32_t count = walk(resolver, sample, frames, FRAMES_MAX - 1);

    if (count != 0 && frames[0].address == sample->pc && frames[0].kernel == sample->kernel)
        return count;

    const struct origin origin = origin_of(resolver, cpu, sample);

    return reconcile(&origin, frames, count);
}

void unwind_images(struct resolver *resolver, const struct sample_record *sample)
{
    for (uint32_t i = 0; i < sample->context_count; i++) {
        const struct chain_context *context = &sample->contexts[i];
        const bool kernel = context->flags & BP_CONTEXT_KERNEL;

        if (context->flags & STACK_WORDS) {
            const struct frame interrupted = frame_at(resolver, context->pc, kernel, false);

            (void)hidden_caller(resolver, context, &interrupted, &(struct frame){});
        }
        (void)resolver_image(resolver, context->pc, kernel);
        for (uint32_t j = 0; j < context->return_count; j++)
            (void)resolver_image(resolver, context->returns[j] - 1, kernel);
    }
}
