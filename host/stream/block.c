/* Decodes records, as kernel/counter/format.h describes them. */
#include "host/stream/block.h"

enum {
    KNOWN_BITS = 2 * BP_MASK_COUNTS - 1,
    IBS_BITS = BP_MASK_IBS_FETCH | BP_MASK_IBS_OP,
    SAMPLE_BITS = BP_MASK_CHAIN | IBS_BITS | BP_MASK_ADDRESS | BP_MASK_HALTED | BP_MASK_CUSTOM,
    KIND_BITS = KNOWN_BITS & ~(2 * BP_MASK_ALONE - 1),
};

/* The parts of an escape that wait for the sample behind it. */
struct pending {
    struct bp_bytes chain;
    uint64_t period;
};

struct chain_reader {
    struct cursor cursor;
    uint64_t window;
};

bool block_read_header(const struct run *run, const void *block, size_t size,
                       struct bp_block *header)
{
    if (size < sizeof *header)
        return false;
    memcpy(header, block, sizeof *header);
    return header->cpu < MIN(run->machine.cpus, BP_MAX_CPUS) &&
           header->length <= MIN(size, BP_BLOCK_MAX) - sizeof *header;
}

void block_decoder_start(struct block_decoder *decoder, const struct run *run, const void *block)
{
    memset(decoder, 0, offsetof(struct block_decoder, contexts));
    memcpy(&decoder->header, block, sizeof decoder->header);
    decoder->run = run;
    decoder->cursor = cursor_over(
        (struct bp_bytes){(const uint8_t *)block + sizeof decoder->header, decoder->header.length});
    decoder->time = decoder->header.time;
}

static uint64_t finish_address(struct chain_reader *reader, uint64_t entry)
{
    if (entry != BP_ENTRY_FAR)
        return reader->window + entry;

    const uint64_t address = cursor_fixed(&reader->cursor, sizeof address);

    reader->window = address & ~(uint64_t)BP_ENTRY_MASK;
    return address;
}

static uint64_t read_address(struct chain_reader *reader)
{
    return finish_address(reader, cursor_fixed(&reader->cursor, BP_ENTRY_SIZE));
}

/* Takes entries up to the first special one. With deep chains this is most of the decoding. */
static uint32_t read_near_addresses(struct chain_reader *reader, uint64_t *addresses)
{
    const uint64_t window = reader->window;
    const uint8_t *at = reader->cursor.at;
    uint32_t count = 0;
    uint32_t word;

    for (; (size_t)(reader->cursor.end - at) >= sizeof word; at += BP_ENTRY_SIZE) {
        memcpy(&word, at, sizeof word);
        word &= BP_ENTRY_MASK;
        if (word == BP_ENTRY_FAR || word == BP_ENTRY_NEXT_CONTEXT)
            break;
        addresses[count++] = window + word;
    }
    reader->cursor.at = at;
    return count;
}

static void read_context(struct chain_reader *reader, uint64_t pc, struct chain_context *context,
                         uint64_t *returns)
{
    *context = (struct chain_context){.flags = (uint32_t)cursor_fixed(&reader->cursor, 1)};
    context->pc = context->flags & BP_CONTEXT_PC ? read_address(reader) : pc;
    if (context->flags & BP_CONTEXT_WORD0)
        context->words[0] = read_address(reader);
    if (context->flags & BP_CONTEXT_WORD1)
        context->words[1] = read_address(reader);
    context->returns = returns;
    while (cursor_left(&reader->cursor) != 0) {
        context->return_count += read_near_addresses(reader, returns + context->return_count);

        const uint64_t entry = cursor_fixed(&reader->cursor, BP_ENTRY_SIZE);

        if (entry == BP_ENTRY_NEXT_CONTEXT || reader->cursor.failed)
            return;
        returns[context->return_count++] = finish_address(reader, entry);
    }
}

static bool read_chain(struct block_decoder *decoder, struct bp_bytes bytes,
                       struct sample_record *sample)
{
    struct chain_reader reader = {cursor_over(bytes), sample->pc & ~(uint64_t)BP_ENTRY_MASK};
    uint64_t *returns = decoder->returns;

    if (bytes.size > BP_CHAIN_MAX)
        return false;
    while (cursor_left(&reader.cursor) != 0) {
        if (sample->context_count == BLOCK_CONTEXTS_MAX) {
            decoder->contexts[BLOCK_CONTEXTS_MAX - 1].flags |= BP_CONTEXT_CUT;
            break;
        }

        struct chain_context *context = &decoder->contexts[sample->context_count++];

        read_context(&reader, sample->pc, context, returns);
        returns += context->return_count;
    }
    return !reader.cursor.failed;
}

static void read_ibs(struct cursor *section, struct sample_record *sample)
{
    const uint32_t count = cursor_at_most(section, BP_BLOCK_MAX);

    /* A later CPU may have registers that this version has no name for. */
    sample->ibs_count = MIN(count, BP_OP_REGISTERS);
    for (uint32_t i = 0; i < count && !section->failed; i++) {
        const uint64_t value = cursor_number(section);

        if (i < BP_OP_REGISTERS)
            sample->ibs[i] = value;
    }
}

static struct bp_task_id read_task(struct cursor *section)
{
    const uint32_t pid = cursor_at_most(section, UINT32_MAX);

    return (struct bp_task_id){pid, cursor_at_most(section, UINT32_MAX)};
}

/* Those below BP_MASK_ALONE. */
static void read_sample_parts(struct block_decoder *decoder, struct cursor *section, uint32_t mask,
                              struct sample_record *sample, struct pending *pending)
{
    if (mask & BP_MASK_MODE)
        decoder->kernel = mask & BP_MASK_KERNEL;
    if (mask & BP_MASK_CHAIN)
        pending->chain = cursor_string(section);
    if (mask & BP_MASK_TASK)
        decoder->task = read_task(section);
    if ((mask & IBS_BITS) == IBS_BITS)
        (void)cursor_fail(section);
    if (mask & IBS_BITS)
        read_ibs(section, sample);
    if (mask & BP_MASK_PERIOD)
        pending->period = cursor_number(section);
    if (mask & BP_MASK_ADDRESS)
        sample->address = cursor_number(section);
    if (mask & BP_MASK_CUSTOM) {
        sample->payload.tag = cursor_at_most(section, UINT32_MAX);
        sample->payload.bytes = cursor_string(section);
    }
}

static bool read_sample(struct block_decoder *decoder, const struct pending *pending,
                        struct record *record)
{
    struct sample_record *sample = &record->sample;
    const uint32_t event = (uint32_t)cursor_fixed(&decoder->cursor, 1);
    const uint64_t zigzag = cursor_number(&decoder->cursor);

    if (event >= BP_EVENT_CODES || event >= decoder->run->event_count)
        return false;
    decoder->pcs[decoder->kernel] += zigzag >> 1 ^ (0 - (zigzag & 1));
    decoder->time += cursor_number(&decoder->cursor);
    if (record->mask & BP_MASK_PERIOD)
        decoder->periods[event] = run_weight(decoder->run, event, pending->period);
    record->kind = RECORD_SAMPLE;
    sample->event = event;
    sample->parts = record->mask & SAMPLE_BITS;
    sample->kernel = decoder->kernel;
    sample->pc = decoder->pcs[decoder->kernel];
    sample->period = decoder->periods[event];
    sample->contexts = decoder->contexts;
    return pending->chain.size == 0 || read_chain(decoder, pending->chain, sample);
}

static void read_mmap(struct cursor *section, struct mmap_record *mmap)
{
    mmap->start = cursor_number(section);
    mmap->length = cursor_number(section);
    mmap->offset = cursor_number(section);
    mmap->build_id = cursor_string(section);
    mmap->path = cursor_string(section);
}

static void read_counts(struct cursor *section, const struct run *run, struct counts_record *counts)
{
    counts->kind = cursor_at_most(section, BP_COUNTS_REGION_END);
    counts->serial = cursor_number(section);
    counts->first_event = cursor_at_most(section, run->event_count);
    counts->event_count =
        cursor_at_most(section, MIN(BP_COUNTS_BATCH, run->event_count - counts->first_event));
    for (uint32_t i = 0; i < counts->event_count; i++) {
        counts->counts[i].count = cursor_number(section);
        counts->counts[i].enabled = cursor_number(section);
        counts->counts[i].running = cursor_number(section);
        counts->counts[i].samples = cursor_number(section);
    }
    counts->name = cursor_string(section);
}

/* Returns whether it is of a kind that this version knows. */
static bool read_lone_record(const struct run *run, struct cursor *section, struct record *record)
{
    const struct payload payload = record->sample.payload;

    switch (record->mask & (KIND_BITS | BP_MASK_CUSTOM)) {
    case BP_MASK_CUSTOM:
        record->kind = RECORD_CUSTOM;
        record->custom = payload;
        return true;
    case BP_MASK_FORK:
        record->kind = RECORD_FORK;
        record->parent = read_task(section);
        return true;
    case BP_MASK_EXIT:
        record->kind = RECORD_EXIT;
        record->status = cursor_number(section);
        return true;
    case BP_MASK_COMM:
        record->kind = RECORD_COMM;
        record->comm.cause = cursor_at_most(section, BP_COMM_RESTATED);
        record->comm.name = cursor_string(section);
        return true;
    case BP_MASK_MMAP:
        record->kind = RECORD_MMAP;
        read_mmap(section, &record->mmap);
        return true;
    case BP_MASK_FAULT:
        record->kind = RECORD_FAULT;
        record->fault.vector = cursor_number(section);
        record->fault.pc = cursor_number(section);
        record->fault.address = cursor_number(section);
        return true;
    case BP_MASK_THROTTLE:
        record->kind = RECORD_THROTTLE;
        record->throttle = cursor_number(section);
        return true;
    case BP_MASK_COUNTS:
        record->kind = RECORD_COUNTS;
        read_counts(section, run, &record->counts);
        return true;
    default:
        return false;
    }
}

/* Returns whether there is a record to pass on. */
static bool read_record(struct block_decoder *decoder, struct record *record)
{
    struct cursor section = {decoder->cursor.at, decoder->cursor.at, false};
    struct pending pending = {};
    uint64_t mask = 0;
    bool known = true;

    record->sample = (struct sample_record){};
    if (*decoder->cursor.at == BP_ESCAPE) {
        decoder->cursor.at++;
        mask = cursor_number(&decoder->cursor);
        section = cursor_over(cursor_string(&decoder->cursor));
        read_sample_parts(decoder, &section, (uint32_t)mask, &record->sample, &pending);
    }
    record->mask = (uint32_t)mask;
    if (mask & BP_MASK_ALONE) {
        decoder->time += cursor_number(&section);
        known = read_lone_record(decoder->run, &section, record);
    } else if (!read_sample(decoder, &pending, record)) {
        decoder->broken = true;
    }
    decoder->unknown_parts += !known || mask > KNOWN_BITS;
    decoder->broken |= section.failed || decoder->cursor.failed;
    return known && !decoder->broken;
}

bool block_decode(struct block_decoder *decoder, struct record *record)
{
    while (!decoder->broken && cursor_left(&decoder->cursor) != 0) {
        const uint8_t *start = decoder->cursor.at;

        if (!read_record(decoder, record))
            continue;
        record->cpu = decoder->header.cpu;
        record->time = run_nanoseconds(decoder->run, decoder->time);
        record->task = decoder->task;
        record->encoded = (struct bp_bytes){start, (size_t)(decoder->cursor.at - start)};
        return true;
    }
    return false;
}
