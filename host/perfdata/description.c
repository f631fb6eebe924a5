/* Reads attrs and feature sections, of either form of file, into a run. */
#include "host/perfdata/description.h"

#include "host/base/error.h"
#include "host/base/text.h"
#include "host/events/names.h"
#include "host/perfdata/cpuid.h"

enum {
    COUNTERS_MAX = 1 << 22,
    OTHER_EVENT_TYPE = UINT16_MAX, /* of a unit that bareperf has no number for */
};

static bool text_is(struct bp_bytes text, const char *word)
{
    return text.size == strlen(word) && !memcmp(text.data, word, text.size);
}

static void replace_text(char **text, struct bp_bytes value)
{
    g_free(*text);
    *text = value.size ? text_printable(value.data, value.size) : nullptr;
}

static void clear_event(void *event)
{
    g_free(((struct perfdata_event *)event)->name);
}

void perfdata_description_init(struct perfdata_description *description, struct run *run)
{
    *description = (struct perfdata_description){
        .run = run,
        .events = g_array_new(false, false, sizeof(struct perfdata_event)),
        .counters = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, nullptr),
        .build_ids =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
    };
    g_array_set_clear_func(description->events, clear_event);
    run->origin = RUN_PERF;
    run->unrepeatable = g_strdup("perf recorded it");
}

void perfdata_description_clear(struct perfdata_description *description)
{
    g_array_unref(description->events);
    g_hash_table_unref(description->counters);
    g_hash_table_unref(description->build_ids);
    g_free(description->release);
    g_free(description->modelled);
}

bool perfdata_add_event(struct perfdata_description *description, struct bp_bytes attr,
                        struct bp_bytes ids, GError **error)
{
    struct perfdata_event event = {};
    struct fields fields = fields_of(ids);

    if (attr.size < PERF_ATTR_SIZE_VER0)
        return refuse(error, "the description of an event is damaged");
    if (description->events->len == RUN_EVENTS_MAX)
        return refuse(error, "it has more than %d events", RUN_EVENTS_MAX);
    if (g_hash_table_size(description->counters) + ids.size / sizeof(uint64_t) > COUNTERS_MAX)
        return refuse(error, "it has more than %d counters", COUNTERS_MAX);
    while (fields.left >= sizeof(uint64_t)) {
        const struct perfdata_counter counter = {fields_u64(&fields), description->events->len};

        g_hash_table_add(description->counters, g_memdup2(&counter, sizeof counter));
    }
    memcpy(&event.attr, attr.data, MIN(attr.size, sizeof event.attr));
    g_array_append_val(description->events, event);
    return true;
}

struct perfdata_counter *perfdata_counter(const struct perfdata_description *description,
                                          uint64_t id)
{
    return g_hash_table_lookup(description->counters, &id);
}

struct bp_bytes perfdata_build_id(const struct perfdata_description *description, const char *path)
{
    GBytes *const id = g_hash_table_lookup(description->build_ids, path);
    struct bp_bytes bytes = {};

    if (id)
        bytes.data = g_bytes_get_data(id, &bytes.size);
    return bytes;
}

static void read_build_id(struct perfdata_description *description, uint16_t misc,
                          struct fields fields)
{
    const unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    struct perfdata_build_id id;

    fields_u32(&fields); /* the machine's pid */
    fields_copy(&fields, &id, sizeof id);

    const struct bp_bytes path = fields_text(&fields, fields.left);
    const size_t size = misc & PERFDATA_MISC_BUILD_ID_SIZE ? id.size : sizeof id.bytes;

    if (fields.failed || size > sizeof id.bytes || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return;

    /* Where perf found a file for the kernel, it lists the id under that file's name. */
    const bool is_linux =
        mode == PERF_RECORD_MISC_KERNEL && g_strstr_len(path.data, path.size, "vmlinux");

    g_hash_table_insert(description->build_ids,
                        is_linux ? g_strdup(PERFDATA_KERNEL_NAME) : g_strndup(path.data, path.size),
                        g_bytes_new(id.bytes, size));
}

static void read_build_ids(struct perfdata_description *description, struct fields *fields)
{
    while (fields->left) {
        struct perf_event_header header;

        fields_copy(fields, &header, sizeof header);
        read_build_id(description, header.misc,
                      fields_of(fields_bytes(fields, header.size - sizeof header)));
    }
}

static void read_host_name(struct perfdata_description *description, struct fields *fields)
{
    replace_text(&description->run->target, fields_string(fields));
}

static void read_release(struct perfdata_description *description, struct fields *fields)
{
    replace_text(&description->release, fields_string(fields));
}

static void read_version(struct perfdata_description *description, struct fields *fields)
{
    const struct bp_bytes bytes = fields_string(fields);
    g_autofree char *text = g_strndup(bytes.data, bytes.size);
    char *const events = text ? strstr(text, PERFDATA_VERSION_MODELLED) : nullptr;

    description->run->was_exact = text && strstr(text, PERFDATA_VERSION_EXACT);
    if (events) {
        g_free(description->modelled);
        description->modelled =
            g_strconcat(events + strlen(PERFDATA_VERSION_MODELLED), " ", nullptr);
        *events = '\0';
    }

    const char *const model = text ? strstr(text, PERFDATA_VERSION_MODEL) : nullptr;

    if (model)
        replace_text(&description->run->cpu_model,
                     bytes_of(model + strlen(PERFDATA_VERSION_MODEL)));
}

static void read_cpu_count(struct perfdata_description *description, struct fields *fields)
{
    const uint32_t available = fields_u32(fields);

    description->run->machine.cpus = CLAMP(available, 1, RUN_CPUS_MAX);
}

static void read_brand(struct perfdata_description *description, struct fields *fields)
{
    struct bp_pmu_report *const pmu = &description->run->machine.pmu;
    const struct bp_bytes brand = fields_string(fields);

    memcpy(pmu->brand, brand.data, MIN(brand.size, sizeof pmu->brand));
}

static void read_cpuid(struct perfdata_description *description, struct fields *fields)
{
    const struct bp_bytes bytes = fields_string(fields);
    g_autofree char *text = g_strndup(bytes.data, bytes.size);

    perfdata_parse_cpuid(text, &description->run->machine.pmu);
}

static void read_command_line(struct perfdata_description *description, struct fields *fields)
{
    g_autoptr(GString) line = g_string_new(nullptr);

    for (uint32_t words = fields_u32(fields); words && fields->left; words--) {
        const struct bp_bytes word = fields_string(fields);

        g_string_append(line, line->len ? " " : "");
        g_string_append_len(line, word.data, word.size);
    }
    replace_text(&description->run->command_line, (struct bp_bytes){line->str, line->len});
}

static void read_event_names(struct perfdata_description *description, struct fields *fields)
{
    const uint32_t count = fields_u32(fields);
    const uint32_t attr_size = fields_u32(fields);

    for (uint32_t i = 0; i < MIN(count, description->events->len) && fields->left; i++) {
        fields_bytes(fields, attr_size);

        const uint32_t id_count = fields_u32(fields);

        replace_text(&perfdata_event(description, i)->name, fields_string(fields));
        fields_array(fields, id_count, sizeof(uint64_t));
    }
}

static void read_units(struct perfdata_description *description, struct fields *fields)
{
    for (uint32_t units = fields_u32(fields); units && fields->left; units--) {
        const uint32_t type = fields_u32(fields);
        const struct bp_bytes name = fields_string(fields);

        if (text_is(name, PERFDATA_IBS_OP_UNIT))
            description->ibs_op_type = type;
        else if (text_is(name, PERFDATA_IBS_FETCH_UNIT))
            description->ibs_fetch_type = type;
    }
}

static void (*const feature_readers[])(struct perfdata_description *, struct fields *) = {
    [PERFDATA_FEATURE_BUILD_ID] = read_build_ids,
    [PERFDATA_FEATURE_HOSTNAME] = read_host_name,
    [PERFDATA_FEATURE_OSRELEASE] = read_release,
    [PERFDATA_FEATURE_VERSION] = read_version,
    [PERFDATA_FEATURE_NRCPUS] = read_cpu_count,
    [PERFDATA_FEATURE_CPUDESC] = read_brand,
    [PERFDATA_FEATURE_CPUID] = read_cpuid,
    [PERFDATA_FEATURE_CMDLINE] = read_command_line,
    [PERFDATA_FEATURE_EVENT_DESC] = read_event_names,
    [PERFDATA_FEATURE_PMU_MAPPINGS] = read_units,
};

bool perfdata_wants_feature(uint64_t feature)
{
    return feature < G_N_ELEMENTS(feature_readers) && feature_readers[feature];
}

void perfdata_add_feature(struct perfdata_description *description, uint64_t feature,
                          struct fields body)
{
    if (perfdata_wants_feature(feature))
        feature_readers[feature](description, &body);
}

static bool read_attr_record(struct perfdata_description *description, struct fields fields,
                             GError **error)
{
    struct fields start = fields;

    fields_u32(&start); /* the attr's type comes before its size */

    const uint32_t size = fields_u32(&start);
    const struct bp_bytes attr = fields_bytes(&fields, size ? size : PERF_ATTR_SIZE_VER0);

    return perfdata_add_event(description, attr, fields_bytes(&fields, fields.left), error);
}

static void read_event_update(struct perfdata_description *description, struct fields fields)
{
    const uint64_t kind = fields_u64(&fields);
    const struct perfdata_counter *const counter =
        perfdata_counter(description, fields_u64(&fields));

    if (kind == PERFDATA_UPDATE_NAME && counter)
        replace_text(&perfdata_event(description, counter->event)->name,
                     fields_text(&fields, fields.left));
}

bool perfdata_add_header_record(struct perfdata_description *description, const uint8_t *record,
                                GError **error)
{
    const struct perf_event_header header = perfdata_record_header(record);
    struct fields fields = fields_of_record(record);

    if (header.type == PERFDATA_RECORD_BUILD_ID)
        read_build_id(description, header.misc, fields);
    if (description->run->event_count)
        return true;
    if (header.type == PERFDATA_RECORD_ATTR)
        return read_attr_record(description, fields, error);
    if (header.type == PERFDATA_RECORD_EVENT_UPDATE)
        read_event_update(description, fields);
    if (header.type == PERFDATA_RECORD_FEATURE) {
        const uint64_t feature = fields_u64(&fields);

        perfdata_add_feature(description, feature, fields);
    }
    return true;
}

static uint16_t type_of(const struct perfdata_description *description, uint32_t type)
{
    if (type <= PERF_TYPE_RAW)
        return type == PERF_TYPE_TRACEPOINT ? OTHER_EVENT_TYPE : type;
    if (type == description->ibs_op_type)
        return BP_TYPE_IBS_OP;
    return type == description->ibs_fetch_type ? BP_TYPE_IBS_FETCH : OTHER_EVENT_TYPE;
}

static uint32_t ibs_unit_of(const struct perfdata_description *description,
                            const struct bp_event *event)
{
    /* Linux serves the precise events of an AMD CPU with IBS. */
    const bool forwarded = description->ibs_op_type && event->flags & BP_EVENT_PRECISE &&
                           (event->type == BP_TYPE_HARDWARE || event->type == BP_TYPE_RAW);

    if (event->type == BP_TYPE_IBS_OP || forwarded)
        return BP_MASK_IBS_OP;
    return event->type == BP_TYPE_IBS_FETCH ? BP_MASK_IBS_FETCH : 0;
}

static void settle_event(struct perfdata_description *description, struct perfdata_event *source)
{
    const struct perf_event_attr *const attr = &source->attr;
    const struct bp_event event = {
        .type = type_of(description, attr->type),
        .flags = (attr->exclude_user ? 0 : BP_EVENT_USER) |
                 (attr->exclude_kernel ? 0 : BP_EVENT_KERNEL) |
                 (attr->precise_ip ? BP_EVENT_PRECISE : 0),
        .frequency = attr->freq ? MIN(attr->sample_freq, UINT32_MAX) : 0,
        .config = attr->config,
        .period = attr->freq ? 1 : attr->sample_period,
    };

    if (!source->name && event.type == OTHER_EVENT_TYPE)
        source->name = g_strdup_printf("%u:0x%llx", attr->type, attr->config);
    if (!source->name)
        source->name = event_name(&event);
    if (attr->sample_type & PERF_SAMPLE_RAW)
        source->ibs_unit = ibs_unit_of(description, &event);
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
        description->run->settings.flags |= BP_CHAINS;

    g_autofree char *word = g_strconcat(" ", source->name, " ", nullptr);

    run_add_event(description->run, source->name, &event)->modelled =
        description->modelled && strstr(description->modelled, word);
}

bool perfdata_settle_events(struct perfdata_description *description, GError **error)
{
    if (!description->events->len)
        return refuse(error, "it ends before it describes any event");
    for (uint32_t i = 0; i < description->events->len; i++)
        settle_event(description, perfdata_event(description, i));
    return true;
}
