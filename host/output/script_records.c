/* The records that are no samples, and the raw form of all of them, as text. */
#include <inttypes.h>
#include <string.h>

#include "host/base/text.h"
#include "host/output/script.h"
#include "host/stream/ibs.h"

/* By bit of enum bp_mask. */
static const char *const mask_names[] = {
    "mode",   "kernel", "chain", "task", "ibs-fetch", "ibs-op", "period", "address",  "halted",
    "custom", "alone",  "fork",  "exit", "comm",      "mmap",   "fault",  "throttle", "counts",
};

bool script_shows(const struct script_options *options, enum record_kind kind)
{
    switch (kind) {
    case RECORD_FORK:
    case RECORD_EXIT:
    case RECORD_COMM:
        return options->dump || options->task_records;
    case RECORD_MMAP:
        return options->dump || options->mmap_records;
    case RECORD_LOSS:
    case RECORD_THROTTLE:
        return options->dump || options->loss_records;
    case RECORD_COUNTS:
        return options->dump;
    default:
        return true;
    }
}

const char *script_counts_kind(enum bp_counts_kind kind)
{
    static const char *const names[BP_COUNTS_REGION_END + 1] = {
        "start", "progress", "interval", "final", "task", "region-begin", "region-end"};

    return names[kind];
}

char *script_hex(struct bp_bytes bytes)
{
    static const char digits[] = "0123456789abcdef";
    const uint8_t *data = bytes.data;
    GString *text = g_string_sized_new(2 * bytes.size);

    for (size_t i = 0; i < bytes.size; i++) {
        g_string_append_c(text, digits[data[i] / 16]);
        g_string_append_c(text, digits[data[i] % 16]);
    }
    return g_string_free(text, false);
}

char *script_payload_text(const struct payload *payload)
{
    const char *bytes = payload->bytes.size != 0 ? payload->bytes.data : "";
    const size_t size = payload->bytes.size;
    /* A C string may have been sent with its zero. */
    const size_t length = size > 1 && bytes[size - 1] == '\0' ? size - 1 : size;
    g_autofree char *text = text_printable(bytes, (gssize)length);

    return strlen(text) == length && memcmp(text, bytes, length) == 0 ? g_steal_pointer(&text)
                                                                      : nullptr;
}

void script_print_payload(struct output *output, const struct payload *payload)
{
    g_autofree char *text = script_payload_text(payload);
    g_autofree char *hex = script_hex(payload->bytes);

    if (text)
        output_format(output, "tag=%u data=\"%s\"", payload->tag, text);
    else
        output_format(output, "tag=%u data=%s", payload->tag, hex);
}

static void print_mmap(struct output *output, struct input *input, const struct record *record)
{
    const struct mmap_record *mmap = &record->mmap;
    g_autofree char *id = script_hex(mmap->build_id);

    output_format(
        output, "PERF_RECORD_MMAP %d/%d: [0x%" PRIx64 "(0x%" PRIx64 ") @ 0x%" PRIx64 " <%s>]: x %s",
        (int32_t)record->task.pid, (int32_t)record->task.tid, mmap->start, mmap->length,
        mmap->offset, id, images_intern(input->images, mmap->path));
}

static void print_counts(struct output *output, struct input *input,
                         const struct counts_record *counts)
{
    output_format(output, "counts: %s %" PRIu64 " %s", script_counts_kind(counts->kind),
                  counts->serial, images_intern(input->images, counts->name));
    for (uint32_t i = 0; i < counts->event_count; i++) {
        const struct event_counts *one = &counts->counts[i];

        output_format(output,
                      "\n  %s: count %" PRIu64 " enabled %" PRIu64 " running %" PRIu64
                      " samples %" PRIu64,
                      input->run->events[counts->first_event + i].name, one->count, one->enabled,
                      one->running, one->samples);
    }
}

void script_print_record(struct output *output, struct input *input, const struct record *record,
                         const struct place *place)
{
    const struct bp_task_id task = record->task;

    switch (record->kind) {
    case RECORD_FORK:
        output_format(output, "PERF_RECORD_FORK(%u:%u):(%u:%u)", task.pid, task.tid,
                      record->parent.pid, record->parent.tid);
        break;
    case RECORD_EXIT:
        output_format(output, "PERF_RECORD_EXIT(%u:%u): status %" PRIu64, task.pid, task.tid,
                      record->status);
        break;
    case RECORD_COMM:
        output_format(output, "PERF_RECORD_COMM%s: %s:%u/%u",
                      record->comm.cause == BP_COMM_EXEC ? " exec" : "",
                      images_intern(input->images, record->comm.name), task.pid, task.tid);
        break;
    case RECORD_MMAP:
        print_mmap(output, input, record);
        break;
    case RECORD_FAULT:
        output_format(output,
                      "fault: vector %" PRIu64 " address 0x%" PRIx64 " at %" PRIx64 " %s (%s)",
                      record->fault.vector, record->fault.address, record->fault.pc,
                      place_symbol_name(place), place_image_name(place));
        break;
    case RECORD_CUSTOM:
        output_text(output, "custom: ");
        script_print_payload(output, &record->custom);
        break;
    case RECORD_THROTTLE:
        output_format(output, "PERF_RECORD_%sTHROTTLE: periods x 2^%" PRIu64,
                      record->throttle ? "" : "UN", record->throttle);
        break;
    case RECORD_COUNTS:
        print_counts(output, input, &record->counts);
        break;
    default:
        output_format(output,
                      "PERF_RECORD_LOST lost %" PRIu64 " task records %" PRIu64 " others %" PRIu64
                      " blocks %" PRIu64,
                      record->loss.samples, record->loss.task_records, record->loss.other_records,
                      record->loss.blocks);
    }
}

static void dump_encoding(struct output *output, const struct record *record)
{
    g_autofree char *hex = script_hex(record->encoded);

    if (record->encoded.size == 0)
        return;
    output_format(output, "  bytes %s\n", hex);
    if (record->mask == 0)
        return;
    output_format(output, "  escape, mask 0x%x:", record->mask);
    for (size_t bit = 0; bit < G_N_ELEMENTS(mask_names); bit++) {
        if (record->mask >> bit & 1)
            output_format(output, " %s", mask_names[bit]);
    }
    output_char(output, '\n');
}

static void dump_context(struct output *output, const struct chain_context *context)
{
    output_format(output, "  context: %s pc %" PRIx64,
                  context->flags & BP_CONTEXT_KERNEL ? "kernel" : "user", context->pc);
    if (context->flags & BP_CONTEXT_WORD0)
        output_format(output, " word0 %" PRIx64, context->words[0]);
    if (context->flags & BP_CONTEXT_WORD1)
        output_format(output, " word1 %" PRIx64, context->words[1]);
    for (uint32_t i = 0; i < context->return_count; i++) {
        output_text(output, i ? " " : " returns ");
        output_hex(output, context->returns[i], 0);
    }
    output_text(output, context->flags & BP_CONTEXT_CUT ? " (cut)\n" : "\n");
}

void script_dump(struct output *output, const struct run *run, const struct record *record)
{
    dump_encoding(output, record);
    if (record->kind != RECORD_SAMPLE)
        return;
    for (uint32_t i = 0; i < record->sample.context_count; i++)
        dump_context(output, &record->sample.contexts[i]);
    if (record->sample.ibs_count == 0)
        return;

    const struct ibs_cpu cpu = ibs_cpu_of(run);
    g_autofree char *text = ibs_describe(&cpu, &record->sample);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line; line++)
        output_format(output, "  %s\n", *line);
}
