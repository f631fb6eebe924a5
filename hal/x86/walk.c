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

/* The last address from which a frame can be read, in the stretch that has one at `address`; or 0.
 */
static inline uintptr_t last_frame_from(const struct bp_port *port, uintptr_t address, bool kernel)
{
    uintptr_t end = port->readable(address, kernel).end;

    /* A frame may lie across two stretches. */
    if (__builtin_expect(end - address < FRAME_SIZE, 0))
        end = port->readable(end, kernel).end;
    return end > address && end - address >= FRAME_SIZE ? end - FRAME_SIZE : 0;
}

/*
 * Adds frames for as long as each is the usual kind: near the code of the one before, and leading
 * to another in the same stretch. Returns the first that it did not add.
 */
static inline uintptr_t follow_usual_frames(struct bp_chain *chain, uintptr_t fp, uintptr_t last)
{
    struct bp_chain in_registers = *chain;

    for (uintptr_t caller = word_at(fp); caller > fp && caller <= last; caller = word_at(fp)) {
        const uint64_t offset = word_at(fp + WORD) - in_registers.window;

        if (offset >= BP_ENTRY_NEXT_CONTEXT || in_registers.next >= in_registers.limit)
            break;
        bp_chain_put_entry(&in_registers, (uint32_t)offset);
        fp = caller;
    }
    chain->next = in_registers.next;
    return fp;
}

void bp_x86_walk(struct bp_chain *chain, const struct bp_frame *frame, const struct bp_port *port)
{
    /* Stacks grow down, so addresses only rise from here. That ends a loop too. */
    uintptr_t below = frame->sp;
    uintptr_t last = 0;

    /* In a function that has made no frame, or not yet, one of these is the return address. */
    if (below) {
        last = last_frame_from(port, below, frame->kernel);
        if (!last)
            return;
        bp_chain_add_word(chain, BP_CONTEXT_WORD0, word_at(below));
        bp_chain_add_word(chain, BP_CONTEXT_WORD1, word_at(below + WORD));
        below--;
    }
    for (uintptr_t fp = frame->fp; fp > below; fp = word_at(fp)) {
        if (fp > last)
            last = last_frame_from(port, fp, frame->kernel);
        if (!last)
            return;
        if (BP_X86_FOR_SPEED)
            fp = follow_usual_frames(chain, fp, last);

        /* A new thread may have no return address. */
        if (!word_at(fp + WORD) || !bp_chain_add_return(chain, word_at(fp + WORD)))
            return;
        below = fp;
    }
}
