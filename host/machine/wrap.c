/* Starts the user's command, and answers the wrappers that it runs. */
#include "host/machine/wrap.h"

#include <errno.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/base/paths.h"
#include "host/base/socket.h"
#include "host/base/timeout.h"
#include "host/machine/interrupt.h"
#include "host/machine/wrapper.h"
#include "host/vpmu/admit.h"

constexpr int TICK_MILLISECONDS = 100;
constexpr int PATIENCE_TICKS = 20; /* for what has been asked to end */

/* Positions in the list of descriptors. Those of the machines follow. */
enum {
    LISTENER,
    COMMAND,
    FIRST_MACHINE
};

struct wrap {
    const struct wrap_setup *setup;
    char *qemu; /* or nullptr */
    GArray *polled;
    GPid pid; /* 0 once it has been waited for */
    int status;
    unsigned machines;
};

static GPollFD *polled(const struct wrap *wrap, unsigned index)
{
    return &g_array_index(wrap->polled, GPollFD, index);
}

static void add_polled(struct wrap *wrap, int fd)
{
    const GPollFD entry = {.fd = fd, .events = G_IO_IN};

    g_array_append_val(wrap->polled, entry);
}

static void close_polled(struct wrap *wrap, unsigned index)
{
    if (polled(wrap, index)->fd >= 0)
        close(polled(wrap, index)->fd);
    polled(wrap, index)->fd = -1;
}

static bool listen_as(struct wrap *wrap, const char *name, GError **error)
{
    add_polled(wrap, socket_listen(name));
    if (polled(wrap, LISTENER)->fd < 0)
        return refuse(error, "cannot make a socket for QEMU's wrapper: %s", g_strerror(errno));
    return true;
}

static void end_with_parent(void *)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static bool spawn(struct wrap *wrap, const char *socket_name, GError **error)
{
    const struct wrap_setup *setup = wrap->setup;
    g_autofree char *wrappers = path_in_library(WRAPPER_FOLDER);
    g_autofree char *search = g_strjoin(":", wrappers, g_getenv("PATH"), nullptr);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "PATH", search, true);
    g_auto(GStrv) command = g_strdupv((char **)setup->command);
    g_autoptr(GError) cause = nullptr;

    environment = g_environ_setenv(environment, WRAPPER_SOCKET_VARIABLE, socket_name, true);
    /* A command that is itself QEMU, by its path, would pass the wrappers by. */
    if (wrapper_is_named(command[0]) && strchr(command[0], '/')) {
        g_autofree char *path = command[0];

        command[0] = g_path_get_basename(path);
        if (!wrap->qemu)
            wrap->qemu = g_canonicalize_filename(path, nullptr);
    }
    if (!g_spawn_async_with_fds(nullptr, command, environment,
                                G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_DO_NOT_REAP_CHILD |
                                    G_SPAWN_LEAVE_DESCRIPTORS_OPEN |
                                    (setup->input_fd ? 0 : G_SPAWN_CHILD_INHERITS_STDIN),
                                end_with_parent, nullptr, &wrap->pid,
                                setup->input_fd ? setup->input_fd : -1,
                                setup->output_fd ? setup->output_fd : -1, -1, &cause))
        return refuse(error, "cannot run %s: %s", command[0],
                      cause->code == G_SPAWN_ERROR_NOENT ? "no such command" : cause->message);
    add_polled(wrap, pidfd_open(wrap->pid, 0));
    return true;
}

struct wrap *wrap_start(const struct wrap_setup *setup, GError **error)
{
    g_autoptr(VpmuCpuModel) model = vpmu_check_options(&setup->pmu, error);
    g_autofree char *socket_name = g_uuid_string_random();

    if (!model)
        return nullptr;
    struct wrap *wrap = g_new0(struct wrap, 1);

    wrap->setup = setup;
    wrap->polled = g_array_new(false, false, sizeof(GPollFD));
    if (setup->qemu)
        wrap->qemu = g_find_program_in_path(setup->qemu);
    if (setup->qemu && !wrap->qemu)
        wrap->qemu = g_strdup(setup->qemu);
    if (listen_as(wrap, socket_name, error) && spawn(wrap, socket_name, error))
        return wrap;
    wrap_free(wrap);
    return nullptr;
}

/* `request` is the wrapper's folder, and then its command. */
static GPtrArray *rewrite(struct wrap *wrap, const char *const *request, GError **error)
{
    const struct wrap_setup *setup = wrap->setup;
    const char *qemu = wrap->qemu ? wrap->qemu : request[1];
    g_autoptr(GPtrArray) command = g_ptr_array_new_null_terminated(0, g_free, true);
    /* Admitted first, so that the hook hears only of machines that can start. */
    g_autofree char *plugin = vpmu_admit(qemu, error);

    if (!plugin)
        return nullptr;
    g_auto(QemuLine) line;

    qemu_line_parse(&line, request + 1);
    struct wrapped machine = {wrap->machines++, request[0], &line, setup->pmu};

    machine.qemu = qemu;
    machine.pmu.qemu_cpu = line.cpu;
    machine.pmu.shift = line.shift;
    machine.pmu.realtime |= line.paced;
    g_ptr_array_add(command, g_strdup(qemu));
    /* Ours come first, so that the user's own -rtc or -seed has the last word. */
    if ((setup->starting && !setup->starting(setup->context, &machine, error)) ||
        !vpmu_add_arguments(command, qemu, &machine.pmu, error))
        return nullptr;
    for (unsigned i = 0; i < line.kept->len; i++)
        g_ptr_array_add(command, g_strdup(line.kept->pdata[i]));
    if (line.replaced->len)
        note("left out %s: the virtual PMU has QEMU emulate the CPU, in its own way",
             line.replaced->str);
    return g_steal_pointer(&command);
}

static bool serve_wrapper(struct wrap *wrap, GError **error)
{
    const int connection = socket_accept(polled(wrap, LISTENER)->fd);
    g_auto(GStrv) request = connection >= 0 ? wrapper_receive(connection) : nullptr;

    if (!request || g_strv_length(request) < 2) {
        close(connection);
        return true;
    }
    g_autoptr(GPtrArray) command = rewrite(wrap, (const char *const *)request, error);

    if (command && wrapper_send(connection, (const char *const *)command->pdata))
        add_polled(wrap, connection);
    else
        close(connection);
    return command != nullptr;
}

static void reap(struct wrap *wrap)
{
    int status = 0;

    TEMP_FAILURE_RETRY(waitpid(wrap->pid, &status, 0));
    wrap->status = WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
    wrap->pid = 0;
    close_polled(wrap, COMMAND);
}

static bool is_running(const struct wrap *wrap)
{
    return wrap->pid || wrap->polled->len > FIRST_MACHINE;
}

static bool explain_no_machine(const struct wrap *wrap, GError **error)
{
    g_autofree char *wrappers = path_in_library(WRAPPER_FOLDER);

    return refuse(error,
                  "%s ended with status %d and started no QEMU through PATH (if it names QEMU by a "
                  "path, have it run %s/qemu-system-x86_64 or -i386, as with QEMU=...)",
                  wrap->setup->command[0], wrap->status, wrappers);
}

enum wrap_state wrap_wait(struct wrap *wrap, int milliseconds, GError **error)
{
    if (is_running(wrap) && g_poll(polled(wrap, 0), wrap->polled->len, milliseconds) > 0) {
        /* A machine sends nothing more, so its connection wakes us only by closing. */
        for (unsigned i = wrap->polled->len; i-- > FIRST_MACHINE;) {
            if (polled(wrap, i)->revents) {
                close_polled(wrap, i);
                g_array_remove_index(wrap->polled, i);
            }
        }
        if (polled(wrap, LISTENER)->revents && !serve_wrapper(wrap, error))
            return WRAP_FAILED;
        if (polled(wrap, COMMAND)->revents)
            reap(wrap);
    }
    if (is_running(wrap))
        return WRAP_RUNNING;
    return wrap->machines || explain_no_machine(wrap, error) ? WRAP_ENDED : WRAP_FAILED;
}

void wrap_add_waits(const struct wrap *wrap, GArray *waits)
{
    g_array_append_vals(waits, wrap->polled->data, wrap->polled->len);
}

int wrap_status(const struct wrap *wrap)
{
    return wrap->status;
}

void wrap_stop(struct wrap *wrap)
{
    close_polled(wrap, LISTENER);
    for (unsigned i = FIRST_MACHINE; i < wrap->polled->len; i++)
        shutdown(polled(wrap, i)->fd, SHUT_WR);
    if (wrap->pid)
        kill(wrap->pid, SIGTERM);
}

void wrap_free(struct wrap *wrap)
{
    wrap_stop(wrap);
    for (unsigned tick = 0; tick < PATIENCE_TICKS && is_running(wrap); tick++)
        wrap_wait(wrap, TICK_MILLISECONDS, nullptr);
    if (wrap->pid) {
        kill(wrap->pid, SIGKILL);
        reap(wrap);
    }
    for (unsigned i = 0; i < wrap->polled->len; i++)
        close_polled(wrap, i);
    g_array_unref(wrap->polled);
    g_free(wrap->qemu);
    g_free(wrap);
}

bool wrap_run(const struct wrap_setup *setup, double timeout, int *status, GError **error)
{
    const struct timeout limit = timeout_start(timeout);
    enum wrap_state state = WRAP_RUNNING;

    interrupt_catch();
    struct wrap *wrap = wrap_start(setup, error);

    if (!wrap)
        return false;
    while (state == WRAP_RUNNING && !interrupt_signal()) {
        if (timeout_has_passed(&limit)) {
            (void)timeout_report_end(&limit, setup->command[0], error);
            state = WRAP_FAILED;
        } else {
            state = wrap_wait(wrap, TICK_MILLISECONDS, error);
        }
    }
    *status = interrupt_signal() ? STATUS_SIGNAL + interrupt_signal() : wrap_status(wrap);
    wrap_free(wrap);
    return state != WRAP_FAILED;
}
