/* Reads a recording, as much of it as is whole. */
#include <string.h>

#include "host/base/error.h"
#include "host/match/kept.h"
#include "host/recording/chunk.h"
#include "host/recording/input.h"
#include "host/recording/names.h"
#include "host/stream/json.h"
#include "host/stream/merge.h"

struct reader {
    struct chunk_scanner *scanner;
    struct names_reader names;
    struct merge *merge;
    bool ended;
};

static json_object *parse_json(struct bp_bytes content)
{
    g_autofree char *text = g_strndup(content.data, content.size);

    return json_tokener_parse(text);
}

static bool open_recording(struct input *input, GError **error)
{
    struct reader *reader = g_new0(struct reader, 1);
    uint32_t version = RECORDING_VERSION;
    struct chunk chunk;

    input->state = reader;
    reader->scanner = chunk_scanner_new(input->file);
    reader->names = (struct names_reader){input->images, g_hash_table_new(nullptr, nullptr)};
    if (fread(&version, sizeof version, 1, input->file) == 1 && version != RECORDING_VERSION)
        return refuse(error, "%s has format version %u, and bareperf %s reads version %d (%s)",
                      input->path, version, BAREPERF_VERSION, RECORDING_VERSION,
                      version != 0 ? "use a newer bareperf" : "it is damaged");
    if (!chunk_scan(reader->scanner, &chunk) || chunk.type != CHUNK_DESCRIPTION)
        return refuse(error,
                      "%s is cut or damaged at its start, which describes the run (record again)",
                      input->path);

    g_autoptr(json_object) description = parse_json(chunk.content);

    input->run = run_from_json(description, error);
    if (!input->run)
        g_prefix_error(error, "%s: ", input->path);
    else if (input->run->code)
        kept_code_offer(input->run->code, input->images);
    return input->run != nullptr;
}

static void read_end(struct run *run, struct bp_bytes content)
{
    g_autoptr(json_object) end = parse_json(content);

    g_free(run->outcome);
    g_free(run->unrepeatable);
    run->outcome = json_get_text(end, "outcome");
    run->unrepeatable = json_get_text(end, "unrepeatable");
    run->machine.pmu.findings |= (uint32_t)json_get_hex(end, "findings");
}

static void read_chunk(struct input *input, const struct chunk *chunk)
{
    struct reader *reader = input->state;
    struct totals *totals = stream_totals(input->stream);

    switch (chunk->type) {
    case CHUNK_DESCRIPTION:
        break;
    case CHUNK_IMAGE:
        totals->bad_records += !names_get_image(&reader->names, chunk->content);
        break;
    case CHUNK_SYMBOLS:
        totals->bad_records += !names_get_symbols(&reader->names, chunk->content);
        break;
    case CHUNK_BLOCK:
        merge_add_block(reader->merge, chunk->content.data, chunk->content.size);
        break;
    case CHUNK_CODE:
        totals->bad_records +=
            !input->run->code || !kept_code_import(input->run->code, chunk->content);
        break;
    case CHUNK_END:
        read_end(input->run, chunk->content);
        reader->ended = true;
        break;
    default:
        totals->unknown_parts++;
    }
}

static bool read_recording(struct input *input, GError **error)
{
    struct reader *reader = input->state;
    const struct chunk_damage *damage = chunk_scanner_damage(reader->scanner);
    struct totals *totals = stream_totals(input->stream);
    uint64_t surplus = 0;
    struct chunk chunk;

    (void)error;
    reader->merge = merge_new(input->stream);
    while (chunk_scan(reader->scanner, &chunk)) {
        if (stream_stopped(input->stream))
            return true;
        input_advance(input, chunk_scanner_bytes_read(reader->scanner));
        /* What follows the end, as another recording would, is not of this run. */
        if (reader->ended)
            surplus += chunk.content.size;
        else
            read_chunk(input, &chunk);
    }
    merge_flush(reader->merge);
    surplus += reader->ended ? damage->tail : 0;
    totals->cut = !reader->ended;
    totals->damaged_places = damage->places + (surplus != 0);
    totals->damaged_bytes = damage->bytes + surplus;
    return true;
}

static void close_recording(struct input *input)
{
    struct reader *reader = input->state;

    merge_free(reader->merge);
    g_hash_table_unref(reader->names.by_number);
    chunk_scanner_free(reader->scanner);
    g_free(reader);
}

const struct input_format recording_format = {
    .name = "bareperf",
    .magic = RECORDING_MAGIC,
    .open = open_recording,
    .read = read_recording,
    .close = close_recording,
};
