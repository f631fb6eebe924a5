/* Their table, and which of them go together. */
#include "host/outside/options.h"

#include "host/base/error.h"
#include "host/session/options.h"

#define ROW(name, kind, field, ...) \
    OPTION(name, 0, kind, struct outside_options, field, __VA_ARGS__)

const struct option_spec outside_option_table[] = {
    ROW("vm", OPTION_SET, vm, nullptr,
        "measure the kernel that COMMAND runs in QEMU, unchanged, from outside"),
    ROW("from", OPTION_TEXT, from, "SYMBOL",
        "begin when this function is first reached, or at '" OUTSIDE_FROM_RESET
        "' (default: at an image's first instruction)"),
    ROW("until", OPTION_TEXTS, until, "SYMBOL", "end when this function is reached"),
    ROW("inside", OPTION_TEXTS, inside, "SYMBOL",
        "only this function and what it calls, less interrupts and other tasks"),
    ROW("idle", OPTION_TEXTS, idle, "SYMBOL", "this function is an idle loop that polls"),
    ROW("from-output", OPTION_TEXT, from_output, "TEXT",
        "begin when the guest has printed this, on a serial or debug port or the text screen"),
    ROW("until-output", OPTION_TEXTS, until_output, "TEXT", "end when it has printed this"),
    ROW("fail-output", OPTION_TEXTS, fail_output, "TEXT", "count it as crashed if it prints this"),
    ROW("input", OPTION_TEXT, input, "FILE", "type this into its first serial port"),
    ROW("paused", OPTION_SET, paused, nullptr, "wait for SIGUSR1; SIGUSR2 pauses again"),
    ROW("control", OPTION_TEXT, control, "FIFO", "take enable, disable and stop from this FIFO"),
    ROW("success-status", OPTION_NUMBERS, success_statuses, "N",
        "any other exit status of COMMAND is a failure", .maximum = UINT8_MAX),
    {},
};

static const char *vm_option_given(const struct outside_options *options)
{
    if (options->input)
        return "--input";
    if (options->paused || options->control)
        return options->paused ? "--paused" : "--control";
    return options->success_statuses ? "--success-status" : nullptr;
}

bool outside_is_chosen(const struct outside_options *options)
{
    return options->vm || options->exact || options->from || options->until || options->inside ||
           options->idle || options->from_output || options->until_output || options->fail_output ||
           vm_option_given(options);
}

static const char *core_option_given(const struct measure_options *options)
{
    if (options->target.link)
        return "--target";
    if (options->pids || options->tids)
        return options->pids ? "-p" : "-t";
    if (options->per_thread || options->overwrite)
        return options->per_thread ? "--per-thread" : "--overwrite";
    return options->target.machine.accelerator == ACCELERATOR_KVM ? "--accel kvm" : nullptr;
}

bool outside_options_check(const struct measure_options *options, char **command, GError **error)
{
    const struct outside_options *outside = &options->outside;
    const struct machine_options *machine = &options->target.machine;

    if (core_option_given(options))
        return refuse(error, "%s cannot be had from outside the guest, which is how %s measures",
                      core_option_given(options),
                      outside->vm      ? "--vm"
                      : outside->exact ? "--exact"
                                       : "a choice of when");
    if (!outside->vm && vm_option_given(outside))
        return refuse(error, "%s needs --vm", vm_option_given(outside));
    if (outside->vm && outside->sampling)
        return refuse(error, "--sampling conflicts with --vm (it is for the reference kernel)");
    if (outside->vm && !command)
        return refuse(error, "--vm needs the command that starts QEMU, as in --vm -- make run");
    if (outside->vm && (machine->cpus || machine->memory || machine->faults))
        return refuse(error, "%s conflicts with --vm (COMMAND's own QEMU arguments say that)",
                      machine->cpus     ? "--smp"
                      : machine->memory ? "--memory"
                                        : "--pmu-fault");
    if (outside->from && outside->from_output)
        return refuse(error, "--from and --from-output conflict (choose one start)");
    if (outside->exact && (options->period || options->frequency))
        return refuse(error, "--exact takes no samples, so it has no %s",
                      options->period ? "-c" : "-F");
    return measure_options_check(options, command, error);
}

bool is_success_status(const GArray *statuses, int status)
{
    for (guint i = 0; statuses && i < statuses->len; i++) {
        if (g_array_index(statuses, uint32_t, i) == (uint32_t)status)
            return true;
    }
    return false;
}
