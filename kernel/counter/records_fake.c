/* Sums up the fake machine's blocks. */
#include "kernel/counter/records_fake.h"

#include "host/stream/block.h"
#include "kernel/counter/machine_fake.h"

static void add_record(struct summary *summary, const struct record *record)
{
    summary->records[record->kind]++;
    if (record->kind == RECORD_SAMPLE) {
        summary->weight += record->sample.period;
        summary->least_weight = MIN(summary->least_weight, record->sample.period);
        summary->most_weight = MAX(summary->most_weight, record->sample.period);
        summary->kernel_samples += record->sample.kernel;
        summary->kernel_weight += record->sample.kernel ? record->sample.period : 0;
        summary->labelled_samples += (record->sample.parts & BP_MASK_CUSTOM) != 0;
    } else if (record->kind == RECORD_COMM) {
        summary->restated_tasks += record->comm.cause == BP_COMM_RESTATED;
    } else if (record->kind == RECORD_THROTTLE) {
        summary->last_throttle = record->throttle;
    } else if (record->kind == RECORD_COUNTS) {
        const struct event_counts *first = &record->counts.counts[0];

        summary->counts[record->counts.kind]++;
        summary->last_count[record->counts.kind] = first->count;
        if (record->counts.kind == BP_COUNTS_FINAL) {
            summary->taken += first->samples;
            summary->final_count += first->count;
        }
    }
}

struct summary machine_summary(void)
{
    struct run *run = run_from_control(machine.system.control);
    struct block_decoder decoder;
    struct summary summary = {.least_weight = UINT64_MAX};
    struct bp_block last[MACHINE_CPUS] = {0};
    uint32_t sequence[MACHINE_CPUS] = {0};

    for (guint i = 0; i < machine.blocks->len; i++) {
        gsize size;
        const void *block = g_bytes_get_data(machine.blocks->pdata[i], &size);
        struct bp_block header;
        struct record record;

        g_assert_true(block_read_header(run, block, size, &header));
        g_assert_cmpuint(header.sequence, ==, sequence[header.cpu]++);
        block_decoder_start(&decoder, run, block);
        for (uint64_t time = last[header.cpu].end_time; block_decode(&decoder, &record);) {
            g_assert_cmpuint(record.time, >=, time);
            time = record.time;
            add_record(&summary, &record);
        }
        g_assert_false(decoder.broken);
        summary.lost_samples += header.lost_samples - last[header.cpu].lost_samples;
        summary.lost_task_records += header.lost_task_records - last[header.cpu].lost_task_records;
        last[header.cpu] = header;
    }
    run_free(run);
    return summary;
}
