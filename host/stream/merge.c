/* A queue of blocks for each CPU, and a heap of the CPUs by the time of their next record. */
#include "host/stream/merge.h"

#include "host/stream/block.h"

enum {
    WAITING_MAX = 32 << 20, /* bytes of blocks */
    BLOCK_OVERHEAD = 64,
};

struct waiting_block {
    struct loss_record before; /* a gap in the sequence */
    struct loss_record after;
    size_t size;
    uint8_t bytes[];
};

struct lane {
    uint32_t cpu;
    struct bp_block last; /* the header of the latest block */
    uint32_t next_sequence;
    uint64_t complete_until; /* in ticks */
    GQueue blocks;
    struct waiting_block *current; /* the one being decoded */
    bool ready;                    /* `next` is set, and the lane is in the heap */
    struct record next;
    struct block_decoder decoder;
};

struct merge {
    struct stream *stream;
    const struct run *run;
    struct totals *totals;
    uint32_t lane_count;
    struct lane *lanes;
    uint32_t heap_size;
    struct lane *heap[BP_MAX_CPUS];
    size_t waiting;
    uint64_t time; /* of the latest record passed on, in ticks */
};

struct merge *merge_new(struct stream *stream)
{
    struct merge *merge = g_new0(struct merge, 1);

    merge->stream = stream;
    merge->run = stream_run(stream);
    merge->totals = stream_totals(stream);
    merge->lane_count = MIN(merge->run->machine.cpus, BP_MAX_CPUS);
    merge->lanes = g_new0(struct lane, merge->lane_count);
    for (uint32_t cpu = 0; cpu < merge->lane_count; cpu++)
        merge->lanes[cpu].cpu = cpu;
    return merge;
}

void merge_free(struct merge *merge)
{
    if (!merge)
        return;
    for (uint32_t cpu = 0; cpu < merge->lane_count; cpu++) {
        g_queue_clear_full(&merge->lanes[cpu].blocks, g_free);
        g_free(merge->lanes[cpu].current);
    }
    g_free(merge->lanes);
    g_free(merge);
}

static bool is_loss(const struct loss_record *loss)
{
    return (loss->samples | loss->task_records | loss->other_records | loss->blocks) != 0;
}

/* Makes a loss the lane's next record, once. */
static bool take_loss(const struct merge *merge, struct lane *lane, struct loss_record *loss)
{
    if (!is_loss(loss))
        return false;
    lane->next = (struct record){
        .kind = RECORD_LOSS,
        .cpu = lane->cpu,
        .time = run_nanoseconds(merge->run, lane->decoder.time),
        .task = lane->decoder.task,
        .loss = *loss,
    };
    *loss = (struct loss_record){};
    return true;
}

static bool advance(struct merge *merge, struct lane *lane)
{
    for (;;) {
        if (!lane->current) {
            lane->current = g_queue_pop_head(&lane->blocks);
            if (!lane->current)
                return false;
            block_decoder_start(&lane->decoder, merge->run, lane->current->bytes);
            if (take_loss(merge, lane, &lane->current->before))
                return true;
        }
        if (block_decode(&lane->decoder, &lane->next) ||
            take_loss(merge, lane, &lane->current->after))
            return true;
        merge->totals->unknown_parts += lane->decoder.unknown_parts;
        merge->totals->bad_records += lane->decoder.broken;
        merge->waiting -= lane->current->size + BLOCK_OVERHEAD;
        g_clear_pointer(&lane->current, g_free);
    }
}

/* At one time, what names a task goes before a sample that may need it. */
static bool is_earlier(const struct lane *a, const struct lane *b)
{
    if (a->decoder.time != b->decoder.time)
        return a->decoder.time < b->decoder.time;
    if ((a->next.kind == RECORD_SAMPLE) != (b->next.kind == RECORD_SAMPLE))
        return b->next.kind == RECORD_SAMPLE;
    return a->cpu < b->cpu;
}

static void heap_insert(struct merge *merge, struct lane *lane)
{
    uint32_t at = merge->heap_size++;

    for (; at > 0 && is_earlier(lane, merge->heap[(at - 1) / 2]); at = (at - 1) / 2)
        merge->heap[at] = merge->heap[(at - 1) / 2];
    merge->heap[at] = lane;
}

static void heap_replace_top(struct merge *merge, struct lane *lane)
{
    uint32_t at = 0;

    for (uint32_t child = 1; child < merge->heap_size; at = child, child = 2 * at + 1) {
        if (child + 1 < merge->heap_size && is_earlier(merge->heap[child + 1], merge->heap[child]))
            child++;
        if (!is_earlier(merge->heap[child], lane))
            break;
        merge->heap[at] = merge->heap[child];
    }
    merge->heap[at] = lane;
}

/* Passes on the records up to `watermark`, and more while too much is waiting. */
static void release(struct merge *merge, uint64_t watermark)
{
    while (merge->heap_size != 0) {
        struct lane *lane = merge->heap[0];

        if (lane->decoder.time > watermark && merge->waiting <= WAITING_MAX)
            return;
        merge->totals->late_records += lane->decoder.time < merge->time;
        merge->time = MAX(merge->time, lane->decoder.time);
        stream_push(merge->stream, &lane->next);
        lane->ready = advance(merge, lane);
        heap_replace_top(merge, lane->ready ? lane : merge->heap[--merge->heap_size]);
    }
}

static void enqueue(struct merge *merge, struct lane *lane, const struct bp_block *header,
                    const void *bytes)
{
    const size_t size = sizeof *header + header->length;
    struct waiting_block *block = g_malloc(sizeof *block + size);

    block->before = (struct loss_record){.blocks = header->sequence - lane->next_sequence};
    block->after = (struct loss_record){
        .samples = header->lost_samples - lane->last.lost_samples,
        .task_records = header->lost_task_records - lane->last.lost_task_records,
        .other_records = header->lost_other_records - lane->last.lost_other_records,
    };
    block->size = size;
    /* The header that was checked, as a target may still be writing the original. */
    memcpy(block->bytes, header, sizeof *header);
    memcpy(block->bytes + sizeof *header, (const uint8_t *)bytes + sizeof *header, header->length);
    g_queue_push_tail(&lane->blocks, block);
    merge->waiting += size + BLOCK_OVERHEAD;
    lane->last = *header;
    lane->next_sequence = header->sequence + 1;
    lane->complete_until = MAX(lane->complete_until, header->end_time);
}

void merge_add_block(struct merge *merge, const void *block, size_t size)
{
    struct bp_block header;
    uint64_t complete_until = UINT64_MAX;

    if (!block_read_header(merge->run, block, size, &header) ||
        (int32_t)(header.sequence - merge->lanes[header.cpu].next_sequence) < 0) {
        merge->totals->bad_records++;
        return;
    }

    struct lane *lane = &merge->lanes[header.cpu];

    enqueue(merge, lane, &header, block);
    if (!lane->ready && advance(merge, lane)) {
        lane->ready = true;
        heap_insert(merge, lane);
    }
    for (uint32_t cpu = 0; cpu < merge->lane_count; cpu++)
        complete_until = MIN(complete_until, merge->lanes[cpu].complete_until);
    /* A later block may still hold a record of that very time. */
    release(merge, MAX(complete_until, 1) - 1);
}

void merge_flush(struct merge *merge)
{
    release(merge, UINT64_MAX);
}
