/* Whole records out of a file's bytes, and out of the zstd stream that they may carry. */
#include "host/perfdata/source.h"

#include <zstd.h>

#include "host/perfdata/fields.h"

enum {
    CHUNK_SIZE = 1 << 18, /* four of the largest record, and small enough to stay in cache */
    RECORD_ALIGNMENT = 8,
};

struct perfdata_chunk {
    struct perfdata_source *source;
    size_t holders;
    uint8_t bytes[CHUNK_SIZE];
};

/* Bytes that have come, and are not yet cut into records. */
struct window {
    struct perfdata_chunk *chunk;
    size_t start;
    size_t end;
    uint64_t to_skip; /* of data that trails a record, outside its size */
    bool in_damage;
};

struct perfdata_source {
    FILE *file;
    uint64_t size;
    uint64_t done;
    struct totals *totals;
    struct window plain;
    struct window unpacked;
    ZSTD_DStream *zstd; /* all compressed records are one stream, cut anywhere */
    ZSTD_inBuffer packed;
    bool unpacking;
    GPtrArray *spare_chunks;
    size_t chunks_in_use;
};

static struct perfdata_chunk *take_chunk(struct perfdata_source *source)
{
    GPtrArray *const spare = source->spare_chunks;
    struct perfdata_chunk *const chunk =
        spare->len ? g_ptr_array_steal_index(spare, spare->len - 1) : g_malloc(sizeof *chunk);

    chunk->source = source;
    chunk->holders = 1;
    source->chunks_in_use++;
    return chunk;
}

void perfdata_chunk_hold(struct perfdata_chunk *chunk)
{
    chunk->holders++;
}

void perfdata_chunk_release(struct perfdata_chunk *chunk)
{
    if (--chunk->holders)
        return;
    chunk->source->chunks_in_use--;
    g_ptr_array_add(chunk->source->spare_chunks, chunk);
}

/* Moves the part of a record that ends a full chunk to the start of another. */
static void make_room(struct window *window)
{
    struct perfdata_chunk *const full = window->chunk;

    if (window->end < CHUNK_SIZE)
        return;
    window->chunk = take_chunk(full->source);
    window->end -= window->start;
    memcpy(window->chunk->bytes, full->bytes + window->start, window->end);
    window->start = 0;
    perfdata_chunk_release(full);
}

static void count_damage(struct window *window, size_t size)
{
    struct totals *const totals = window->chunk->source->totals;

    totals->damaged_places += !window->in_damage;
    totals->damaged_bytes += size;
    window->in_damage = true;
}

static uint64_t trailing_size(const uint8_t *record, uint32_t type)
{
    struct fields fields = fields_of_record(record);

    if (type == PERFDATA_RECORD_TRACING_DATA)
        return fields_u32(&fields);
    return type == PERFDATA_RECORD_AUXTRACE ? fields_u64(&fields) : 0;
}

/* Records have no checksum, so after damage the next plausible header is the best there is. */
static inline const uint8_t *cut_record(struct window *window)
{
    const size_t skipped = MIN(window->to_skip, window->end - window->start);

    window->start += skipped;
    window->to_skip -= skipped;
    while (window->end - window->start >= sizeof(struct perf_event_header)) {
        const uint8_t *const record = window->chunk->bytes + window->start;
        const struct perf_event_header header = perfdata_record_header(record);

        if (!header.type || header.type >= PERFDATA_RECORD_LIMIT || header.size < sizeof header) {
            count_damage(window, RECORD_ALIGNMENT);
            window->start += RECORD_ALIGNMENT;
            continue;
        }
        if (header.size > window->end - window->start)
            break;
        window->start += header.size;
        window->to_skip = trailing_size(record, header.type);
        window->in_damage = false;
        return record;
    }
    return nullptr;
}

static bool read_more(struct perfdata_source *source)
{
    struct window *const window = &source->plain;

    make_room(window);

    const size_t wanted = MIN(CHUNK_SIZE - window->end, source->size - source->done);
    const size_t got = fread(window->chunk->bytes + window->end, 1, wanted, source->file);

    window->end += got;
    source->done += got;
    return got > 0;
}

static void start_unpacking(struct perfdata_source *source, const uint8_t *record, uint32_t type)
{
    struct fields fields = fields_of_record(record);
    const uint64_t size = type == PERFDATA_RECORD_COMPRESSED2 ? fields_u64(&fields) : fields.left;
    const struct bp_bytes packed = fields_bytes(&fields, size);

    if (!source->zstd)
        source->zstd = ZSTD_createDStream();
    source->totals->bad_records += fields.failed;
    source->packed = (ZSTD_inBuffer){packed.data, packed.size};
    source->unpacking = true;
}

static void unpack_more(struct perfdata_source *source)
{
    struct window *const window = &source->unpacked;

    make_room(window);

    ZSTD_outBuffer room = {window->chunk->bytes, CHUNK_SIZE, window->end};

    if (ZSTD_isError(ZSTD_decompressStream(source->zstd, &room, &source->packed))) {
        count_damage(window, source->packed.size);
        ZSTD_DCtx_reset(source->zstd, ZSTD_reset_session_only);
        window->start = window->end;
        source->unpacking = false;
        return;
    }
    window->end = room.pos;
    source->unpacking = source->packed.pos < source->packed.size || room.pos == room.size;
}

static bool ends_inside_record(const struct window *window)
{
    return window->start < window->end || window->to_skip;
}

const uint8_t *perfdata_source_next(struct perfdata_source *source, struct perfdata_chunk **chunk)
{
    for (;;) {
        const uint8_t *record = source->zstd ? cut_record(&source->unpacked) : nullptr;

        if (record) {
            *chunk = source->unpacked.chunk;
            return record;
        }
        if (source->unpacking) {
            unpack_more(source);
            continue;
        }
        record = cut_record(&source->plain);
        if (record) {
            const uint32_t type = perfdata_record_header(record).type;

            *chunk = source->plain.chunk;
            if (type != PERFDATA_RECORD_COMPRESSED && type != PERFDATA_RECORD_COMPRESSED2)
                return record;
            start_unpacking(source, record, type);
        } else if (!read_more(source)) {
            break;
        }
    }
    if (ends_inside_record(&source->plain) || ends_inside_record(&source->unpacked) ||
        (source->size != PERFDATA_UNTIL_END && source->done < source->size))
        source->totals->cut = true;
    return nullptr;
}

uint64_t perfdata_source_bytes_read(const struct perfdata_source *source)
{
    return source->done;
}

size_t perfdata_source_memory(const struct perfdata_source *source)
{
    return source->chunks_in_use * sizeof(struct perfdata_chunk);
}

struct perfdata_source *perfdata_source_new(FILE *file, uint64_t size, struct totals *totals)
{
    struct perfdata_source *const source = g_new(struct perfdata_source, 1);

    *source = (struct perfdata_source){.file = file, .size = size, .totals = totals};
    source->spare_chunks = g_ptr_array_new_with_free_func(g_free);
    source->plain.chunk = take_chunk(source);
    source->unpacked.chunk = take_chunk(source);
    return source;
}

void perfdata_source_free(struct perfdata_source *source)
{
    perfdata_chunk_release(source->plain.chunk);
    perfdata_chunk_release(source->unpacked.chunk);
    g_ptr_array_unref(source->spare_chunks);
    ZSTD_freeDStream(source->zstd);
    g_free(source);
}
