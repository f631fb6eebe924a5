/* Puts links into the encoder's terms. */
#include "host/vpmu/outside/writer.h"

void sample_writer_begin(struct sample_writer *writer, const struct call_link *leaf, bool chain)
{
    struct bp_sample *sample = &writer->sample;

    sample->time = writer->outlet.time;
    sample->pc = leaf->pc;
    sample->kernel = leaf->mode == VPMU_KERNEL;
    sample->task = guest_spaces_name(writer->spaces, writer->outlet, writer->space);
    guest_spaces_map_leaf(writer->spaces, writer->outlet, writer->space, leaf);
    if (!chain)
        return;
    sample->parts |= BP_MASK_CHAIN;
    sample->chain = &writer->chain;
    bp_chain_reset(&writer->chain, writer->chain_bytes, bp_buffer_chain_size(writer->outlet.buffer),
                   leaf->pc);
    (void)bp_chain_enter(&writer->chain, leaf->pc, sample->kernel);
}

/* A system call is shown itself, as one that never returns may end its function. */
static bool add_entry(struct bp_chain *chain, const struct call_link *link)
{
    if (!bp_chain_enter(chain, link->pc - link->reach, link->mode == VPMU_KERNEL))
        return false;
    if (link->interrupt)
        *chain->context |= BP_CONTEXT_BYSTANDER;
    return true;
}

bool sample_writer_add(struct sample_writer *writer, const struct call_link *link)
{
    if (!guest_spaces_map_caller(writer->spaces, writer->outlet, writer->space, link))
        return false;
    if (link->kind == LINK_ENTRY)
        return add_entry(&writer->chain, link);
    return bp_chain_add_return(&writer->chain, link->pc);
}

void sample_writer_finish(struct sample_writer *writer)
{
    writer->taken[writer->sample.event]++;
    (void)bp_buffer_sample(writer->outlet.buffer, &writer->sample);
}
