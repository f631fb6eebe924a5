/* Encodes samples and records. */
#include "kernel/counter/buffer.h"

#include "kernel/counter/freestanding.h"
#include "kernel/counter/ring.h"

enum {
    VARINT_MORE = 0x80,
    VARINT_BITS = 7,
    /* The code, the mask, the length and a task. */
    ESCAPE_MAX = 1 + 3 + 2 + 2 * 5,
    PLAIN_SAMPLE_MAX = 1 + 2 * BP_VARINT_MAX,
    COPY_PIECE = 40,
    SHORT_CHAIN_MAX = 2 * COPY_PIECE,
};

_Static_assert(4 + SHORT_CHAIN_MAX + PLAIN_SAMPLE_MAX <= BP_USUAL_SAMPLE_MAX,
               "a short chain's escape and its sample need no test for room");

/* The reader may be copying the open block, so even a loss count is stored in one piece. */
#define COUNT_LOSS(field) BP_PUBLISH(field, (field) + 1)

static void commit(struct bp_buffer *buffer, uint8_t *end)
{
    buffer->next = end;
    BP_PUBLISH(buffer->block->length, (uint16_t)(end - (uint8_t *)(buffer->block + 1)));
}

static inline uint8_t *put_number(uint8_t *at, uint64_t value)
{
    while (value >= VARINT_MORE) {
        *at++ = (uint8_t)(value | VARINT_MORE);
        value >>= VARINT_BITS;
    }
    *at++ = (uint8_t)value;
    return at;
}

static uint8_t *put_numbers(uint8_t *at, const uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        at = put_number(at, values[i]);
    return at;
}

static inline uint8_t *put_string(uint8_t *at, const void *data, size_t size)
{
    at = put_number(at, size);
    if (size != 0)
        memcpy(at, data, size);
    return at + size;
}

static uint8_t *put_task(struct bp_buffer *buffer, uint8_t *at, struct bp_task_id task)
{
    buffer->task = task;
    return put_number(put_number(at, task.pid), task.tid);
}

static inline bool is_current_task(const struct bp_buffer *buffer, struct bp_task_id task)
{
    return BP_SMALLEST || ((uint64_t)buffer->task.tid << 32 | buffer->task.pid) ==
                              ((uint64_t)task.tid << 32 | task.pid);
}

/*
 * Starts an escape, and returns where its data section goes. The section's length is not known
 * yet, so it gets two bytes unless `bound` shows that one will do.
 */
static inline uint8_t *begin_escape(uint8_t *at, uint32_t mask, size_t bound)
{
    *at++ = BP_ESCAPE;
    return put_number(at, mask) + (bound < VARINT_MORE ? 1 : 2);
}

static inline void end_escape(uint8_t *section, const uint8_t *end, size_t bound)
{
    const size_t length = (size_t)(end - section);

    if (bound < VARINT_MORE) {
        section[-1] = (uint8_t)length;
        return;
    }
    section[-2] = (uint8_t)(length | VARINT_MORE);
    section[-1] = (uint8_t)(length >> VARINT_BITS);
}

static size_t chain_size(const struct bp_chain *chain)
{
    return (size_t)(chain->next - chain->start);
}

/* The most bytes that a sample and its escape can take. */
static inline size_t sample_bound(const struct bp_sample *sample)
{
    size_t bound = PLAIN_SAMPLE_MAX + ESCAPE_MAX + 2 * BP_VARINT_MAX;

    if (sample->parts == 0)
        return bound;
    if (BP_WITH_CHAINS && (sample->parts & BP_MASK_CHAIN))
        bound += 2 + chain_size(sample->chain);
    if (BP_WITH_IBS && (sample->parts & (BP_MASK_IBS_FETCH | BP_MASK_IBS_OP)))
        bound += 1 + BP_OP_REGISTERS * BP_VARINT_MAX;
    if (BP_WITH_MARKS && (sample->parts & BP_MASK_CUSTOM))
        bound += BP_VARINT_MAX + sample->label->size;
    return bound;
}

static uint8_t *put_sample_escape(struct bp_buffer *buffer, const struct bp_sample *sample,
                                  uint32_t mask, size_t bound)
{
    uint8_t *const section = begin_escape(buffer->next, mask, bound);
    uint8_t *at = section;

    if (BP_WITH_CHAINS && (mask & BP_MASK_CHAIN))
        at = put_string(at, sample->chain->start, chain_size(sample->chain));
    if (!BP_SMALLEST && (mask & BP_MASK_TASK))
        at = put_task(buffer, at, sample->task);
    if (BP_WITH_IBS && (mask & (BP_MASK_IBS_FETCH | BP_MASK_IBS_OP))) {
        *at++ = (uint8_t)sample->ibs->count;
        at = put_numbers(at, sample->ibs->registers, sample->ibs->count);
    }
    if (mask & BP_MASK_PERIOD) {
        buffer->periods[sample->event] = sample->period;
        at = put_numbers(at, &sample->period, 1);
    }
    if (BP_WITH_SOFTWARE_EVENTS && (mask & BP_MASK_ADDRESS))
        at = put_numbers(at, &sample->address, 1);
    if (BP_WITH_MARKS && (mask & BP_MASK_CUSTOM)) {
        at = put_number(at, sample->label->tag);
        at = put_string(at, sample->label->data, sample->label->size);
    }
    end_escape(section, at, bound);
    return at;
}

/* Folds the sign into the lowest bit, so that a short step either way is a short varint. */
static inline uint64_t zigzag(uint64_t step)
{
    return step << 1 ^ (0 - (step >> 63));
}

static inline void put_sample(struct bp_buffer *buffer, uint8_t *at, const struct bp_sample *sample)
{
    const uint64_t pc_step = zigzag(sample->pc - buffer->pc);
    const uint64_t time_step = sample->time - buffer->time;

    buffer->pc = sample->pc;
    buffer->time = sample->time;
    *at++ = sample->event;
    commit(buffer, put_number(put_number(at, pc_step), time_step));
}

/* Returns the bits that announce it. */
static inline uint32_t switch_mode(struct bp_buffer *buffer, bool kernel)
{
    const uint64_t pc = buffer->other_pc;

    buffer->other_pc = buffer->pc;
    buffer->pc = pc;
    buffer->mode = kernel;
    return kernel ? BP_MASK_MODE | BP_MASK_KERNEL : BP_MASK_MODE;
}

static BP_OFF_HOT_PATH bool put_any_sample(struct bp_buffer *buffer, const struct bp_sample *sample)
{
    const size_t bound = sample_bound(sample);
    uint32_t mask = BP_SMALLEST ? 0 : sample->parts;

    if (!bp_ring_make_room(buffer, bound, BP_RANK_ORDINARY, sample->time)) {
        COUNT_LOSS(buffer->block->lost_samples);
        return false;
    }
    if (!is_current_task(buffer, sample->task))
        mask |= BP_MASK_TASK;
    if (buffer->mode != sample->kernel)
        mask |= switch_mode(buffer, sample->kernel);
    if (buffer->periods[sample->event] != sample->period)
        mask |= BP_MASK_PERIOD;
    put_sample(buffer, mask ? put_sample_escape(buffer, sample, mask, bound) : buffer->next,
               sample);
    return true;
}

/* The whole escape of a sample whose only news is a chain so short that lengths take a byte. */
static inline uint8_t *put_short_chain(uint8_t *at, const struct bp_chain *chain)
{
    const uint32_t size = (uint32_t)chain_size(chain);
    /* Its four bytes: the code, the mask, size + 1 for the section, and size for the chain. */
    const uint32_t head = (BP_ESCAPE | BP_MASK_CHAIN << 8 | 1 << 16) + size * (1 << 16 | 1 << 24);

    __builtin_memcpy(at, &head, sizeof head);
    /* Whole pieces, with no call. The sample overwrites the excess. */
    __builtin_memcpy(at + sizeof head, chain->start, COPY_PIECE);
    if (size > COPY_PIECE)
        __builtin_memcpy(at + sizeof head + COPY_PIECE, chain->start + COPY_PIECE, COPY_PIECE);
    return at + sizeof head + size;
}

/* Most samples are in the context of the one before, and have nothing else, or a short chain. */
bool bp_buffer_sample(struct bp_buffer *buffer, const struct bp_sample *sample)
{
    uint8_t *at = buffer->next;

    if (!BP_FOR_SPEED || at > buffer->usual_end || buffer->mode != sample->kernel ||
        buffer->periods[sample->event] != sample->period || !is_current_task(buffer, sample->task))
        return put_any_sample(buffer, sample);
    if (sample->parts) {
        if (sample->parts != BP_MASK_CHAIN || chain_size(sample->chain) > SHORT_CHAIN_MAX)
            return put_any_sample(buffer, sample);
        at = put_short_chain(at, sample->chain);
    }
    put_sample(buffer, at, sample);
    return true;
}

static void lose_record(struct bp_buffer *buffer, enum bp_mask kind)
{
    if (!(kind & BP_TASK_RECORDS)) {
        COUNT_LOSS(buffer->block->lost_other_records);
        return;
    }
    /* Nothing more goes into this block, so the host can tell when the loss happened. */
    buffer->end = buffer->next;
    buffer->usual_end = (uint8_t *)buffer->block;
    COUNT_LOSS(buffer->block->lost_task_records);
}

static uint8_t *put_record_part(uint8_t *at, const struct bp_record *record)
{
    at = put_numbers(at, record->numbers, record->number_count);
    for (unsigned i = 0; i < record->string_count; i++)
        at = put_string(at, record->strings[i].data, record->strings[i].size);
    return at;
}

bool bp_buffer_record(struct bp_buffer *buffer, const struct bp_record *record, enum bp_rank rank)
{
    size_t bound = ESCAPE_MAX + (1 + record->number_count) * BP_VARINT_MAX;

    for (unsigned i = 0; i < record->string_count; i++)
        bound += 2 + record->strings[i].size;
    if (!bp_ring_make_room(buffer, bound, rank, record->time)) {
        if (rank != BP_RANK_RETRIED)
            lose_record(buffer, record->kind);
        return false;
    }

    const uint32_t mask =
        BP_MASK_ALONE | record->kind | (is_current_task(buffer, record->task) ? 0 : BP_MASK_TASK);
    uint8_t *const section = begin_escape(buffer->next, mask, bound);
    uint8_t *at = section;

    if (mask & BP_MASK_TASK)
        at = put_task(buffer, at, record->task);
    if (record->kind < BP_MASK_ALONE)
        at = put_record_part(at, record);
    at = put_number(at, record->time - buffer->time);
    buffer->time = record->time;
    if (record->kind > BP_MASK_ALONE)
        at = put_record_part(at, record);
    end_escape(section, at, bound);
    commit(buffer, at);
    return true;
}
