/* Runs a view over an input. */
#include "host/output/view.h"

#include "host/base/error.h"
#include "host/output/guard.h"

struct filtered {
    struct filter *filter;
    struct sink sink;
};

static void filter_sample(void *context, const struct sample *sample)
{
    const struct filtered *filtered = context;

    if (filter_takes(filtered->filter, sample) && filtered->sink.sample)
        filtered->sink.sample(filtered->sink.context, sample);
}

static void filter_record(void *context, const struct record *record, const char *comm,
                          const struct place *place)
{
    const struct filtered *filtered = context;

    if (filtered->sink.all_records || filter_takes_record(filtered->filter, record, comm))
        filtered->sink.record(filtered->sink.context, record, comm, place);
}

bool view_read(struct input *input, struct filter *filter, const struct sink *wanted,
               GError **error)
{
    struct filtered filtered = {filter, *wanted};
    struct sink sink = *wanted;

    sink.context = &filtered;
    sink.sample = filter_sample;
    sink.record = wanted->record ? filter_record : nullptr;
    sink.chains |= filter_needs_chains(filter);
    sink.coarse &= !filter_needs_lines(filter);
    sink.lines |= filter_needs_lines(filter);
    return input_read(input, &sink, error);
}

static bool show(const struct view *view, const struct viewing *viewing, GError **error)
{
    struct sink sink = {};

    if (!view->begin(viewing, &sink, error))
        return false;
    sink.stop = &viewing->output->failed;

    const bool shown = view_read(viewing->input, viewing->filter, &sink, error) &&
                       (!view->finish || view->finish(sink.context, error));

    view->free(sink.context);
    return shown;
}

bool spares_input(const struct input *input, const char *path, GError **error)
{
    return output_spares(path, (const char *const[]){input->path, nullptr}, error);
}

int view_run(const struct view *view, const struct view_choice *choice, const void *options,
             const struct operands *operands, GError **error)
{
    struct viewing viewing = {options, input_open(&choice->input, operands, error)};
    bool good = false;

    if (viewing.input)
        viewing.filter = filter_new(&choice->filter, viewing.input->run, error);
    if (viewing.filter && spares_input(viewing.input, choice->output_path, error))
        viewing.output = output_open(choice->output_path, &choice->terminal, error);
    if (viewing.output) {
        good = show(view, &viewing, error);
        good &= output_close(viewing.output, error);
    }
    if (good) {
        filter_warn(viewing.filter);
        input_warn(viewing.input);
    }
    filter_free(viewing.filter);
    input_close(viewing.input);
    return good ? STATUS_OK : STATUS_BAD_INPUT;
}
