/* The source of runs that a target's own core measures: opens the target, and starts the run. */
#include "host/session/source.h"

#include "host/base/error.h"
#include "host/machine/interrupt.h"
#include "host/outside/source.h"
#include "host/session/describe.h"
#include "host/session/follow.h"
#include "host/session/notes.h"
#include "host/session/plan.h"
#include "host/session/refusal.h"
#include "host/session/spawn.h"

/* A target that goes on without us is not left measuring, or running our program. */
static void withdraw(struct target *target)
{
    if (!target->machine && target->control.state.agent && !target->asking)
        target_ask(target, BP_REQUEST_STOP, (struct bp_bytes){}, (struct bp_bytes){}, nullptr);
}

static struct run *start(struct target *target, const struct measure_options *options,
                         const struct program *program, GError **error)
{
    const struct bp_pmu_report *pmu = &target->control.target.pmu;
    const bool follows_program = program && measure_options_follow_program(options);
    const struct link_demand demand = {target->link->bytes_per_second,
                                       follows_program || options->pids || options->tids};
    __attribute__((cleanup(plan_clear))) struct plan plan = {.demand = demand};
    uint32_t pid = 0;

    if (!plan_make(&plan, options, &target->control.target, error) ||
        (program && !spawn_program(program, target, &pid, error)))
        return nullptr;
    if (follows_program)
        plan_follow_program(&plan, options, pid);
    if (!target_ask(target, BP_REQUEST_START,
                    (struct bp_bytes){&plan.settings, sizeof plan.settings},
                    (struct bp_bytes){plan.sent, plan.chosen.count * sizeof *plan.sent}, error))
        return nullptr;
    if (target->reply.status != BP_OK) {
        refusal_explain(&target->reply, &plan.chosen, pmu, error);
        return nullptr;
    }

    struct run *run = describe_run(&target->control, &options->target.machine);

    plan_name_events(&plan, target->reply.unsupported, run);
    note_coarse_clocks(run, pmu);
    return run;
}

/* With no agent, the target's kernel has chosen the measurement. */
static struct run *adopt(struct target *target, const struct measure_options *options,
                         const struct program *program, GError **error)
{
    if (program || options->events || options->period || options->frequency || options->pids ||
        options->tids || options->cpus || options->duration > 0) {
        (void)refuse(
            error,
            "%s has no agent, so its kernel alone chooses what is measured (give only --target)",
            target->link->name);
        return nullptr;
    }
    return describe_run(&target->control, &options->target.machine);
}

static void describe_target(struct run *run, const struct target *target,
                            const struct target_options *options)
{
    run->target = g_strdup(target->machine ? "reference kernel" : options->link);
    if (!target->machine)
        run->unrepeatable = g_strdup("the host attached to a running target");
    else if (options->machine.accelerator == ACCELERATOR_KVM)
        run->unrepeatable = g_strdup("it ran on the host's CPU");
    else if (!machine_is_in_lockstep(target->machine))
        run->unrepeatable = g_strdup("it kept the host's pace");
}

static int exit_status(const struct target *target, bool has_program)
{
    const struct bp_state *state = &target->control.state;

    if (!has_program)
        return STATUS_OK;
    if (interrupt_signal())
        return STATUS_SIGNAL + interrupt_signal();
    return state->program_ended ? (int)MIN(state->program_status, UINT8_MAX) : STATUS_OK;
}

static int measure(const struct measure_options *options, const struct program *program,
                   struct images *images, const struct run_sink *sink, GError **error)
{
    const struct machine_setup setup = {.ring_size = options->ring_size,
                                        .spare_output = options->keeps_output};
    g_autoptr(Target) target = target_open(&options->target, &setup, error);

    if (!target)
        return STATUS_BAD_INPUT;

    const uint32_t early_findings = target->control.target.pmu.findings;

    /* Late NMIs before now were another measurement's. */
    if (!options->repeated)
        note_findings(&target->control.target.pmu, BP_FOUND_LATE_NMI);

    struct run *run =
        (target->control.state.agent ? start : adopt)(target, options, program, error);

    if (!run)
        return STATUS_BAD_INPUT;
    describe_target(run, target, &options->target);

    struct feed feed = {options->keeps_keyboard, options->input_copy};
    const enum run_end end = follow_run(target, run, images, sink, &feed, error);
    const int status = exit_status(target, program && (end == RUN_FINISHED || interrupt_signal()));

    if (end == RUN_FAILED || !target_check_timeout(target, nullptr))
        withdraw(target);

    /* Where one NMI can serve two events, the second NMI is always late, and that is no news. */
    const uint32_t known = early_findings | (run->event_count > 1 ? BP_FOUND_LATE_NMI : 0);

    if (!options->repeated)
        note_findings(&target->control.target.pmu, known);
    run_free(run);
    return status;
}

int source_run(const struct measure_options *options, char **command, const struct run_sink *sink,
               GError **error)
{
    g_autoptr(Program) program = nullptr;
    int status = STATUS_BAD_INPUT;

    if (outside_is_chosen(&options->outside))
        return outside_run(options, command, sink, nullptr, error);
    if (!measure_options_check(options, command, error))
        return status;
    program = command ? program_open(command, options->program_name, error) : nullptr;
    if (command && !program)
        return status;

    struct images *images = images_new_live(options->images, error);

    if (!images)
        return status;
    if (!program || images_offer(images, program->path, error))
        status = measure(options, program, images, sink, error);
    images_free(images);
    return status;
}
