/* The frame-pointer stack walk. It reads only what the port vouches for, so it never faults. */
#include "hal/x86/drivers.h"

#define WORD sizeof(uintptr_t)
/* A frame is the caller's frame pointer, and then the return address. */
#define FRAME_SIZE (2 * WORD)

static inline __attribute__((always_inline)) uintptr_t word_at(uintptr_t address)
{
    uintptr_t word;

    __builtin_memcpy(&word, (const void *)address, sizeof word); /* a wild one is not aligned */
    return word;
}

/* Where the last frame can lie, in the readable stretch that has one at `address`; or 0. */
static inline uintptr_t last_frame_from(const struct bp_port *port, uintptr_t address, bool kernel)
{
    uintptr_t end = port->readable(address, kernel).end;

    /* A frame may lie across two stretches. */
    if (__builtin_expect(end - address < FRAME_SIZE, 0))
        end = port->readable(end, kernel).end;
    return end > address && end - address >= FRAME_SIZE ? end - FRAME_SIZE : 0;
}

/* The caller's frame, or 0. Stacks grow down, so it lies higher; that ends a loop too. */
static inline uintptr_t caller_of(uintptr_t fp)
{
    const uintptr_t caller = word_at(fp);

    return caller > fp ? caller : 0;
}

static BP_OFF_HOT_PATH void follow_frames(struct bp_chain *chain, uintptr_t fp, uintptr_t last,
                                          bool kernel, const struct bp_port *port)
{
    for (; fp; fp = caller_of(fp)) {
        if (fp > last)
            last = last_frame_from(port, fp, kernel);
        /* A new thread may have no return address. */
        if (!last || !word_at(fp + WORD) || !bp_chain_add_return(chain, word_at(fp + WORD)))
            return;
    }
}

/*
 * The same, for as long as each frame is the usual kind: near the code of the one before, and no
 * higher than `last`. Returns the first that it did not add, or 0.
 */
static inline uintptr_t follow_usual_frames(struct bp_chain *chain, uintptr_t fp, uintptr_t last)
{
    struct bp_chain in_registers = *chain;
    /* Each frame lies higher than the one before, so to bound addresses is to bound entries. */
    const uintptr_t full = fp + (uintptr_t)((chain->limit - chain->next) >> 2) - 1;

    for (last = full < last ? full : last; fp <= last;) {
        const uintptr_t caller = caller_of(fp);

        if (!caller) {
            if (word_at(fp + WORD))
                bp_chain_put_address(&in_registers, word_at(fp + WORD));
            chain->next = in_registers.next;
            chain->window = in_registers.window;
            return 0;
        }

        const uint64_t offset = word_at(fp + WORD) - in_registers.window;

        if (offset >= BP_ENTRY_NEXT_CONTEXT)
            break;
        bp_chain_put_entry(&in_registers, (uint32_t)offset);
        fp = caller;
    }
    chain->next = in_registers.next;
    return fp;
}

void bp_hal_walk(struct bp_chain *chain, const struct bp_frame *frame, const struct bp_port *port)
{
    uintptr_t last = 0;

    /* In a function that has made no frame, or not yet, one of these is the return address. */
    if (frame->sp) {
        last = last_frame_from(port, frame->sp, frame->kernel);
        if (!last)
            return;
        bp_chain_add_word(chain, BP_CONTEXT_WORD0, word_at(frame->sp));
        bp_chain_add_word(chain, BP_CONTEXT_WORD1, word_at(frame->sp + WORD));
    }

    uintptr_t fp = frame->fp < frame->sp ? 0 : frame->fp;

    if (BP_FOR_SPEED && fp)
        fp = follow_usual_frames(chain, fp, last);
    if (fp)
        follow_frames(chain, fp, last, frame->kernel, port);
}
