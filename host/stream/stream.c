/* Keeps the totals and the task table, and names what passes through. */
#include "host/stream/stream.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "host/base/budget.h"
#include "host/base/error.h"
#include "host/match/kept.h"
#include "host/stream/unwind.h"
#include "host/vpmu/outside/protocol.h"

enum {
    HOMELESS_SHARE = 100 /* up to one sample in this many may be in no image without a word */
};

struct stream {
    const struct run *run;
    struct sink sink;
    struct ibs_cpu ibs;
    struct totals totals;
    struct event_counts *latest[BP_MAX_CPUS]; /* each CPU's, for each event */
    uint64_t homeless;                        /* samples in no image */
    bool stopped;

    /* The task of the last record, while no other record can have changed it. */
    bool have_task;
    struct bp_task_id task;
    const char *comm;

    struct frame frames[FRAMES_MAX];
    struct resolver resolver;
};

struct stream *stream_new(const struct run *run, struct images *images, const struct sink *sink)
{
    struct stream *stream = g_new0(struct stream, 1);

    stream->run = run;
    if (sink)
        stream->sink = *sink;
    stream->ibs = ibs_cpu_of(run);
    stream->totals.events = g_new0(struct event_totals, run->event_count);
    resolver_init(&stream->resolver, run, images);
    return stream;
}

void stream_free(struct stream *stream)
{
    if (!stream)
        return;
    for (size_t cpu = 0; cpu < G_N_ELEMENTS(stream->latest); cpu++)
        g_free(stream->latest[cpu]);
    resolver_clear(&stream->resolver);
    g_free(stream->totals.events);
    g_free(stream);
}

/* For perf.data, the same names as perf gives. */
static const char *name_stranger(const struct stream *stream, struct bp_task_id task)
{
    char name[sizeof ":-2147483648"];

    if (stream->run->origin != RUN_PERF)
        g_strlcpy(name, task.tid == 0 || task.pid == BP_KERNEL_PID ? "kernel" : "[unknown]",
                  sizeof name);
    else if (task.tid == 0)
        g_strlcpy(name, "swapper", sizeof name);
    else
        snprintf(name, sizeof name, ":%d", (int32_t)task.tid);
    return images_intern(stream->resolver.images, (struct bp_bytes){name, strlen(name)});
}

static void switch_to(struct stream *stream, struct bp_task_id task)
{
    if (stream->have_task && stream->task.pid == task.pid && stream->task.tid == task.tid)
        return;

    const struct task_view view = tasks_find(stream->resolver.tasks, task);

    stream->have_task = true;
    stream->task = task;
    stream->comm = view.comm ? view.comm : name_stranger(stream, task);
    resolver_switch(&stream->resolver, view.space);
}

static void count_sample(struct totals *totals, const struct run *run, const struct record *record)
{
    const struct sample_record *sample = &record->sample;
    const uint64_t count = run_sample_count(run, sample->event, sample->period);

    if (totals->samples == 0 || record->time < totals->first_time)
        totals->first_time = record->time;
    totals->last_time = MAX(totals->last_time, record->time);
    totals->samples += count;
    totals->kernel_samples += sample->kernel ? count : 0;
    totals->halted_samples += sample->parts & BP_MASK_HALTED ? count : 0;
    totals->cut_chains += sample->context_count != 0 &&
                          (sample->contexts[sample->context_count - 1].flags & BP_CONTEXT_CUT);
    totals->events[sample->event].samples += count;
    totals->events[sample->event].weight += sample->period;
    /* The target's own counts have each record as one sample. */
    totals->taken += count - 1;
    totals->events[sample->event].counts.samples += count - 1;
}

static void find_data(struct stream *stream, const struct sample_record *raw, struct sample *sample)
{
    sample->has_data = true;
    if (raw->parts & BP_MASK_IBS_OP)
        sample->has_data = ibs_get(&stream->ibs, raw, IBS_OP_ADDRESS, &sample->data_address);
    else
        sample->data_address = raw->address;
    if (sample->has_data && stream->sink.data)
        sample->data_symbol =
            resolver_data(&stream->resolver, sample->data_address, &sample->data_offset);
}

static void find_target(struct stream *stream, const struct sample_record *raw,
                        struct sample *sample)
{
    uint64_t target;

    if (!ibs_get(&stream->ibs, raw, IBS_OP_TARGET, &target))
        return;
    sample->target = resolver_place(&stream->resolver, target, raw->kernel);
    if (!sample->target->image)
        sample->target = resolver_place(&stream->resolver, target, !raw->kernel);
}

static void find_frames(struct stream *stream, const struct sample_record *raw,
                        struct sample *sample)
{
    struct resolver *resolver = &stream->resolver;
    struct frame *first = stream->frames;

    if (stream->sink.nameless) {
        *first =
            (struct frame){raw->pc, resolver_image(resolver, raw->pc, raw->kernel), raw->kernel};
        unwind_images(resolver, raw);
    } else if (stream->sink.chains && raw->context_count != 0) {
        sample->frame_count = unwind(resolver, &stream->ibs, raw, first);
        sample->own_address = first->place->address;
    } else if (stream->sink.coarse) {
        *first = (struct frame){
            raw->pc, resolver_function(resolver, raw->pc, raw->kernel, &sample->own_address),
            raw->kernel};
    } else {
        *first =
            (struct frame){raw->pc, resolver_place(resolver, raw->pc, raw->kernel), raw->kernel};
        sample->own_address = first->place->address;
    }
}

static void pass_sample(struct stream *stream, const struct record *record)
{
    const struct sample_record *raw = &record->sample;

    switch_to(stream, record->task);

    struct sample sample = {record, stream->comm, stream->frames, 1,
                            run_sample_count(stream->run, raw->event, raw->period)};

    find_frames(stream, raw, &sample);
    if (!stream->frames[0].place->image && !(raw->parts & BP_MASK_HALTED))
        stream->homeless += sample.count;
    if (raw->parts & (BP_MASK_IBS_OP | BP_MASK_ADDRESS))
        find_data(stream, raw, &sample);
    if (stream->sink.data && (raw->parts & BP_MASK_IBS_OP))
        find_target(stream, raw, &sample);
    stream->sink.sample(stream->sink.context, &sample);
}

/* Counts run from the start, so a CPU's new ones replace its last. */
static void update_counts(struct stream *stream, const struct record *record)
{
    const struct counts_record *counts = &record->counts;

    if (counts->kind > BP_COUNTS_FINAL || record->cpu >= G_N_ELEMENTS(stream->latest))
        return;
    if (!stream->latest[record->cpu])
        stream->latest[record->cpu] = g_new0(struct event_counts, stream->run->event_count);
    for (uint32_t i = 0; i < counts->event_count; i++) {
        const struct event_counts *now = &counts->counts[i];
        struct event_counts *last = &stream->latest[record->cpu][counts->first_event + i];
        struct event_counts *sum = &stream->totals.events[counts->first_event + i].counts;

        sum->count += now->count - last->count;
        sum->enabled += now->enabled - last->enabled;
        sum->running += now->running - last->running;
        sum->samples += now->samples - last->samples;
        stream->totals.taken += now->samples - last->samples;
        *last = *now;
    }
    stream->totals.counted |= counts->kind == BP_COUNTS_FINAL;
}

static void add_loss(struct loss_record *sum, const struct loss_record *loss)
{
    sum->samples += loss->samples;
    sum->task_records += loss->task_records;
    sum->other_records += loss->other_records;
    sum->blocks += loss->blocks;
}

static void pass_other(struct stream *stream, const struct record *record)
{
    const struct place *place = nullptr;

    if (record->kind == RECORD_COUNTS)
        update_counts(stream, record);
    else if (record->kind == RECORD_LOSS)
        add_loss(&stream->totals.lost, &record->loss);
    else if (record->kind == RECORD_THROTTLE)
        stream->totals.throttled += record->throttle != 0;
    stream->totals.bad_records += !tasks_follow(stream->resolver.tasks, record);
    stream->have_task = false;
    if (!stream->sink.record)
        return;
    switch_to(stream, record->task);
    if (record->kind == RECORD_FAULT) {
        place = resolver_place(&stream->resolver, record->fault.pc, false);
        if (!place->image)
            place = resolver_place(&stream->resolver, record->fault.pc, true);
    }
    stream->sink.record(stream->sink.context, record, stream->comm, place);
}

/* Passes on the maps that the page would have had, had the images been given at the time. */
static void pass_kept_page(struct stream *stream, const struct record *record)
{
    const uint64_t start = record->mmap.start;
    struct record made = *record;

    switch_to(stream, record->task);

    const struct map *before =
        space_floor(stream->resolver.spaces[record->task.pid == BP_KERNEL_PID],
                    start + record->mmap.length - 1);

    made.mmap.offset = start;
    made.mmap.path = (struct bp_bytes){OUTSIDE_NAMELESS_CODE, strlen(OUTSIDE_NAMELESS_CODE)};
    if (before && before->start >= start)
        pass_other(stream, &made);
    made.mmap = record->mmap;
    if (kept_code_place(stream->run->code, &made.mmap))
        pass_other(stream, &made);
}

void stream_push(struct stream *stream, const struct record *record)
{
    stream->stopped |= budget_is_overspent();
    if (stream->stopped)
        return;
    stream->totals.records[record->kind]++;
    if (record->kind == RECORD_MMAP && stream->run->code && kept_code_number(&record->mmap)) {
        pass_kept_page(stream, record);
    } else if (record->kind != RECORD_SAMPLE) {
        pass_other(stream, record);
    } else {
        count_sample(&stream->totals, stream->run, record);
        if (stream->sink.sample)
            pass_sample(stream, record);
    }
    stream->stopped = stream->sink.stop && *stream->sink.stop;
}

bool stream_wants_chains(const struct stream *stream)
{
    return stream->sink.chains;
}

bool stream_stopped(const struct stream *stream)
{
    return stream->stopped;
}

static const char *why_homeless(const struct stream *stream)
{
    if (stream->totals.lost.blocks != 0 && tasks_have_maps(stream->resolver.tasks))
        return ", as their maps were in blocks that are gone";
    return " (name them with --image FILE[@ADDRESS])";
}

static void warn_of_unchecked(const struct images *images)
{
    const GPtrArray *all = images_list(images);

    for (guint i = 0; i < all->len; i++) {
        const struct image *image = all->pdata[i];

        if (image->used && !image->recorded && image->placement != PLACED_BY_MAPS)
            warning("this recording holds no code to check %s against, so another build would give "
                    "wrong names (record again to be sure)",
                    image->name);
    }
}

void stream_warn(const struct stream *stream)
{
    if (stream->run->code)
        kept_code_warn(stream->run->code);
    else if (stream->run->origin == RUN_OUTSIDE)
        warn_of_unchecked(stream->resolver.images);
    else if (stream->run->origin == RUN_CORE)
        images_warn_of_unchecked(stream->resolver.images);
    images_warn(stream->resolver.images);
    if (stream->sink.lines)
        images_warn_of_lines(stream->resolver.images);
    if (stream->run->origin != RUN_PERF &&
        stream->homeless > stream->totals.samples / HOMELESS_SHARE)
        warning("%" PRIu64 " of %" PRIu64 " samples are in no known image%s", stream->homeless,
                stream->totals.samples, why_homeless(stream));
}

const struct run *stream_run(const struct stream *stream)
{
    return stream->run;
}

struct totals *stream_totals(struct stream *stream)
{
    return &stream->totals;
}
