/* Blocks of CPU buffers, end to end, as a live target gives them to stat and to a view. */
#include "host/stat/ledger.h"
#include "host/stat/print.h"
#include "host/stat/regions.h"
#include "host/stream/merge.h"
#include "qemu-tests/fuzz/fuzz.h"

struct counting {
    const struct run *run;
    enum scope scope;
    struct stat_printer printer;
    struct ledger *ledger;
    struct regions *regions;
};

static struct run *describe(void)
{
    static const struct bp_event events[] = {
        {BP_TYPE_HARDWARE, .config = BP_CYCLES, .period = 1000},
        {BP_TYPE_IBS_OP, .period = 1000},
        {BP_TYPE_IBS_FETCH, .period = 1000},
        {BP_TYPE_SOFTWARE, .config = BP_PAGE_FAULTS, .period = 1},
        {BP_TYPE_SOFTWARE, .config = BP_TASK_CLOCK, .period = 1000},
        {BP_TYPE_HARDWARE, .config = BP_INSTRUCTIONS},
    };
    struct run *run = run_new();

    run->machine.cpus = 2;
    run->machine.kernel_base = UINT64_C(1) << 63;
    run->machine.pmu.ibs_capabilities = UINT32_MAX;
    run->settings.interval = 1000000;
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        run_add_event(run, "event", &events[i]);
    return run;
}

static void take_sample(void *context, const struct sample *sample)
{
    const struct counting *counting = context;

    g_assert(sample->record->cpu < counting->run->machine.cpus);
    g_assert(sample->record->sample.event < counting->run->event_count);
    g_assert(g_utf8_validate(sample->comm, -1, nullptr));
    g_assert(sample->frame_count > 0 && sample->frames[sample->frame_count - 1].place);
}

static void take_record(void *context, const struct record *record, const char *comm,
                        const struct place *place)
{
    struct counting *counting = context;

    (void)place;
    if (ledger_interval_is_due(counting->ledger, record)) {
        struct results *results = results_new(counting->run, true);
        const uint64_t end =
            ledger_report_interval(counting->ledger, counting->scope, false, results);

        stat_print_interval(&counting->printer, results, end);
        results_free(results);
    }
    ledger_take(counting->ledger, record, comm);
    regions_take(counting->regions, record);
}

static void print_totals(struct counting *counting)
{
    struct results *results = results_new(counting->run, true);

    ledger_report(counting->ledger, counting->scope, results);
    regions_report(counting->regions, counting->run, results);
    stat_print_totals(&counting->printer, results);
    results_free(results);
}

static void add_blocks(struct merge *merge, struct bp_bytes input)
{
    while (input.size > 0) {
        const struct bp_bytes rest = input;
        uint8_t records[UINT16_MAX];
        struct bp_block header;

        fuzz_take(&input, &header, sizeof header);
        fuzz_take(&input, records, header.length);
        merge_add_block(merge, rest.data, rest.size - input.size);
    }
    merge_flush(merge);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct run *run = describe();
    struct images *images = images_new(nullptr, nullptr);
    struct counting counting = {run,
                                size % SCOPE_REGION,
                                {.file = stdout, .json = size % 2, .subject = "it"},
                                ledger_new(run),
                                regions_new(run->event_count)};
    const struct sink sink = {&counting, take_sample, take_record, .chains = true, .data = true};
    struct stream *stream = stream_new(run, images, &sink);
    struct merge *merge = merge_new(stream);

    add_blocks(merge, (struct bp_bytes){data, size});
    print_totals(&counting);
    totals_warn(stream_totals(stream), run);
    merge_free(merge);
    stream_free(stream);
    regions_free(counting.regions);
    ledger_free(counting.ledger);
    images_free(images);
    run_free(run);
    return 0;
}
