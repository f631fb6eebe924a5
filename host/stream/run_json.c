/* A run's description as JSON, which is how a recording holds it and how `info` shows it. */
#include <inttypes.h>
#include <string.h>

#include "host/base/error.h"
#include "host/match/kept.h"
#include "host/stream/json.h"
#include "host/stream/run.h"
#include "host/symbols/object.h"

enum field_kind {
    FIELD_NUMBER,
    FIELD_HEX,
    FIELD_FLAG,
    FIELD_STRING, /* char * */
    FIELD_CHARS,  /* an array that is padded with zeros */
};

struct field {
    const char *key;
    enum field_kind kind;
    size_t offset;
    size_t size;
};

#define FIELD(key, kind, type, member) \
    {key, kind, offsetof(type, member), sizeof(((type *)nullptr)->member)}

static const struct field run_fields[] = {
    FIELD("target", FIELD_STRING, struct run, target),
    FIELD("command_line", FIELD_STRING, struct run, command_line),
    FIELD("cpu_model", FIELD_STRING, struct run, cpu_model),
    FIELD("unrepeatable", FIELD_STRING, struct run, unrepeatable),
    FIELD("outcome", FIELD_STRING, struct run, outcome),
    {},
};

static const struct field machine_fields[] = {
    FIELD("cpus", FIELD_NUMBER, struct bp_target, cpus),
    FIELD("clock_hz", FIELD_NUMBER, struct bp_target, clock_hz),
    FIELD("kernel_base", FIELD_HEX, struct bp_target, kernel_base),
    FIELD("vendor", FIELD_CHARS, struct bp_target, pmu.vendor),
    FIELD("brand", FIELD_CHARS, struct bp_target, pmu.brand),
    FIELD("signature", FIELD_HEX, struct bp_target, pmu.signature),
    FIELD("ibs_capabilities", FIELD_HEX, struct bp_target, pmu.ibs_capabilities),
    FIELD("counters", FIELD_NUMBER, struct bp_target, pmu.counters),
    FIELD("fixed_counters", FIELD_NUMBER, struct bp_target, pmu.fixed_counters),
    FIELD("counter_width", FIELD_NUMBER, struct bp_target, pmu.counter_width),
    FIELD("findings", FIELD_HEX, struct bp_target, pmu.findings),
    {},
};

static const struct field settings_fields[] = {
    FIELD("flags", FIELD_HEX, struct bp_settings, flags),
    FIELD("ring_size", FIELD_NUMBER, struct bp_settings, ring_size),
    FIELD("flush", FIELD_NUMBER, struct bp_settings, flush),
    FIELD("interval", FIELD_NUMBER, struct bp_settings, interval),
    FIELD("duration", FIELD_NUMBER, struct bp_settings, duration),
    {},
};

static const struct field event_fields[] = {
    FIELD("name", FIELD_STRING, struct run_event, name),
    FIELD("type", FIELD_NUMBER, struct run_event, event.type),
    FIELD("config", FIELD_HEX, struct run_event, event.config),
    FIELD("flags", FIELD_HEX, struct run_event, event.flags),
    FIELD("period", FIELD_NUMBER, struct run_event, event.period),
    FIELD("frequency", FIELD_NUMBER, struct run_event, event.frequency),
    FIELD("modelled", FIELD_FLAG, struct run_event, modelled),
    FIELD("unsupported", FIELD_FLAG, struct run_event, unsupported),
    {},
};

static const char *const origins[] = {
    [RUN_CORE] = "core", [RUN_OUTSIDE] = "outside", [RUN_PERF] = "perf"};

static void put_fields(json_object *json, const struct field *fields, const void *values)
{
    for (const struct field *field = fields; field->key; field++) {
        const void *value = (const char *)values + field->offset;
        g_autofree char *chars =
            field->kind == FIELD_CHARS ? g_strndup(value, field->size) : nullptr;
        uint64_t number = 0;

        memcpy(&number, value, MIN(field->size, sizeof number));
        if (field->kind == FIELD_NUMBER)
            json_put_number(json, field->key, number);
        else if (field->kind == FIELD_HEX)
            json_put_hex(json, field->key, number);
        else if (field->kind == FIELD_FLAG)
            json_put_flag(json, field->key, number != 0);
        else
            json_put_text(json, field->key, chars ? chars : *(char *const *)value);
    }
}

static void get_fields(json_object *json, const struct field *fields, void *values)
{
    for (const struct field *field = fields; field->key; field++) {
        void *value = (char *)values + field->offset;
        g_autofree char *text = json_get_text(json, field->key);
        const uint64_t number = field->kind == FIELD_HEX ? json_get_hex(json, field->key)
                                                         : json_get_number(json, field->key);

        if (field->kind == FIELD_FLAG)
            *(bool *)value = json_get_flag(json, field->key);
        else if (field->kind == FIELD_STRING)
            *(char **)value = g_steal_pointer(&text);
        else if (field->kind != FIELD_CHARS)
            memcpy(value, &number, field->size);
        else if (text)
            memcpy(value, text, MIN(strlen(text), field->size));
    }
}

static void put_choices(json_object *json, const struct bp_settings *settings, uint32_t cpu_count)
{
    json_object *cpus = json_put_array(json, "cpus");
    json_object *pids = json_put_array(json, "pids");
    json_object *tids = json_put_array(json, "tids");

    for (unsigned cpu = 0; cpu < MIN(cpu_count, BP_MAX_CPUS); cpu++) {
        if (settings->cpus[cpu / 8] >> cpu % 8 & 1)
            json_object_array_add(cpus, json_object_new_uint64(cpu));
    }
    for (int i = 0; i < MIN(settings->pid_count + settings->tid_count, BP_MAX_IDS); i++)
        json_object_array_add(i < settings->pid_count ? pids : tids,
                              json_object_new_uint64(settings->ids[i]));
}

static uint16_t get_ids(json_object *list, uint32_t *ids, size_t room)
{
    const size_t count = MIN(json_length(list), room);

    for (size_t i = 0; i < count; i++)
        ids[i] = (uint32_t)json_object_get_uint64(json_object_array_get_idx(list, i));
    return (uint16_t)count;
}

static void get_choices(json_object *json, struct bp_settings *settings)
{
    uint32_t cpus[BP_MAX_CPUS];
    const uint16_t count = get_ids(json_object_object_get(json, "cpus"), cpus, BP_MAX_CPUS);

    for (uint16_t i = 0; i < count; i++)
        settings->cpus[cpus[i] % BP_MAX_CPUS / 8] |= 1 << cpus[i] % 8;
    settings->pid_count = get_ids(json_object_object_get(json, "pids"), settings->ids, BP_MAX_IDS);
    settings->tid_count =
        get_ids(json_object_object_get(json, "tids"), settings->ids + settings->pid_count,
                BP_MAX_IDS - settings->pid_count);
}

static void get_build_id(json_object *json, struct bp_target *machine)
{
    g_autofree char *text = json_get_text(json, "build_id");

    for (const char *at = text; at && g_ascii_isxdigit(at[0]) && g_ascii_isxdigit(at[1]) &&
                                machine->build_id_size < BP_BUILD_ID_MAX;
         at += 2)
        machine->build_id[machine->build_id_size++] =
            (uint8_t)(g_ascii_xdigit_value(at[0]) << 4 | g_ascii_xdigit_value(at[1]));
}

json_object *run_to_json(const struct run *run)
{
    const struct build_id kernel =
        build_id_of((struct bp_bytes){run->machine.build_id, run->machine.build_id_size});
    g_autofree char *kernel_text = build_id_text(&kernel);
    json_object *json = json_object_new_object();

    json_put_text(json, "origin", origins[run->origin]);
    put_fields(json, run_fields, run);
    if (run->code)
        json_put_flag(json, "keeps_code", true);

    json_object *machine = json_put_object(json, "machine");
    json_object *settings = json_put_object(json, "settings");
    json_object *events = json_put_array(json, "events");

    put_fields(machine, machine_fields, &run->machine);
    json_put_text(machine, "build_id", kernel_text);
    put_fields(settings, settings_fields, &run->settings);
    put_choices(settings, &run->settings, run->machine.cpus);
    for (uint32_t i = 0; i < run->event_count; i++)
        put_fields(json_append_object(events), event_fields, &run->events[i]);
    return json;
}

struct run *run_from_json(json_object *json, GError **error)
{
    json_object *machine = json_object_object_get(json, "machine");
    json_object *settings = json_object_object_get(json, "settings");
    json_object *events = json_object_object_get(json, "events");
    const uint64_t cpus = json_get_number(machine, "cpus");
    g_autofree char *origin = json_get_text(json, "origin");

    if (cpus == 0 || cpus > RUN_CPUS_MAX || json_length(events) > RUN_EVENTS_MAX) {
        (void)refuse(error, "its description must have 1 to %d CPUs, and at most %d events",
                     RUN_CPUS_MAX, RUN_EVENTS_MAX);
        return nullptr;
    }

    struct run *run = run_new();

    for (size_t i = 0; i < G_N_ELEMENTS(origins); i++) {
        if (g_strcmp0(origin, origins[i]) == 0)
            run->origin = i;
    }
    get_fields(json, run_fields, run);
    if (json_object_get_boolean(json_object_object_get(json, "keeps_code")))
        run->code = kept_code_new();
    get_fields(machine, machine_fields, &run->machine);
    get_build_id(machine, &run->machine);
    get_fields(settings, settings_fields, &run->settings);
    get_choices(settings, &run->settings);
    for (size_t i = 0; i < json_length(events); i++) {
        struct run_event *event = run_add_event(run, nullptr, &(struct bp_event){});

        get_fields(json_object_array_get_idx(events, i), event_fields, event);
        if (!event->name)
            event->name = g_strdup_printf("%u:0x%" PRIx64, event->event.type, event->event.config);
    }
    run->settings.event_count = run->event_count;
    return run;
}
