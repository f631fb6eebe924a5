/* bareperf info: what a recording holds. */
#include "host/cli/command.h"
#include "host/output/summary.h"

static const struct option_spec options[] = {
    OPTION("json", 0, OPTION_SET, struct info_options, json, nullptr, "print one JSON object"),
    {},
};

static int run(void *values, const struct operands *operands, GError **error)
{
    const struct info_options *chosen = values;

    return view_run(&info_view, &chosen->view, chosen, operands, error);
}

const struct command info_command = {
    .name = "info",
    .summary = "say what a recording holds, and whether it is whole",
    .usage = "[FILE] [--json]",
    .groups =
        (const struct option_group[]){
            {"Output", options, 0},
            {"Input", input_options, offsetof(struct info_options, view.input)},
            {},
        },
    .defaults = &(const struct info_options){.view.terminal.no_pager = true},
    .size = sizeof(struct info_options),
    .run = run,
};
