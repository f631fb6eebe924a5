/* A PROGRAM is run by a copy of this process, as stat would run it; so it is one more COMMAND. */
#include "host/outside/runner.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/machine/interrupt.h"
#include "host/outside/devices.h"
#include "host/session/decoding.h"
#include "host/session/notes.h"
#include "host/session/program.h"

/* Someone at a terminal, who has not said how the run ends, will end it by hand. */
static bool is_attended(const struct measure_options *options)
{
    const struct outside_options *outside = &options->outside;

    if (options->target.machine.realtime || outside->paused || outside->control)
        return true;
    return isatty(STDIN_FILENO) && !(options->duration > 0) && !outside->until &&
           !outside->until_output && !outside->inside && !outside->input &&
           !outside->success_statuses;
}

static void add_guest(struct runner *runner, struct guest *guest)
{
    g_queue_push_tail(&runner->guests, guest);
    runner->machines++;
}

static bool start_machine(void *context, struct wrapped *machine, GError **error)
{
    struct runner *runner = context;
    const bool attended = is_attended(runner->options);

    machine->pmu.realtime |= attended;

    struct guest *guest =
        guest_new(&(struct guest_setup){runner->options, nullptr, machine->line, machine->folder,
                                        machine->pmu.realtime, attended},
                  error);

    if (!guest)
        return false;
    add_guest(runner, guest);
    machine->pmu.plugin_arguments = guest->plugin_arguments;
    machine->pmu.keep_identity = true;
    machine->pmu.steady_disks = !machine->pmu.realtime && devices_can_be_steadied(machine->line);
    g_free(runner->qemu);
    runner->qemu = g_strdup(machine->qemu);
    g_free(runner->arguments);
    runner->arguments = g_strjoinv(" ", (char **)machine->line->kept->pdata);
    return true;
}

static void take_news(void *context, const struct record *record, const char *comm,
                      const struct place *place)
{
    struct program_news *news = context;

    note_fault(nullptr, record, comm, place);
    news->faults += record->kind == RECORD_FAULT;
    news->marks_regions |= record->kind == RECORD_COUNTS &&
                           record->counts.kind == BP_COUNTS_REGION_BEGIN &&
                           record->counts.serial == BP_MARK_USER;
}

/* The program's own core counts nothing of interest, but it tells of faults and of regions. */
static bool watch_for_news(void *news, const struct run *, struct sink *sink, GError **)
{
    *sink = (struct sink){news, .record = take_news};
    return true;
}

static bool share_news(struct runner *runner, GError **error)
{
    void *const memory = mmap(nullptr, sizeof *runner->news, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return refuse(error, "cannot start a process: %s", g_strerror(errno));
    runner->news = memory;
    return true;
}

/* Ctrl-C is for the parent alone, which needs the machine until the counts are out. */
static int run_program(const struct measure_options *options, char **command,
                       const struct guest *guest, struct program_news *news)
{
    g_autoptr(GPtrArray) events = g_ptr_array_new();
    g_autoptr(GError) error = nullptr;
    GPtrArray *sampling = options->outside.sampling;
    g_autofree char *absent = g_strdup_printf("%d:%d", BP_TYPE_HARDWARE, BP_HARDWARE_EVENTS);
    struct decoding decoding = {news, watch_for_news};
    const struct run_sink sink = decoding_sink(&decoding);
    struct measure_options plain = {.events = sampling ? sampling : events,
                                    .target.machine = options->target.machine,
                                    .program_name = options->program_name,
                                    .counting = !sampling,
                                    .chains = sampling != nullptr,
                                    .inherit = true,
                                    .repeated = true,
                                    .keeps_keyboard = options->keeps_keyboard,
                                    .input_copy = options->input_copy};
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(guest->socket);
    /* No CPU has this event. So no counter is open to add its cost, and faults are still told. */
    g_ptr_array_add(events, absent);
    plain.target.machine.plugin_arguments = guest->plugin_arguments;

    const int status = source_run(&plain, command, &sink, &error);

    return error ? (int)report_error(error) : status;
}

static bool start_program(struct runner *runner, char **command, GError **error)
{
    const struct measure_options *options = runner->options;
    g_autoptr(Program) program = program_open(command, options->program_name, error);
    struct guest *guest =
        program ? guest_new(&(struct guest_setup){options, program->path, .attended = true,
                                                  .paced = options->target.machine.realtime},
                            error)
                : nullptr;

    if (!guest)
        return false;
    add_guest(runner, guest);
    fflush(nullptr);
    runner->child = fork();
    if (runner->child == 0)
        _exit(run_program(options, command, guest, runner->news));
    return runner->child > 0 || refuse(error, "cannot start a process: %s", g_strerror(errno));
}

bool runner_start(struct runner *runner, const struct measure_options *options, char **command,
                  GError **error)
{
    runner->options = options;
    if (!options->outside.vm)
        return share_news(runner, error) && start_program(runner, command, error);
    runner->setup =
        (struct wrap_setup){(const char *const *)command, options->target.machine.qemu,
                            machine_pmu_options(&options->target.machine), start_machine, runner};
    runner->wrap = wrap_start(&runner->setup, error);
    return runner->wrap != nullptr;
}

static void reap_child(struct runner *runner, int flags)
{
    int status;

    if (runner->child <= 0 || TEMP_FAILURE_RETRY(waitpid(runner->child, &status, flags)) <= 0)
        return;
    runner->child = 0;
    runner->ended = true;
    runner->status = WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

bool runner_poll(struct runner *runner, GError **error)
{
    if (!runner->wrap) {
        reap_child(runner, WNOHANG);
        return true;
    }

    const enum wrap_state state = wrap_wait(runner->wrap, 0, error);

    runner->ended = state == WRAP_ENDED;
    runner->status = wrap_status(runner->wrap);
    return state != WRAP_FAILED;
}

void runner_stop(struct runner *runner)
{
    for (GList *item = runner->guests.head; item; item = item->next)
        guest_hang_up(item->data);
    g_clear_pointer(&runner->wrap, wrap_free);
    if (runner->child > 0) {
        kill(runner->child, SIGKILL);
        reap_child(runner, 0);
        runner->status = STATUS_OK;
    }
}

void runner_clear(struct runner *runner)
{
    runner_stop(runner);
    g_queue_clear_full(&runner->guests, (GDestroyNotify)guest_free);
    g_free(runner->arguments);
    g_free(runner->qemu);
    if (runner->news)
        munmap(runner->news, sizeof *runner->news);
}
