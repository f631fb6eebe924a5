/* Watches a running QEMU: its consoles, its holds and its end. */
#include "host/machine/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/machine/interrupt.h"
#include "host/machine/launch.h"
#include "host/machine/status_line.h"

enum {
    LONG_WAIT_MS = 100,
    POLLING_WAIT_MS = 5,
    STALLED_READER_MS = 500,
};

/* What the host waits on. One that is absent or has ended has the descriptor -1. */
enum channel {
    CHANNEL_OUTPUT,
    CHANNEL_ERRORS,
    CHANNEL_HOLD,
    CHANNEL_KEYBOARD,
    CHANNELS
};

struct machine {
    GPid pid; /* 0 once it has been reaped */
    int status;
    int memory;
    int channels[CHANNELS];
    bool lockstep;
    bool polled; /* the host must come and look at its rings */
    bool held;
    bool muted; /* nobody takes the console any more */
};

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static bool connect_ends(bool both_ways, int *ours, int *theirs)
{
    int ends[2];

    if (both_ways ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                  : pipe2(ends, O_CLOEXEC))
        return false;
    *ours = ends[0];
    *theirs = ends[1];
    return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

static bool outputs_are_one_file(void)
{
    struct stat output;
    struct stat errors;

    return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
           output.st_dev == errors.st_dev && output.st_ino == errors.st_ino;
}

static bool make_channels(struct machine *machine, const struct machine_setup *setup,
                          struct launch_files *files)
{
    const bool shell = setup->shell;
    int *const ours = machine->channels;

    machine->memory = memfd_create("bareperf-ram", MFD_CLOEXEC);
    files->memory = machine->memory;
    if (machine->memory < 0 || !connect_ends(false, &ours[CHANNEL_ERRORS], &files->errors) ||
        (machine->lockstep && !connect_ends(true, &ours[CHANNEL_HOLD], &files->hold)))
        return false;
    if (!shell && !setup->spare_output && !outputs_are_one_file())
        return connect_ends(false, &ours[CHANNEL_OUTPUT], &files->output);

    /* Where both consoles end up together, one pipe keeps them in order. */
    files->output = fcntl(files->errors, F_DUPFD_CLOEXEC, 0);
    return files->output >= 0 &&
           (!shell || connect_ends(true, &ours[CHANNEL_OUTPUT], &files->keyboard));
}

struct machine *machine_start(const struct machine_options *options,
                              const struct machine_setup *setup, GError **error)
{
    struct launch_files files = {-1, -1, -1, -1, -1};
    struct machine *machine = g_new0(struct machine, 1);

    for (unsigned i = 0; i < CHANNELS; i++)
        machine->channels[i] = -1;
    machine->lockstep =
        options->accelerator == ACCELERATOR_TCG && !options->realtime && !setup->shell;
    machine->polled = !machine->lockstep && !setup->shell;

    const bool started = make_channels(machine, setup, &files)
                             ? launch_qemu(options, setup, &files, &machine->pid, error)
                             : refuse(error, "cannot connect to QEMU: %s", g_strerror(errno));

    close_fd(&files.hold);
    close_fd(&files.output);
    close_fd(&files.errors);
    close_fd(&files.keyboard);
    if (!started)
        g_clear_pointer(&machine, machine_free);
    return machine;
}

bool machine_is_in_lockstep(const struct machine *machine)
{
    return machine->lockstep;
}

char *machine_link(const struct machine *machine)
{
    return g_strdup_printf("mem:/proc/%d/fd/%d", getpid(), machine->memory);
}

void machine_connect_keyboard(struct machine *machine)
{
    machine->channels[CHANNEL_KEYBOARD] = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
}

/* Waits for a slow reader as long as it takes, unless the user has asked for the end. */
static bool write_all(int fd, const char *bytes, size_t size)
{
    while (size > 0) {
        struct pollfd room = {.fd = fd, .events = POLLOUT};
        const int ready = poll(&room, 1, STALLED_READER_MS);

        if (ready == 0 && interrupt_signal())
            return false;
        if (ready <= 0)
            continue;

        const ssize_t written = write(fd, bytes, size);

        if (written < 0 && errno != EAGAIN)
            return false;
        bytes += MAX(written, 0);
        size -= MAX(written, 0);
    }
    return true;
}

/* Passes on one piece of what has come. Returns whether there was any. */
static bool relay(struct machine *machine, enum channel channel, int destination)
{
    char bytes[PIPE_BUF];

    if (machine->channels[channel] < 0)
        return false;

    const ssize_t size = read(machine->channels[channel], bytes, sizeof bytes);

    if (size == 0 || (size < 0 && errno != EAGAIN))
        close_fd(&machine->channels[channel]);
    if (size <= 0)
        return false;
    if (channel <= CHANNEL_ERRORS)
        status_line_give_way(bytes[size - 1] == '\n');
    if (!machine->muted && destination >= 0 && !write_all(destination, bytes, (size_t)size)) {
        machine->muted = true;
        if (!interrupt_signal())
            warning("cannot pass the console on: %s", g_strerror(errno));
    }
    return true;
}

static bool relay_consoles(struct machine *machine)
{
    const bool output = relay(machine, CHANNEL_OUTPUT, STDOUT_FILENO);

    return relay(machine, CHANNEL_ERRORS, STDERR_FILENO) || output;
}

/* Only for a guest that stands still, as another could print for ever. */
static void drain_consoles(struct machine *machine)
{
    while (relay_consoles(machine))
        continue;
}

enum machine_news machine_wait(struct machine *machine)
{
    struct pollfd waits[CHANNELS];
    char byte = 0;

    if (machine->held)
        send(machine->channels[CHANNEL_HOLD], &byte, 1, MSG_NOSIGNAL);
    machine->held = false;
    for (unsigned i = 0; i < CHANNELS; i++)
        waits[i] = (struct pollfd){.fd = machine->channels[i], .events = POLLIN};
    poll(waits, CHANNELS, machine->polled ? POLLING_WAIT_MS : LONG_WAIT_MS);

    if (waits[CHANNEL_KEYBOARD].revents)
        relay(machine, CHANNEL_KEYBOARD, machine->channels[CHANNEL_OUTPUT]);
    if (waits[CHANNEL_HOLD].revents) {
        machine->held = relay(machine, CHANNEL_HOLD, -1);
        drain_consoles(machine);
        if (machine->held)
            return MACHINE_HELD;
    }

    const bool printed = relay_consoles(machine);

    /* QEMU keeps its standard error to the end. */
    if (machine->channels[CHANNEL_ERRORS] < 0)
        return MACHINE_GONE;
    return printed ? MACHINE_PRINTED : MACHINE_QUIET;
}

void machine_stop(struct machine *machine)
{
    if (machine->pid != 0) {
        /* The whole group, in case --qemu is a script. One that is exiting keeps its status. */
        kill(-machine->pid, SIGKILL);
        waitpid(machine->pid, &machine->status, 0);
        machine->pid = 0;
        machine->held = false;
        drain_consoles(machine);
    }
}

bool machine_check_exit(struct machine *machine, bool booted, GError **error)
{
    machine_stop(machine);
    if (WIFSIGNALED(machine->status))
        return lose_target(error, "QEMU was ended by signal %d (%s)", WTERMSIG(machine->status),
                           g_strsignal(WTERMSIG(machine->status)));
    return WEXITSTATUS(machine->status) == 0 ||
           fail_with(error, booted ? STATUS_TARGET_LOST : STATUS_BAD_INPUT,
                     "QEMU failed with status %d (its own message says why)",
                     WEXITSTATUS(machine->status));
}

void machine_free(struct machine *machine)
{
    machine_stop(machine);
    for (unsigned i = 0; i < CHANNELS; i++)
        close_fd(&machine->channels[i]);
    close_fd(&machine->memory);
    g_free(machine);
}
