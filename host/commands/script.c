/* bareperf script: every sample, one after another. */
#include "host/output/script.h"

#include "host/base/error.h"
#include "host/cli/command.h"

#define FLAG(name, letter, field, help) \
    OPTION(name, letter, OPTION_SET, struct script_options, field, nullptr, help)

static const struct option_spec options[] = {
    OPTION("fields", 'F', OPTION_TEXT, struct script_options, fields, "[+|-]FIELD,...",
           "from comm, pid, tid, cpu, time, period, event, addr, ip, sym, symoff, dso, srcline"),
    FLAG("json", 0, json, "print one JSON object a line, with every IBS field"),
    FLAG("dump-raw-trace", 'D', dump, "show every record, with its bytes, mask and IBS fields"),
    FLAG("header", 0, header, "start with what was measured, as comment lines"),
    FLAG("ns", 0, nanoseconds, "show times to the nanosecond"),
    FLAG("hide-call-graph", 'G', hide_chains, "show only the sampled instruction"),
    FLAG("inline", 0, inlines, "show inlined functions in call chains"),
    FLAG("show-task-events", 0, task_records, "show forks, execs, renamings and exits"),
    FLAG("show-mmap-events", 0, mmap_records, "show maps"),
    FLAG("show-lost-events", 0, loss_records, "show loss and throttling where they happened"),
    OPTION_OF_PERF("force", 'f'),
    {},
};

static int run(void *values, const struct operands *operands, GError **error)
{
    const struct script_options *chosen = values;

    if (chosen->json && chosen->fields) {
        (void)refuse(error, "--json has every field, and takes no --fields (leave one out)");
        return STATUS_BAD_INPUT;
    }
    return view_run(chosen->json ? &script_json_view : &script_view, &chosen->view, chosen,
                    operands, error);
}

const struct command script_command = {
    .name = "script",
    .summary = "list a recording's samples in time order",
    .usage = "[FILE] [OPTION...]",
    .description = "The layout is that of `perf script`: task, thread, CPU, seconds, period, event "
                   "and address, with the call chain below. Custom payloads and faults are listed "
                   "too.",
    .groups = (const struct option_group[]){{"Output", options, 0},
                                            VIEW_GROUPS(struct script_options),
                                            TERMINAL_GROUP(struct script_options),
                                            {}},
    .size = sizeof(struct script_options),
    .run = run,
};
