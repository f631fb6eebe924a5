/* One JSON object a line for each record. */
#include "host/output/script.h"
#include "host/stream/ibs.h"
#include "host/stream/json.h"

struct script_json {
    const struct script_options *options;
    struct input *input;
    struct output *output;
    struct ibs_cpu cpu;
};

static json_object *start_object(const struct record *record, const char *comm)
{
    json_object *json = json_object_new_object();

    json_put_text(json, "type", record_kind_name(record->kind));
    json_put_number(json, "time_ns", record->time);
    if (record->cpu != RECORD_NO_CPU)
        json_put_number(json, "cpu", record->cpu);
    json_put_number(json, "pid", record->task.pid);
    json_put_number(json, "tid", record->task.tid);
    json_put_text(json, "comm", comm);
    return json;
}

static void put_frame(const struct script_json *script, json_object *json,
                      const struct frame *frame)
{
    const struct place *place = frame->place;

    json_put_hex(json, "ip", frame->address);
    json_put_text(json, "mode", frame->kernel ? "kernel" : "user");
    json_put_text(json, "symbol", place->symbol ? symbol_name(place->symbol) : NULL);
    if (place->symbol)
        json_put_number(json, "offset", place->address - place->symbol->start + frame->is_return);
    json_put_text(json, "image", place->image ? place->image->name : NULL);
    if (!script->options->inlines)
        return;

    json_object *lines = json_put_array(json, "source");

    for (const struct source_line *line = place_source(place); line; line = line->outer) {
        json_object *entry = json_append_object(lines);

        json_put_text(entry, "function",
                      line->function ? line->function : place_symbol_name(place));
        json_put_text(entry, "file", line->path);
        json_put_number(entry, "line", line->line);
    }
}

static void put_payload(json_object *json, const struct payload *payload)
{
    g_autofree char *hex = script_hex(payload->bytes);
    g_autofree char *text = script_payload_text(payload);

    json_put_number(json, "tag", payload->tag);
    json_put_text(json, "hex", hex);
    json_put_text(json, "text", text);
}

static void put_ibs(json_object *json, const struct ibs_cpu *cpu, const struct sample_record *raw)
{
    json_object *registers = json_put_array(json, "registers");

    for (uint32_t i = 0; i < raw->ibs_count; i++) {
        g_autofree char *text = g_strdup_printf("0x%" G_GINT64_MODIFIER "x", raw->ibs[i]);

        json_object_array_add(registers, json_object_new_string(text));
    }
    for (enum ibs_field field = 0; field < IBS_FIELDS; field++) {
        uint64_t value;

        if (!ibs_get(cpu, raw, field, &value))
            continue;
        if (ibs_field_is_address(field))
            json_put_hex(json, ibs_field_name(field), value);
        else if (ibs_field_is_flag(field))
            json_put_flag(json, ibs_field_name(field), value);
        else
            json_put_number(json, ibs_field_name(field), value);
    }
    if (ibs_load_source(cpu, raw))
        json_put_text(json, "load_source", ibs_load_source(cpu, raw));
}

static void print_sample(void *context, const struct sample *sample)
{
    const struct script_json *script = context;
    const struct sample_record *raw = &sample->record->sample;
    const struct run_event *event = &script->input->run->events[raw->event];
    json_object *json = start_object(sample->record, sample->comm);

    json_put_text(json, "event", event->name);
    json_put_flag(json, "modelled", event->modelled);
    json_put_number(json, "period", raw->period);
    put_frame(script, json, &sample->frames[0]);
    if (raw->parts & BP_MASK_HALTED)
        json_put_flag(json, "idle", true);
    if (sample->has_data)
        json_put_hex(json, "data_address", sample->data_address);
    if (sample->data_symbol) {
        json_put_text(json, "data_symbol", symbol_name(sample->data_symbol));
        json_put_number(json, "data_offset", sample->data_offset);
    }
    if (raw->parts & BP_MASK_CUSTOM)
        put_payload(json_put_object(json, "payload"), &raw->payload);
    if (raw->parts & (BP_MASK_IBS_FETCH | BP_MASK_IBS_OP))
        put_ibs(json_put_object(json, raw->parts & BP_MASK_IBS_OP ? "ibs_op" : "ibs_fetch"),
                &script->cpu, raw);
    if (script_shows_chain(script->options, script->input->run, raw)) {
        json_object *chain = json_put_array(json, "chain");

        for (uint32_t i = 0; i < sample->frame_count; i++)
            put_frame(script, json_append_object(chain), &sample->frames[i]);
    }
    output_json(script->output, json, false);
}

static void put_mmap(json_object *json, struct images *images, const struct mmap_record *mmap)
{
    g_autofree char *id = script_hex(mmap->build_id);

    json_put_hex(json, "start", mmap->start);
    json_put_hex(json, "length", mmap->length);
    json_put_hex(json, "offset", mmap->offset);
    json_put_text(json, "build_id", id);
    json_put_text(json, "path", images_intern(images, mmap->path));
}

static void put_counts(json_object *json, struct input *input, const struct counts_record *counts)
{
    json_put_text(json, "kind", script_counts_kind(counts->kind));
    json_put_number(json, "serial", counts->serial);
    json_put_text(json, "name", images_intern(input->images, counts->name));

    json_object *events = json_put_array(json, "events");

    for (uint32_t i = 0; i < counts->event_count; i++) {
        json_object *entry = json_append_object(events);

        json_put_text(entry, "event", input->run->events[counts->first_event + i].name);
        json_put_number(entry, "count", counts->counts[i].count);
        json_put_number(entry, "enabled", counts->counts[i].enabled);
        json_put_number(entry, "running", counts->counts[i].running);
        json_put_number(entry, "samples", counts->counts[i].samples);
    }
}

static void print_other(void *context, const struct record *record, const char *comm,
                        const struct place *place)
{
    const struct script_json *script = context;

    if (!script_shows(script->options, record->kind))
        return;

    json_object *json = start_object(record, comm);

    switch (record->kind) {
    case RECORD_FORK:
        json_put_number(json, "parent_pid", record->parent.pid);
        json_put_number(json, "parent_tid", record->parent.tid);
        break;
    case RECORD_EXIT:
        json_put_number(json, "status", record->status);
        break;
    case RECORD_COMM:
        json_put_flag(json, "exec", record->comm.cause == BP_COMM_EXEC);
        json_put_flag(json, "restated", record->comm.cause == BP_COMM_RESTATED);
        break;
    case RECORD_MMAP:
        put_mmap(json, script->input->images, &record->mmap);
        break;
    case RECORD_FAULT:
        json_put_number(json, "vector", record->fault.vector);
        json_put_hex(json, "data_address", record->fault.address);
        put_frame(script, json, &(struct frame){record->fault.pc, place});
        break;
    case RECORD_CUSTOM:
        put_payload(json_put_object(json, "payload"), &record->custom);
        break;
    case RECORD_THROTTLE:
        json_put_number(json, "doublings", record->throttle);
        break;
    case RECORD_COUNTS:
        put_counts(json, script->input, &record->counts);
        break;
    default:
        json_put_number(json, "samples", record->loss.samples);
        json_put_number(json, "task_records", record->loss.task_records);
        json_put_number(json, "other_records", record->loss.other_records);
        json_put_number(json, "blocks", record->loss.blocks);
    }
    output_json(script->output, json, false);
}

static bool begin(const struct viewing *viewing, struct sink *sink, GError **error)
{
    struct script_json *script = g_new(struct script_json, 1);

    (void)error;
    *script = (struct script_json){viewing->options, viewing->input, viewing->output,
                                   ibs_cpu_of(viewing->input->run)};
    sink->context = script;
    sink->sample = print_sample;
    sink->record = print_other;
    sink->chains = !script->options->hide_chains;
    sink->data = true;
    return true;
}

const struct view script_json_view = {begin, NULL, g_free};
