/* The frame of an exported perf.data. It keeps to what perf 6.1 and every later one reads. */
#include "host/perfdata/builder.h"

#include "hal/amd-ibs/registers.h"
#include "host/events/names.h"
#include "host/perfdata/cpuid.h"

enum {
    ATTR_SIZE = PERF_ATTR_SIZE_VER7, /* perf refuses one that is larger than its own */
    ROUND_SIZE = 256 << 10,          /* bytes; about what perf record empties from a ring at once */
    TEXT_MAX = 4095,
};

static void put_padded(struct perfdata_builder *builder, struct bp_bytes text, size_t alignment)
{
    static const uint8_t zeros[PERFDATA_STRING_ALIGNMENT];

    perfdata_put(builder, text.data, text.size);
    perfdata_put(builder, zeros, alignment - text.size % alignment);
}

void perfdata_put(struct perfdata_builder *builder, const void *bytes, size_t size)
{
    g_byte_array_append(builder->bytes, bytes, size);
}

void perfdata_put_u32(struct perfdata_builder *builder, uint32_t value)
{
    perfdata_put(builder, &value, sizeof value);
}

void perfdata_put_u64(struct perfdata_builder *builder, uint64_t value)
{
    perfdata_put(builder, &value, sizeof value);
}

void perfdata_put_text(struct perfdata_builder *builder, struct bp_bytes text)
{
    put_padded(builder, (struct bp_bytes){text.data, MIN(text.size, TEXT_MAX)}, sizeof(uint64_t));
}

static void put_string(struct perfdata_builder *builder, const char *text)
{
    const size_t size = strlen(text);

    perfdata_put_u32(builder, size + PERFDATA_STRING_ALIGNMENT - size % PERFDATA_STRING_ALIGNMENT);
    put_padded(builder, (struct bp_bytes){text, size}, PERFDATA_STRING_ALIGNMENT);
}

static struct perfdata_section write_bytes(struct perfdata_builder *builder)
{
    const struct perfdata_section section = {ftello(builder->file), builder->bytes->len};

    fwrite(builder->bytes->data, 1, builder->bytes->len, builder->file);
    g_byte_array_set_size(builder->bytes, 0);
    return section;
}

void perfdata_end_record(struct perfdata_builder *builder, uint32_t type, uint16_t misc,
                         const struct record *moment)
{
    if (type != PERF_RECORD_SAMPLE) {
        perfdata_put(builder, &moment->task, sizeof moment->task);
        perfdata_put_u64(builder, moment->time);
        perfdata_put_u64(builder, moment->cpu == RECORD_NO_CPU ? 0 : moment->cpu);
        perfdata_put_u64(builder, perfdata_id_of_event(0));
    }

    const struct perf_event_header header = {type, misc, sizeof header + builder->bytes->len};
    const struct perf_event_header round = {PERFDATA_RECORD_FINISHED_ROUND, 0, sizeof round};

    /* A reader holds every record until a round ends. */
    builder->round_size += header.size;
    if (builder->round_size >= ROUND_SIZE) {
        perfdata_put(builder, &round, sizeof round);
        builder->round_size = 0;
    }
    fwrite(&header, sizeof header, 1, builder->file);
    fwrite(builder->bytes->data, 1, builder->bytes->len, builder->file);
    g_byte_array_set_size(builder->bytes, 0);
}

static void put_attr(struct perfdata_builder *builder, const struct bp_event *event)
{
    const struct run *const run = builder->run;
    const bool chains = run->settings.flags & BP_CHAINS;
    struct perf_event_attr attr = {
        .type = event->type,
        .size = ATTR_SIZE,
        .config = event->config,
        .sample_period =
            event_is_clock(event) ? run_nanoseconds(run, event->period) : event->period,
        .sample_type = PERFDATA_BUILDER_SAMPLE_TYPE | (chains ? PERF_SAMPLE_CALLCHAIN : 0) |
                       (event_is_ibs(event) ? PERF_SAMPLE_RAW : 0),
        .exclude_user = !(event->flags & BP_EVENT_USER),
        .exclude_kernel = !(event->flags & BP_EVENT_KERNEL),
        .precise_ip = !!(event->flags & BP_EVENT_PRECISE),
        .freq = event->frequency != 0,
        .sample_id_all = true,
    };

    if (event->frequency)
        attr.sample_freq = event->frequency;
    perfdata_put(builder, &attr, ATTR_SIZE);
}

void perfdata_builder_begin(struct perfdata_builder *builder, FILE *file, const struct run *run)
{
    *builder = (struct perfdata_builder){
        .file = file,
        .run = run,
        .header = {PERFDATA_MAGIC, sizeof builder->header,
                   ATTR_SIZE + sizeof(struct perfdata_section)},
        .bytes = g_byte_array_new(),
    };
    perfdata_put(builder, &builder->header, sizeof builder->header);
    for (uint32_t i = 0; i < run->event_count; i++)
        perfdata_put_u64(builder, perfdata_id_of_event(i));
    write_bytes(builder);
    for (uint32_t i = 0; i < run->event_count; i++) {
        const struct perfdata_section ids = {sizeof builder->header + i * sizeof(uint64_t),
                                             sizeof(uint64_t)};

        put_attr(builder, &run->events[i].event);
        perfdata_put(builder, &ids, sizeof ids);
    }
    builder->header.attrs = write_bytes(builder);
    builder->header.data.offset = ftello(file);
}

static void put_host_name(struct perfdata_builder *builder)
{
    put_string(builder, builder->run->target ? builder->run->target : "");
}

/* There is none, but `perf data convert` crashes without the field. */
static void put_linux_release(struct perfdata_builder *builder)
{
    put_string(builder, "");
}

static void put_version(struct perfdata_builder *builder)
{
    const struct run *const run = builder->run;
    g_autoptr(GString) text = g_string_new("bareperf " BAREPERF_VERSION);
    const char *heading = PERFDATA_VERSION_MODELLED;

    if (run_is_exact(run))
        g_string_append(text, PERFDATA_VERSION_EXACT);
    if (run->cpu_model)
        g_string_append_printf(text, PERFDATA_VERSION_MODEL "%s", run->cpu_model);
    for (uint32_t i = 0; i < run->event_count; i++) {
        if (run->events[i].modelled) {
            g_string_append_printf(text, "%s %s", heading, run->events[i].name);
            heading = "";
        }
    }
    put_string(builder, text->str);
}

static void put_architecture(struct perfdata_builder *builder)
{
    put_string(builder, "x86_64");
}

static void put_cpu_count(struct perfdata_builder *builder)
{
    perfdata_put_u32(builder, builder->run->machine.cpus); /* available */
    perfdata_put_u32(builder, builder->run->machine.cpus); /* online */
}

static void put_brand(struct perfdata_builder *builder)
{
    const struct bp_pmu_report *const pmu = &builder->run->machine.pmu;
    g_autofree char *brand = g_strndup(pmu->brand, sizeof pmu->brand);

    put_string(builder, brand);
}

static void put_cpuid(struct perfdata_builder *builder)
{
    g_autofree char *text = perfdata_format_cpuid(&builder->run->machine.pmu);

    put_string(builder, text);
}

static void put_command_line(struct perfdata_builder *builder)
{
    perfdata_put_u32(builder, 1);
    put_string(builder, builder->run->command_line ? builder->run->command_line : "bareperf");
}

static void put_event_names(struct perfdata_builder *builder)
{
    perfdata_put_u32(builder, builder->run->event_count);
    perfdata_put_u32(builder, ATTR_SIZE);
    for (uint32_t i = 0; i < builder->run->event_count; i++) {
        put_attr(builder, &builder->run->events[i].event);
        perfdata_put_u32(builder, 1);
        put_string(builder, builder->run->events[i].name);
        perfdata_put_u64(builder, perfdata_id_of_event(i));
    }
}

static void put_units(struct perfdata_builder *builder)
{
    uint32_t count = 0;

    while (event_units[count].name)
        count++;
    perfdata_put_u32(builder, count);
    for (const struct event_unit *unit = event_units; unit->name; unit++) {
        perfdata_put_u32(builder, unit->type);
        put_string(builder, unit->name);
    }
}

static void put_unit_capabilities(struct perfdata_builder *builder)
{
    const bool zen4 = builder->run->machine.pmu.ibs_capabilities & BP_IBS_CAP_ZEN4;

    perfdata_put_u32(builder, 1); /* unit */
    perfdata_put_u32(builder, 1); /* capability */
    /* perf goes by whether the name is there, not by its value. */
    put_string(builder, zen4 ? "zen4_ibs_extensions" : "none");
    put_string(builder, "1");
    put_string(builder, PERFDATA_IBS_OP_UNIT);
}

/* By rising number. perf fills a missing one in from the machine that it runs on. */
static const struct {
    enum perfdata_feature number;
    void (*put)(struct perfdata_builder *builder);
} features[] = {
    {PERFDATA_FEATURE_HOSTNAME, put_host_name},
    {PERFDATA_FEATURE_OSRELEASE, put_linux_release},
    {PERFDATA_FEATURE_VERSION, put_version},
    {PERFDATA_FEATURE_ARCH, put_architecture},
    {PERFDATA_FEATURE_NRCPUS, put_cpu_count},
    {PERFDATA_FEATURE_CPUDESC, put_brand},
    {PERFDATA_FEATURE_CPUID, put_cpuid},
    {PERFDATA_FEATURE_CMDLINE, put_command_line},
    {PERFDATA_FEATURE_EVENT_DESC, put_event_names},
    {PERFDATA_FEATURE_PMU_MAPPINGS, put_units},
    {PERFDATA_FEATURE_PMU_CAPS, put_unit_capabilities},
};

void perfdata_builder_finish(struct perfdata_builder *builder)
{
    struct perfdata_section table[G_N_ELEMENTS(features)];
    const off_t data_end = ftello(builder->file);

    builder->header.data.size = data_end - builder->header.data.offset;
    fseeko(builder->file, sizeof table, SEEK_CUR);
    for (size_t i = 0; i < G_N_ELEMENTS(features); i++) {
        features[i].put(builder);
        table[i] = write_bytes(builder);
        builder->header.features[0] |= UINT64_C(1) << features[i].number;
    }
    fseeko(builder->file, data_end, SEEK_SET);
    fwrite(table, sizeof table, 1, builder->file);
    fseeko(builder->file, 0, SEEK_SET);
    fwrite(&builder->header, sizeof builder->header, 1, builder->file);
}

void perfdata_builder_clear(struct perfdata_builder *builder)
{
    g_byte_array_unref(builder->bytes);
}
