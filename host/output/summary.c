/* The info view, and the heading of the others. */
#include "host/output/summary.h"

#include <inttypes.h>

#include "host/base/error.h"
#include "host/base/text.h"
#include "host/stream/json.h"

enum {
    LABEL_WIDTH = 14
};

char *summary_event_title(const struct run_event *event)
{
    return g_strconcat(event->name, event->modelled ? " (modelled)" : "",
                       event->unsupported ? " (not supported)" : "", nullptr);
}

void summary_note_modelled(const struct run_event *event)
{
    if (event->modelled)
        note("the event %s is modelled", event->name);
}

void summary_print(struct output *output, struct input *input)
{
    const struct totals *totals = stream_totals(input->stream);
    g_autoptr(GPtrArray) caveats = totals_caveats(totals, input->run);

    if (run_is_exact(input->run))
        output_text(output, "# Exact counts, with no sampling\n");
    else
        output_format(output, "# %" PRIu64 " sample%s, %" PRIu64 " lost, %s\n", totals->samples,
                      text_plural(totals->samples), totals->lost.samples,
                      totals->throttled ? "throttled" : "not throttled");
    for (guint i = 0; i < caveats->len; i++)
        output_format(output, "# Warning: %s\n", (const char *)caveats->pdata[i]);
}

void summary_to_json(json_object *json, struct input *input)
{
    const struct totals *totals = stream_totals(input->stream);
    g_autoptr(GPtrArray) caveats = totals_caveats(totals, input->run);

    json_put_number(json, "samples", totals->samples);
    json_put_number(json, "lost", totals->lost.samples);
    if (totals->counted)
        json_put_number(json, "taken", totals->taken);
    else
        json_put_text(json, "taken", nullptr);
    json_put_number(json, "throttled", totals->throttled);
    json_put_flag(json, "complete", totals_complete(totals));
    json_put_texts(json, "warnings", caveats);
}

/* Not those that were merely given with --image. */
static bool belongs_to_run(const struct image *image)
{
    return image->used || image->placement == PLACED_BY_MAPS;
}

static const char *file_state(struct image *image)
{
    if (!image->used)
        return "not sampled";
    if (image_find_files(image))
        return "found";
    return image->state == IMAGE_REBUILT ? "rebuilt" : "missing";
}

static void images_to_json(json_object *array, const GPtrArray *images)
{
    for (guint i = 0; i < images->len; i++) {
        struct image *image = images->pdata[i];

        if (!belongs_to_run(image))
            continue;

        json_object *entry = json_append_object(array);
        g_autofree char *id = build_id_text(&image->build_id);

        json_put_text(entry, "name", image->name);
        json_put_text(entry, "path", image->path);
        json_put_text(entry, "build_id", id);
        json_put_text(entry, "state", file_state(image));
        json_put_text(entry, "file", image->file);
    }
}

static json_object *info_to_json(struct input *input)
{
    const struct totals *totals = stream_totals(input->stream);
    json_object *json = run_to_json(input->run);
    json_object *events = json_object_object_get(json, "events");

    json_put_text(json, "format", input->format->name);
    summary_to_json(json, input);
    json_put_flag(json, "repeatable", !input->run->unrepeatable);
    json_put_number(json, "lost_task_records", totals->lost.task_records);
    json_put_number(json, "lost_other_records", totals->lost.other_records);
    json_put_number(json, "missing_blocks", totals->lost.blocks);
    json_put_number(json, "damaged_bytes", totals->damaged_bytes);
    json_put_number(json, "kernel_samples", totals->kernel_samples);
    json_put_number(json, "idle_samples", totals->halted_samples);
    json_put_number(json, "first_sample_ns", totals->first_time);
    json_put_number(json, "last_sample_ns", totals->last_time);
    for (uint32_t i = 0; i < input->run->event_count; i++) {
        json_object *event = json_object_array_get_idx(events, i);

        json_put_number(event, "samples", totals->events[i].samples);
        json_put_number(event, "weight", totals->events[i].weight);
        if (totals->counted) {
            json_put_number(event, "taken", totals->events[i].counts.samples);
            json_put_number(event, "count", totals->events[i].counts.count);
        }
    }

    json_object *records = json_put_object(json, "records");

    for (enum record_kind kind = 0; kind <= RECORD_LOSS; kind++)
        json_put_number(records, record_kind_name(kind), totals->records[kind]);
    images_to_json(json_put_array(json, "images"), images_list(input->images));
    return json;
}

static void print_label(struct output *output, const char *label)
{
    output_padded(output, label, -LABEL_WIDTH);
}

static void print_field(struct output *output, const char *margin, const char *label,
                        const char *text)
{
    if (!text || text[0] == '\0')
        return;
    output_text(output, margin);
    print_label(output, label);
    output_format(output, "%s\n", text);
}

static void print_run(struct output *output, const struct input *input, const char *margin)
{
    const struct run *run = input->run;
    const struct bp_pmu_report *pmu = &run->machine.pmu;
    const char *brand =
        images_intern(input->images, (struct bp_bytes){pmu->brand, sizeof pmu->brand});
    g_autofree char *cpus =
        g_strdup_printf("%u%s%s", run->machine.cpus, brand[0] ? " x " : "", brand);
    g_autofree char *repeatable =
        g_strconcat(run->unrepeatable ? "no: " : "yes", run->unrepeatable, nullptr);

    print_field(output, margin, "Format", input->format->name);
    print_field(output, margin, "Command", run->command_line);
    print_field(output, margin, "Target", run->target);
    print_field(output, margin, "CPUs", cpus);
    print_field(output, margin, "Virtual PMU", run->cpu_model);
    print_field(output, margin, "Repeatable", repeatable);
    print_field(output, margin, "Outcome", run->outcome);
}

void summary_print_header(struct output *output, const struct input *input)
{
    print_run(output, input, "# ");
    output_text(output, "#\n");
}

/* Cut down and not rounded, as in script, so that --time takes them. */
static double shown_seconds(uint64_t nanoseconds)
{
    return (double)(nanoseconds - nanoseconds % 1000) / 1e9;
}

static void print_totals(struct output *output, const struct totals *totals)
{
    print_field(output, "", "Complete", totals_complete(totals) ? "yes" : "no");
    print_label(output, "Samples");
    output_format(output, "%" PRIu64 " kept, %" PRIu64 " lost", totals->samples,
                  totals->lost.samples);
    if (totals->counted)
        output_format(output, ", %" PRIu64 " taken", totals->taken);
    output_format(output, "; %.1f%% in the kernel\n",
                  percent_of(totals->kernel_samples, totals->samples));
    print_label(output, "Time");
    output_format(output, "%.6f to %.6f s\n", shown_seconds(totals->first_time),
                  shown_seconds(totals->last_time));
    print_label(output, "Records");
    for (enum record_kind kind = 0; kind <= RECORD_LOSS; kind++) {
        if (kind == RECORD_SAMPLE || totals->records[kind] != 0)
            output_format(output, "%s%" PRIu64 " %s", kind ? ", " : "", totals->records[kind],
                          record_kind_name(kind));
    }
    output_char(output, '\n');
}

static void print_events(struct output *output, const struct run *run, const struct totals *totals)
{
    for (uint32_t i = 0; i < run->event_count; i++) {
        const struct bp_event *event = &run->events[i].event;
        g_autofree char *title = summary_event_title(&run->events[i]);

        print_label(output, i == 0 ? "Events" : "");
        output_format(output, "%s: %" PRIu64 " sample%s", title, totals->events[i].samples,
                      text_plural(totals->events[i].samples));
        if (event->frequency != 0)
            output_format(output, ", %u a second", event->frequency);
        else if (event->period != 0)
            output_format(output, ", one in %" PRIu64, run_weight(run, i, event->period));
        output_text(output, run->settings.flags & BP_CHAINS ? ", with call chains\n" : "\n");
    }
}

static void print_images(struct output *output, const GPtrArray *images)
{
    const char *label = "Images";

    for (guint i = 0; i < images->len; i++) {
        struct image *image = images->pdata[i];
        g_autofree char *id = build_id_text(&image->build_id);

        if (!belongs_to_run(image))
            continue;
        print_label(output, label);
        output_format(output, "%-40s  %s (%s)\n", id[0] ? id : "no build id", image->path,
                      file_state(image));
        label = "";
    }
}

static bool begin_info(const struct viewing *viewing, struct sink *sink, GError **error)
{
    (void)error;
    *sink = (struct sink){
        .context = g_memdup2(viewing, sizeof *viewing), .chains = true, .nameless = true};
    return true;
}

static bool finish_info(void *state, GError **error)
{
    const struct viewing *viewing = state;
    const struct info_options *options = viewing->options;
    struct input *input = viewing->input;

    (void)error;
    if (options->json) {
        output_json(viewing->output, info_to_json(input), true);
        return true;
    }
    print_run(viewing->output, input, "");
    print_totals(viewing->output, stream_totals(input->stream));
    print_events(viewing->output, input->run, stream_totals(input->stream));
    print_images(viewing->output, images_list(input->images));
    return true;
}

const struct view info_view = {begin_info, finish_info, g_free};
