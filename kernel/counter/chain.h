/*
 * Encodes a call chain while it is walked. It is inline because each frame counts; a walker that
 * works on a local copy of the struct keeps it in registers.
 */
#ifndef BP_CHAIN_H
#define BP_CHAIN_H

#include <stdbool.h>
#include <stdint.h>

#include "kernel/counter/format.h"

struct bp_chain {
    uint8_t *start;
    uint8_t *next;
    uint8_t *limit;   /* no frame is added past this */
    uint8_t *context; /* the flags of the context being written */
    uint64_t window;  /* the high bits that entries leave out */
    uint64_t pc;      /* where that context was interrupted */
};

enum {
    BP_FAR_ENTRY_SIZE = BP_ENTRY_SIZE + sizeof(uint64_t),
    /* Past the limit there is room for the last frame, and the start of one more context. */
    BP_CHAIN_SLACK = 5 * BP_FAR_ENTRY_SIZE,
};

/* Starts the chain of a sample at `pc`, in the bytes that the last one had. */
static inline void bp_chain_restart(struct bp_chain *chain, uint64_t pc)
{
    chain->next = chain->start;
    chain->context = chain->start;
    chain->window = pc & ~(uint64_t)BP_ENTRY_MASK;
    chain->pc = pc;
}

/* Gives it `size` bytes, for bp_chain_restart(). */
static inline void bp_chain_init(struct bp_chain *chain, uint8_t *bytes, unsigned size)
{
    chain->start = bytes;
    chain->limit = bytes + size - BP_CHAIN_SLACK;
}

/* Both at once. */
static inline void bp_chain_reset(struct bp_chain *chain, uint8_t *bytes, unsigned size,
                                  uint64_t pc)
{
    bp_chain_init(chain, bytes, size);
    bp_chain_restart(chain, pc);
}

static inline void bp_chain_put_entry(struct bp_chain *chain, uint32_t entry)
{
    __builtin_memcpy(chain->next, &entry, sizeof entry); /* the next entry overwrites byte 4 */
    chain->next += BP_ENTRY_SIZE;
}

static inline void bp_chain_put_address(struct bp_chain *chain, uint64_t address)
{
    const uint64_t offset = address - chain->window;

    if (__builtin_expect(offset < BP_ENTRY_NEXT_CONTEXT, 1)) {
        bp_chain_put_entry(chain, (uint32_t)offset);
        return;
    }
    bp_chain_put_entry(chain, BP_ENTRY_FAR);
    __builtin_memcpy(chain->next, &address, sizeof address);
    chain->next += sizeof address;
    chain->window = address & ~(uint64_t)BP_ENTRY_MASK;
}

/* Whether more can be added. If not, the chain is marked as cut. */
static inline bool bp_chain_has_room(struct bp_chain *chain)
{
    if (__builtin_expect(chain->next < chain->limit, 1))
        return true;
    *chain->context |= BP_CONTEXT_CUT;
    return false;
}

/* Starts the next context outwards, which was interrupted at `pc`. Fails if the chain is full. */
static inline bool bp_chain_enter(struct bp_chain *chain, uint64_t pc, bool kernel)
{
    const bool first = chain->next == chain->start;

    if (!first) {
        if (!bp_chain_has_room(chain))
            return false;
        bp_chain_put_entry(chain, BP_ENTRY_NEXT_CONTEXT);
    }

    const bool elsewhere = !first || pc != chain->pc;

    chain->context = chain->next++;
    *chain->context = (kernel ? BP_CONTEXT_KERNEL : 0) | (elsewhere ? BP_CONTEXT_PC : 0);
    if (elsewhere) {
        bp_chain_put_address(chain, pc);
        chain->pc = pc;
    }
    return true;
}

/*
 * Offers one of the two top stack words, in order and before any return address. It is kept only
 * if it lies within the 2 GiB that a direct call to the context's pc can span.
 */
static inline void bp_chain_add_word(struct bp_chain *chain, enum bp_context_flag which,
                                     uint64_t word)
{
    const int64_t distance = (int64_t)(word - chain->pc);

    if (distance != (int32_t)distance)
        return;
    *chain->context |= (uint8_t)which;
    bp_chain_put_address(chain, word);
}

/* Adds the next return address outwards. Fails if the chain is full. */
static inline bool bp_chain_add_return(struct bp_chain *chain, uint64_t address)
{
    if (!bp_chain_has_room(chain))
        return false;
    bp_chain_put_address(chain, address);
    return true;
}

#endif
