/* The writer's side of a ring: opens and seals its blocks, and keeps its reserve. */
#include "kernel/counter/ring.h"

#include "kernel/counter/freestanding.h"

enum {
    MODE_UNSTATED = 2, /* equal to neither value of a bool */
};

static uint32_t reserve_of(const struct bp_buffer *buffer)
{
    return buffer->geometry.block_count / 4;
}

/* How many blocks could be opened after this one. */
static uint32_t free_blocks(const struct bp_buffer *buffer)
{
    const uint32_t most = buffer->geometry.block_count - 1;

    if (buffer->overwrite)
        return most;

    /* The reader is done with a block before it moves the tail, which the host may also garble. */
    const uint32_t waiting = buffer->block->sequence - BP_OBSERVE(buffer->ring->tail);

    return waiting < most ? most - waiting : 0;
}

static void open_block(struct bp_buffer *buffer, const struct bp_block *header)
{
    uint8_t *start = (uint8_t *)buffer->ring + bp_block_offset(&buffer->geometry, header->sequence);

    buffer->block = (struct bp_block *)start;
    *buffer->block = *header;
    buffer->next = start + sizeof *header;
    buffer->end = start + buffer->geometry.block_size;
    buffer->usual_end = start;
    buffer->time = header->time;
    buffer->pc = 0;
    buffer->other_pc = 0;
    buffer->task = (struct bp_task_id){0, 0};
    buffer->mode = MODE_UNSTATED;
    memset(buffer->periods, 0, sizeof buffer->periods);

    /* One store seals the last block and offers this one, so a crash finds a header at the head. */
    BP_PUBLISH(buffer->ring->head, header->sequence);
}

static void seal_block(struct bp_buffer *buffer, uint64_t time)
{
    struct bp_block header = *buffer->block;

    buffer->block->end_time = time;
    header.sequence++;
    header.length = 0;
    header.time = time;
    open_block(buffer, &header);
    if (buffer->sealed)
        buffer->sealed();
}

__attribute__((noinline)) bool bp_ring_make_room(struct bp_buffer *buffer, size_t size,
                                                 enum bp_rank rank, uint64_t time)
{
    const bool fits = size <= (size_t)(buffer->end - buffer->next);
    const uint32_t available = free_blocks(buffer);
    const uint32_t spare = rank == BP_RANK_ORDINARY ? reserve_of(buffer) : 0;

    if (available < spare + !fits || size > buffer->geometry.block_size - sizeof(struct bp_block))
        return false;
    if (!fits)
        seal_block(buffer, time);
    if (BP_FOR_SPEED && available >= reserve_of(buffer) + !fits)
        buffer->usual_end = buffer->end - BP_USUAL_SAMPLE_MAX;
    return true;
}

void bp_buffer_flush(struct bp_buffer *buffer, uint64_t time)
{
    if (free_blocks(buffer) > reserve_of(buffer))
        seal_block(buffer, time);
}

bool bp_buffer_has_room(const struct bp_buffer *buffer)
{
    return free_blocks(buffer) > reserve_of(buffer) / 2;
}

void bp_buffer_reset(struct bp_buffer *buffer, struct bp_control *control, uint32_t cpu,
                     uint64_t time, void (*sealed)(void))
{
    const struct bp_block first = {.cpu = (uint16_t)cpu, .time = time};

    buffer->ring = bp_ring_of(control, cpu);
    buffer->geometry = control->geometry;
    buffer->overwrite = (control->settings.flags & BP_OVERWRITE) != 0;
    buffer->sealed = sealed;
    BP_PUBLISH(buffer->ring->tail, 0);
    open_block(buffer, &first);
}
