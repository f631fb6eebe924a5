/* bareperf vm: a machine on the virtual PMU, to attach to or for a guest's own drivers. */
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/base/timeout.h"
#include "host/cli/command.h"
#include "host/link/link.h"
#include "host/machine/interrupt.h"
#include "host/machine/machine.h"
#include "host/machine/shared_ram.h"
#include "host/machine/wrap.h"

struct vm_options {
    struct machine_options machine;
    struct machine_setup setup;
    double timeout;
};

static const struct option_spec vm_options[] = {
    RING_SIZE_OPTION(struct vm_options, setup.ring_size,
                     "the most that a measurement can have as each CPU's ring (default 4M)"),
    OPTION("timeout", 0, OPTION_SECONDS, struct vm_options, timeout, "SECONDS",
           "end the machine after this much of the host's time"),
    {},
};

static const struct option_group groups[] = {
    {"Options", vm_options, 0},
    {"The machine", machine_option_table, offsetof(struct vm_options, machine)},
    {},
};

/* The guest echoes and edits lines itself, and has its own use for Ctrl-C. */
static bool give_keys_to_guest(struct termios *saved)
{
    if (tcgetpgrp(STDIN_FILENO) != getpgrp() || tcgetattr(STDIN_FILENO, saved) != 0)
        return false;

    struct termios modes = *saved;

    modes.c_lflag &= ~(ICANON | ECHO);
    modes.c_cc[VINTR] = _POSIX_VDISABLE;
    modes.c_cc[VSUSP] = _POSIX_VDISABLE;
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    return tcsetattr(STDIN_FILENO, TCSANOW, &modes) == 0;
}

/* After a panic it stays, so that its buffers can be pulled. */
static bool attend(struct machine *machine, const char *address, double seconds, bool typing,
                   GError **error)
{
    g_autoptr(Link) link = link_open(address, LINK_LOOK, error);
    const struct timeout timeout = timeout_start(seconds);
    struct bp_control control = {};

    while (link && !interrupt_signal()) {
        const struct bp_state before = control.state;

        if (machine_wait(machine) == MACHINE_GONE) {
            link->type->read_control(link, &control, nullptr);
            if (!machine_check_exit(machine, control.state.agent, error))
                return false;
            break;
        }
        link->type->read_control(link, &control, nullptr);
        if (control.state.agent && !before.agent && typing)
            machine_connect_keyboard(machine);
        if (control.state.crashed && !before.crashed)
            note("the kernel panicked; bareperf pull --target %s works until Ctrl-\\", address);
        if (timeout_has_passed(&timeout))
            return timeout_report_end(&timeout, "the machine", error);
    }
    return link && (!control.state.crashed || lose_target(error, "the kernel had panicked"));
}

static int run_shell(struct vm_options *options, GError **error)
{
    options->setup.shell = true;
    interrupt_catch();

    struct machine *machine = machine_start(&options->machine, &options->setup, error);

    if (!machine)
        return STATUS_BAD_INPUT;

    g_autofree char *address = machine_link(machine);
    struct termios saved;
    const bool on_terminal = give_keys_to_guest(&saved);

    printf("Attach with: --target %s\n", address);
    if (on_terminal)
        puts("help lists the shell's commands; exit, or Ctrl-\\, ends the machine");
    fflush(stdout);
    /* A job in the background would be stopped for reading the terminal. */
    attend(machine, address, options->timeout, on_terminal || !isatty(STDIN_FILENO), error);
    if (on_terminal)
        tcsetattr(STDIN_FILENO, TCSANOW, &saved);
    machine_free(machine);
    return STATUS_OK;
}

/* `context` is the list of the machines' memories. */
static bool offer_memory(void *context, struct wrapped *machine, GError **error)
{
    const int fd = shared_ram_add(machine->line);

    (void)error;
    if (fd < 0)
        return true;
    g_array_append_val((GArray *)context, fd);
    note("if the guest has the core, attach with --target mem:/proc/%d/fd/%d", getpid(), fd);
    return true;
}

static int run_command(const struct vm_options *options, char **command, GError **error)
{
    const struct machine_options *machine = &options->machine;
    g_autoptr(GArray) memories = g_array_new(false, false, sizeof(int));
    struct wrap_setup setup = {
        .command = (const char *const *)command,
        .qemu = machine->qemu,
        .pmu = machine_pmu_options(machine),
        .starting = offer_memory,
        .context = memories,
    };
    int status = STATUS_BAD_INPUT;

    /* With its idle time skipped, a guest's prompts would expire before anyone could type. */
    setup.pmu.realtime |= isatty(STDIN_FILENO);
    if (machine->cpus || machine->memory || machine->accelerator || options->setup.ring_size)
        (void)refuse(error, "--smp, --memory, --accel and -m are for the reference kernel (COMMAND "
                            "describes its own machine)");
    else
        wrap_run(&setup, options->timeout, &status, error);
    for (guint i = 0; i < memories->len; i++)
        close(g_array_index(memories, int, i));
    return status;
}

static int run_vm(void *values, const struct operands *operands, GError **error)
{
    if (operands->rest && operands->rest[0])
        return run_command(values, operands->rest, error);
    return run_shell(values, error);
}

const struct command vm_command = {
    .name = "vm",
    .summary = "run a machine on the virtual PMU",
    .usage = "[OPTION...]\n[OPTION...] -- COMMAND...",
    .description =
        "With no command it boots the reference kernel to a shell, which exit ends. Otherwise each "
        "QEMU that COMMAND starts gets the virtual PMU, for the guest's own drivers, and the "
        "status "
        "is COMMAND's. Either way it prints the --target with which stat, record and top attach "
        "from another terminal.",
    .operands = OPERANDS_COMMAND,
    .groups = groups,
    .size = sizeof(struct vm_options),
    .run = run_vm,
};
