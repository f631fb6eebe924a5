/* Remembers the signal that asks the command to end. */
#include "host/machine/interrupt.h"

#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t caught;
static volatile sig_atomic_t count;

static void remember(int number)
{
    if (!caught)
        caught = number;
    if (number != SIGPIPE)
        count++;
}

void interrupt_catch(void)
{
    /* poll() is broken off all the same, and every wait is made with it. */
    const struct sigaction action = {.sa_handler = remember, .sa_flags = SA_RESTART};
    struct sigaction hangup;

    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGQUIT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    sigaction(SIGPIPE, &action, nullptr);
    /* A file that outgrows its limit is then an error like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    /* nohup means it. */
    if (sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, nullptr);
}

int interrupt_signal(void)
{
    return caught;
}

int interrupt_count(void)
{
    return count;
}
