/* One JSON object a line for each record. */
#include "host/output/json_writer.h"
#include "host/output/script.h"
#include "host/stream/ibs.h"

struct script_json {
    const struct script_options *options;
    struct input *input;
    struct json_writer json;
    struct ibs_cpu cpu;
};

static void begin_record(struct json_writer *json, const struct record *record, const char *comm)
{
    json_begin_object(json, nullptr);
    json_write_text(json, "type", record_kind_name(record->kind));
    json_write_number(json, "time_ns", record->time);
    if (record->cpu != RECORD_NO_CPU)
        json_write_number(json, "cpu", record->cpu);
    json_write_number(json, "pid", record->task.pid);
    json_write_number(json, "tid", record->task.tid);
    json_write_text(json, "comm", comm);
}

static void put_frame(const struct script_json *script, struct json_writer *json,
                      const struct frame *frame)
{
    const struct place *place = frame->place;

    json_write_hex(json, "ip", frame->address);
    json_write_text(json, "mode", frame->kernel ? "kernel" : "user");
    json_write_text(json, "symbol", place->symbol ? symbol_name(place->symbol) : nullptr);
    if (place->symbol)
        json_write_number(json, "offset", place->address - place->symbol->start + frame->is_return);
    json_write_text(json, "image", place->image ? place->image->name : nullptr);
    if (!script->options->inlines)
        return;
    json_begin_array(json, "source");
    for (const struct source_line *line = place_source(place); line; line = line->outer) {
        json_begin_object(json, nullptr);
        json_write_text(json, "function",
                        line->function ? line->function : place_symbol_name(place));
        json_write_text(json, "file", line->path);
        json_write_number(json, "line", line->line);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_payload(struct json_writer *json, const struct payload *payload)
{
    g_autofree char *hex = script_hex(payload->bytes);
    g_autofree char *text = script_payload_text(payload);

    json_begin_object(json, "payload");
    json_write_number(json, "tag", payload->tag);
    json_write_text(json, "hex", hex);
    json_write_text(json, "text", text);
    json_end_object(json);
}

static void put_ibs(struct json_writer *json, const struct ibs_cpu *cpu,
                    const struct sample_record *raw)
{
    json_begin_object(json, raw->parts & BP_MASK_IBS_OP ? "ibs_op" : "ibs_fetch");
    json_begin_array(json, "registers");
    for (uint32_t i = 0; i < raw->ibs_count; i++)
        json_write_hex(json, nullptr, raw->ibs[i]);
    json_end_array(json);
    for (enum ibs_field field = 0; field < IBS_FIELDS; field++) {
        uint64_t value;

        if (!ibs_get(cpu, raw, field, &value))
            continue;
        if (ibs_field_is_address(field))
            json_write_hex(json, ibs_field_name(field), value);
        else if (ibs_field_is_flag(field))
            json_write_flag(json, ibs_field_name(field), value);
        else
            json_write_number(json, ibs_field_name(field), value);
    }
    if (ibs_load_source(cpu, raw))
        json_write_text(json, "load_source", ibs_load_source(cpu, raw));
    json_end_object(json);
}

/* A large program's symbols and names are seldom in the cache. This waits for them all at once. */
static void prefetch_names(const struct sample *sample)
{
    for (uint32_t i = 0; i < sample->frame_count; i++)
        __builtin_prefetch(sample->frames[i].place->symbol);
    for (uint32_t i = 0; i < sample->frame_count; i++)
        __builtin_prefetch(place_symbol_name(sample->frames[i].place));
}

static void put_chain(const struct script_json *script, struct json_writer *json,
                      const struct sample *sample)
{
    json_begin_array(json, "chain");
    for (uint32_t i = 0; i < sample->frame_count; i++) {
        json_begin_object(json, nullptr);
        put_frame(script, json, &sample->frames[i]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void print_sample(void *context, const struct sample *sample)
{
    struct script_json *script = context;
    const struct sample_record *raw = &sample->record->sample;
    const struct run_event *event = &script->input->run->events[raw->event];
    struct json_writer *json = &script->json;

    prefetch_names(sample);
    begin_record(json, sample->record, sample->comm);
    json_write_text(json, "event", event->name);
    json_write_flag(json, "modelled", event->modelled);
    json_write_number(json, "period", raw->period);
    put_frame(script, json, &sample->frames[0]);
    if (raw->parts & BP_MASK_HALTED)
        json_write_flag(json, "idle", true);
    if (sample->has_data)
        json_write_hex(json, "data_address", sample->data_address);
    if (sample->data_symbol) {
        json_write_text(json, "data_symbol", symbol_name(sample->data_symbol));
        json_write_number(json, "data_offset", sample->data_offset);
    }
    if (raw->parts & BP_MASK_CUSTOM)
        put_payload(json, &raw->payload);
    if (raw->parts & (BP_MASK_IBS_FETCH | BP_MASK_IBS_OP))
        put_ibs(json, &script->cpu, raw);
    if (script_shows_chain(script->options, script->input->run, raw))
        put_chain(script, json, sample);
    json_end_object(json);
}

static void put_mmap(struct json_writer *json, struct images *images,
                     const struct mmap_record *mmap)
{
    g_autofree char *id = script_hex(mmap->build_id);

    json_write_hex(json, "start", mmap->start);
    json_write_hex(json, "length", mmap->length);
    json_write_hex(json, "offset", mmap->offset);
    json_write_text(json, "build_id", id);
    json_write_text(json, "path", images_intern(images, mmap->path));
}

static void put_counts(struct json_writer *json, struct input *input,
                       const struct counts_record *counts)
{
    json_write_text(json, "kind", script_counts_kind(counts->kind));
    json_write_number(json, "serial", counts->serial);
    json_write_text(json, "name", images_intern(input->images, counts->name));
    json_begin_array(json, "events");
    for (uint32_t i = 0; i < counts->event_count; i++) {
        json_begin_object(json, nullptr);
        json_write_text(json, "event", input->run->events[counts->first_event + i].name);
        json_write_number(json, "count", counts->counts[i].count);
        json_write_number(json, "enabled", counts->counts[i].enabled);
        json_write_number(json, "running", counts->counts[i].running);
        json_write_number(json, "samples", counts->counts[i].samples);
        json_end_object(json);
    }
    json_end_array(json);
}

static void print_other(void *context, const struct record *record, const char *comm,
                        const struct place *place)
{
    struct script_json *script = context;
    struct json_writer *json = &script->json;

    if (!script_shows(script->options, record->kind))
        return;
    begin_record(json, record, comm);
    switch (record->kind) {
    case RECORD_FORK:
        json_write_number(json, "parent_pid", record->parent.pid);
        json_write_number(json, "parent_tid", record->parent.tid);
        break;
    case RECORD_EXIT:
        json_write_number(json, "status", record->status);
        break;
    case RECORD_COMM:
        json_write_flag(json, "exec", record->comm.cause == BP_COMM_EXEC);
        json_write_flag(json, "restated", record->comm.cause == BP_COMM_RESTATED);
        break;
    case RECORD_MMAP:
        put_mmap(json, script->input->images, &record->mmap);
        break;
    case RECORD_FAULT:
        json_write_number(json, "vector", record->fault.vector);
        json_write_hex(json, "data_address", record->fault.address);
        put_frame(script, json, &(struct frame){record->fault.pc, place});
        break;
    case RECORD_CUSTOM:
        put_payload(json, &record->custom);
        break;
    case RECORD_THROTTLE:
        json_write_number(json, "doublings", record->throttle);
        break;
    case RECORD_COUNTS:
        put_counts(json, script->input, &record->counts);
        break;
    default:
        json_write_number(json, "samples", record->loss.samples);
        json_write_number(json, "task_records", record->loss.task_records);
        json_write_number(json, "other_records", record->loss.other_records);
        json_write_number(json, "blocks", record->loss.blocks);
    }
    json_end_object(json);
}

static bool begin(const struct viewing *viewing, struct sink *sink, GError **error)
{
    struct script_json *script = g_new(struct script_json, 1);

    (void)error;
    *script = (struct script_json){viewing->options,
                                   viewing->input,
                                   {viewing->output, JSON_LINE},
                                   ibs_cpu_of(viewing->input->run)};
    sink->context = script;
    sink->sample = print_sample;
    sink->record = print_other;
    sink->chains = !script->options->hide_chains;
    sink->data = true;
    sink->lines = script->options->inlines;
    return true;
}

const struct view script_json_view = {begin, nullptr, g_free};
