/* Writes one sample: the records that name it, and then itself with its chain. */
#ifndef HOST_VPMU_OUTSIDE_WRITER_H
#define HOST_VPMU_OUTSIDE_WRITER_H

#include "host/vpmu/outside/spaces.h"

struct sample_writer {
    struct guest_spaces *spaces;
    struct guest_space *space; /* may be nullptr */
    struct outlet outlet;
    struct bp_sample sample; /* the caller sets its event, its period and any parts but the chain */
    uint64_t *taken;         /* of each event: counts the samples */

    /* Private. */
    struct bp_chain chain;
    uint8_t chain_bytes[BP_CHAIN_MAX];
};

/* `leaf` is the sampled instruction. */
void sample_writer_begin(struct sample_writer *writer, const struct call_link *leaf, bool chain);

/* Adds the next link outwards. Fails once the chain is full, or has come to code that is gone. */
bool sample_writer_add(struct sample_writer *writer, const struct call_link *link);

/* May be called again, for another event at the same place. */
void sample_writer_finish(struct sample_writer *writer);

#endif
