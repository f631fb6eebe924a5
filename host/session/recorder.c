/* Writes a run to a file, with progress on a terminal and a summary at the end. */
#include "host/session/recorder.h"

#include <inttypes.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/base/paths.h"
#include "host/machine/status_line.h"
#include "host/session/inputs.h"
#include "host/session/notes.h"

enum {
    PROGRESS_INTERVAL = G_USEC_PER_SEC / 2,
    FEW_SAMPLES = 100,
};

static char *summary(const struct recording *recording)
{
    const struct totals *totals = recording_totals(recording);
    g_autofree char *size = g_format_size(recording_size(recording));

    return g_strdup_printf("%" PRIu64 " sample%s, %" PRIu64 " lost, %s", totals->samples,
                           totals->samples == 1 ? "" : "s", totals->lost.samples, size);
}

bool recorder_check_path(const char *path, const struct measure_options *options, char **command,
                         GError **error)
{
    g_autofree char *old = recording_keeps_earlier(path) ? recording_old_path(path) : nullptr;

    if (isatty(path_descriptor(path)))
        return refuse(error, "a recording is not text (give -o a file, or use a pipe)");
    return recording_check_path(path, error) &&
           measure_spares_inputs(options, command, path, error) &&
           measure_spares_inputs(options, command, old, error);
}

/* The second machine gets PATH.2, and so on. Nothing is made beside a device or a pipe. */
static char *choose_file(const struct recorder *recorder, GError **error)
{
    const char *path = recorder->path;

    if (recorder->runs == 1 || path_is_same(path, "/dev/null"))
        return g_strdup(path);
    if (path_descriptor(path) < 0 && g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return g_strdup_printf("%s.%u", path, recorder->runs);
    (void)refuse(error, "%s takes only one machine's recording (give -o FILE)",
                 g_str_equal(path, "-") ? "standard output" : path);
    return nullptr;
}

static bool begin(void *context, struct run *run, struct images *images, GError **error)
{
    struct recorder *recorder = context;

    run->command_line = g_strdup(recorder->command_line);
    recorder->run = run;
    recorder->images = images;
    recorder->shown_at = g_get_monotonic_time();
    if (recorder->wants_addresses && recorder->runs == 0)
        note_missing_addresses(run);
    recorder->runs++;
    recorder->file = choose_file(recorder, error);
    if (!recorder->file)
        return false;
    recorder->recording =
        recording_create(recorder->file, run, images, &(struct sink){.record = note_fault}, error);
    if (!recorder->recording)
        g_clear_pointer(&recorder->file, g_free);
    return recorder->recording != nullptr;
}

static bool add_block(void *context, const struct bp_block *block, GError **error)
{
    const struct recorder *recorder = context;

    return recording_add_block(recorder->recording, block, sizeof *block + block->length, error);
}

static bool show_progress(void *context)
{
    struct recorder *recorder = context;
    const int64_t now = g_get_monotonic_time();

    if (now - recorder->shown_at < PROGRESS_INTERVAL)
        return true;
    recorder->shown_at = now;
    /* From outside, the guest has the terminal to itself. */
    if (!recorder->quiet && recorder->run->origin != RUN_OUTSIDE) {
        g_autofree char *text = summary(recorder->recording);

        status_line_show(text);
    }
    return true;
}

static bool is_too_short(const struct recorder *recorder)
{
    const struct run *run = recorder->run;
    const struct totals *totals = recording_totals(recorder->recording);

    if (run->event_count == 0 || !run->events->event.frequency || run->outcome)
        return false;
    /* From outside, the verdict says why there are none. --exact needs the virtual PMU. */
    if (run->origin == RUN_OUTSIDE ? totals->samples == 0 : run->unrepeatable != nullptr)
        return false;
    return totals->samples - totals->halted_samples < FEW_SAMPLES;
}

static bool end(void *context, GError **error)
{
    struct recorder *recorder = context;
    const bool finished = recording_finish(recorder->recording, error);

    status_line_give_way(true);
    if (finished) {
        g_autofree char *text = summary(recorder->recording);

        totals_warn(recording_totals(recorder->recording), recorder->run);
        images_warn(recorder->images);
        if (recorder->run->origin == RUN_CORE)
            images_warn_of_unchecked(recorder->images);
        if (!recorder->quiet)
            note("wrote %s: %s", recorder->file, text);
        if (!recorder->quiet && is_too_short(recorder))
            note("that is too few for a profile (raise -F, or count every instruction with "
                 "--exact)");
    }
    g_clear_pointer(&recorder->recording, recording_free);
    g_clear_pointer(&recorder->file, g_free);
    return finished;
}

struct run_sink recorder_sink(struct recorder *recorder)
{
    return (struct run_sink){recorder, begin, add_block, show_progress, end};
}
