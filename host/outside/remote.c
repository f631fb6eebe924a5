/* The FIFO takes the words that perf's does. */
#include "host/outside/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/error.h"

#define FIFO_PREFIX "fifo:"

static volatile sig_atomic_t latest_signal;

static void remember_signal(int number)
{
    latest_signal = number;
}

static bool open_fifo(struct remote *remote, const char *path, GError **error)
{
    struct stat status;

    if (mkfifo(path, S_IRUSR | S_IWUSR) == 0)
        remote->made = path;
    if (stat(path, &status) == 0 && !S_ISFIFO(status.st_mode))
        return refuse(error, "--control %s is no FIFO (give a new name, or one from mkfifo)", path);
    /* Being a writer too, it sees no end of the file when one of the others leaves. */
    remote->fifo = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    return remote->fifo >= 0 || refuse(error, "--control %s: %s", path, g_strerror(errno));
}

bool remote_open(struct remote *remote, const struct outside_options *options, GError **error)
{
    const struct sigaction action = {.sa_handler = remember_signal, .sa_flags = SA_RESTART};
    const char *path = options->control;

    *remote =
        (struct remote){-1, .wish = options->paused ? OUTSIDE_WISH_PAUSE : OUTSIDE_WISH_RESUME};
    sigaction(SIGUSR1, &action, nullptr);
    sigaction(SIGUSR2, &action, nullptr);
    if (path && g_str_has_prefix(path, FIFO_PREFIX))
        path += strlen(FIFO_PREFIX);
    if (path && !open_fifo(remote, path, error))
        return false;
    if (options->paused && path)
        note("paused: 'echo enable > %s' begins; disable pauses, and stop ends", path);
    else if (options->paused)
        note("paused: 'kill -USR1 %d' begins; -USR2 pauses, and -INT ends", getpid());
    return true;
}

void remote_close(struct remote *remote)
{
    if (remote->fifo >= 0)
        close(remote->fifo);
    if (remote->made)
        unlink(remote->made);
}

static void take_word(struct remote *remote, const char *word)
{
    if (g_str_equal(word, "enable") || g_str_equal(word, "go"))
        remote->wish = OUTSIDE_WISH_RESUME;
    else if (g_str_equal(word, "disable") || g_str_equal(word, "pause"))
        remote->wish = OUTSIDE_WISH_PAUSE;
    else if (g_str_equal(word, "stop"))
        remote->wish = OUTSIDE_WISH_END;
    else if (*word)
        warning("--control knows enable, disable and stop, and not '%s'", word);
}

enum outside_wish remote_wish(struct remote *remote)
{
    const int number = __atomic_exchange_n(&latest_signal, 0, __ATOMIC_RELAXED);
    char byte;

    if (number)
        remote->wish = number == SIGUSR1 ? OUTSIDE_WISH_RESUME : OUTSIDE_WISH_PAUSE;
    while (remote->fifo >= 0 && read(remote->fifo, &byte, 1) == 1) {
        if (!g_ascii_isspace(byte)) {
            if (remote->length + 1 < sizeof remote->line)
                remote->line[remote->length++] = byte;
            continue;
        }
        remote->line[remote->length] = '\0';
        remote->length = 0;
        take_word(remote, remote->line);
        /* One at a time, so that a short stretch between two words is not lost. */
        break;
    }
    return remote->wish;
}
