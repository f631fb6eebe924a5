/* bareperf pull: saves what a target's buffers hold now, and changes nothing in it. */
#include "host/base/error.h"
#include "host/cli/command.h"
#include "host/session/describe.h"
#include "host/session/recorder.h"

struct pull_options {
    const char *link;
    const char *output;
    GPtrArray *images;
};

static const struct option_spec pull_options[] = {
    OPTION("target", 0, OPTION_TEXT, struct pull_options, link, "LINK",
           "where the buffers are, such as mem:FILE or log:FILE"),
    OPTION("output", 'o', OPTION_TEXT, struct pull_options, output, "FILE",
           "where to write (default " RECORDING_DEFAULT_PATH ")"),
    {},
};

static const struct option_group groups[] = {
    {"Options", pull_options, 0},
    {"Symbols", image_options, offsetof(struct pull_options, images)},
    {},
};

static bool save(struct link *link, const struct bp_control *control,
                 const struct pull_options *options, struct images *images, GError **error)
{
    struct recorder recorder = {.path = options->output};
    const struct run_sink sink = recorder_sink(&recorder);
    struct run *run = describe_run(control, &(struct machine_options){});

    run->target = g_strdup(options->link);
    run->unrepeatable = g_strdup("it was pulled from a target's buffers");
    if (control->state.crashed) {
        run->outcome = g_strdup("the kernel panicked");
        note("the kernel had panicked; these are its last samples");
    }

    bool saved = sink.begin(sink.context, run, images, error);

    if (saved) {
        saved = link->type->take_blocks(link, LINK_ALL,
                                        &(struct block_sink){sink.block, sink.context}, error);
        if (!saved && !run->outcome)
            run->outcome = g_strdup((*error)->message);
        saved &= sink.end(sink.context, saved ? error : nullptr);
    }
    run_free(run);
    return saved;
}

static bool pull(const struct pull_options *options, GError **error)
{
    if (!recorder_check_path(options->output,
                             &(struct measure_options){.target.link = options->link}, nullptr,
                             error))
        return false;

    g_autoptr(Link) link = link_open(options->link, LINK_LOOK, error);
    struct bp_control control;

    if (!link || !link->type->read_control(link, &control, error))
        return false;
    if (control.state.phase == BP_PHASE_IDLE)
        return refuse(error, "%s has buffers, but nothing was measured (bareperf record does that)",
                      link->name);

    struct images *images = images_new(options->images, error);
    const bool saved = images && save(link, &control, options, images, error);

    g_clear_pointer(&images, images_free);
    return saved;
}

static int run_pull(void *values, const struct operands *operands, GError **error)
{
    struct pull_options *options = values;
    char **words = operands->words[0] || !operands->rest ? operands->words : operands->rest;

    if (g_strv_length(words) + (options->link != nullptr) != 1)
        (void)refuse(error, "give one place to pull from: --target LINK, or a FILE");
    else if (words[0])
        options->link = words[0];
    return !*error && pull(options, error) ? STATUS_OK : STATUS_BAD_INPUT;
}

const struct command pull_command = {
    .name = "pull",
    .summary = "save what a target's buffers hold, after a crash too",
    .usage = "--target LINK [-o FILE]\nFILE [-o FILE]",
    .description =
        "mem:FILE is a running target's RAM, a memory file that was left over, a raw RAM "
        "image, or a dump from QEMU's dump-guest-memory. log:FILE is the saved console "
        "of a kernel that prints its blocks. For a bare FILE, its content decides.",
    .operands = OPERANDS_WORDS,
    .groups = groups,
    .defaults = &(const struct pull_options){.output = RECORDING_DEFAULT_PATH},
    .size = sizeof(struct pull_options),
    .run = run_pull,
};
