/* The frame-pointer stack walk. It reads only what the port vouches for, so it never faults. */
#include "hal/x86/drivers.h"

#define WORD sizeof(uintptr_t)
/* A frame is the caller's frame pointer, and then the return address. */
#define FRAME_SIZE (2 * WORD)

struct walk {
    const struct bp_port *port;
    bool kernel;
    struct bp_range readable; /* what the port last vouched for */
};

static inline __attribute__((always_inline)) uintptr_t word_at(uintptr_t address)
{
    uintptr_t word;

    __builtin_memcpy(&word, (const void *)address, sizeof word); /* a wild one is not aligned */
    return word;
}

/* Whether a word can be read. Addresses only rise, so the start of the stretch is behind them. */
static inline __attribute__((always_inline)) bool reach(struct walk *walk, uintptr_t address)
{
    if (address >= walk->readable.end)
        walk->readable = walk->port->readable(address, walk->kernel);
    return address < walk->readable.end && walk->readable.end - address >= WORD;
}

/* Returns the frame pointer at which it left the stretch, or 0 at the end of the chain. */
static inline __attribute__((always_inline)) uintptr_t
follow_frames(struct bp_chain *chain, uintptr_t fp, uintptr_t last_frame)
{
    do {
        const uintptr_t caller = word_at(fp);
        const uintptr_t return_address = word_at(fp + WORD);

        /* Stacks grow down, so this ends a loop too. A new thread may have no return address. */
        if (caller <= fp) {
            if (return_address)
                bp_chain_add_return(chain, return_address);
            return 0;
        }
        if (!bp_chain_add_return(chain, return_address))
            return 0;
        fp = caller;
    } while (fp <= last_frame);
    return fp;
}

/* In a function that has made no frame, or not yet, one of these is the return address. */
static inline __attribute__((always_inline)) bool
add_top_words(struct walk *walk, struct bp_chain *chain, uintptr_t sp)
{
    if (!reach(walk, sp))
        return false;
    bp_chain_add_word(chain, BP_CONTEXT_WORD0, word_at(sp));
    if (!reach(walk, sp + WORD))
        return false;
    bp_chain_add_word(chain, BP_CONTEXT_WORD1, word_at(sp + WORD));
    return true;
}

/* With `restrict`, the chain's state stays in registers while its bytes are written. */
void bp_x86_walk(struct bp_chain *restrict chain, const struct bp_frame *frame,
                 const struct bp_port *port)
{
    struct walk walk = {port, frame->kernel, {0, 0}};
    const uintptr_t sp = frame->sp;
    uintptr_t fp = frame->fp;

    if ((sp && !add_top_words(&walk, chain, sp)) || fp < sp)
        return;

    /* A frame may lie across two stretches. */
    while (fp && reach(&walk, fp) && reach(&walk, fp + WORD))
        fp = follow_frames(chain, fp, walk.readable.end - FRAME_SIZE);
}
