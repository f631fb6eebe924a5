/* Reads standard input in pieces that do not depend on the pace at which it comes. */
#include "host/session/feed.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/base/error.h"

enum {
    WAIT_MS = 100,
    WAITS_WORTH_A_NOTE = 30,
};

bool feed_open_copy(int *copy, GError **error)
{
    *copy = memfd_create("input", MFD_CLOEXEC);
    return *copy >= 0 ||
           refuse(error, "cannot keep a copy of standard input: %s", g_strerror(errno));
}

static bool has_come(struct feed *feed, bool patient)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};

    if (poll(&input, 1, patient ? WAIT_MS : 0) > 0)
        return true;
    /* A CI job may have inherited a pipe that nobody will ever close. */
    if (patient && feed->copy && feed->offset == 0 && ++feed->vain_waits == WAITS_WORTH_A_NOTE)
        note("the program waits for its standard input, a pipe (for none, give </dev/null)");
    return false;
}

/* Sets `size` to 0 at the end, and to -1 if nothing has come yet. */
static bool read_piece(struct feed *feed, bool patient, ssize_t *size, GError **error)
{
    uint8_t *const room = feed->bytes + feed->size;
    const size_t most = sizeof feed->bytes - feed->size;

    *size = feed->copy ? pread(feed->copy, room, most, feed->offset) : 0;
    if (*size > 0)
        return true;
    *size = -1;
    if (!has_come(feed, patient))
        return true;
    *size = read(STDIN_FILENO, room, most);
    if (*size < 0 && errno != EAGAIN)
        *size = 0;
    return !feed->copy || *size <= 0 ||
           pwrite(feed->copy, room, (size_t)*size, feed->offset) == *size ||
           refuse(error, "there is no room for a copy of standard input (give it as a file)");
}

bool feed_gather(struct feed *feed, struct run *run, bool patient, GError **error)
{
    const bool typed = isatty(STDIN_FILENO);
    ssize_t size = 0;

    if (!(typed && feed->keeps_keyboard) && !read_piece(feed, patient, &size, error))
        return false;
    feed->ready = size == 0;
    if (size <= 0)
        return true;
    if (typed && !run->unrepeatable)
        run->unrepeatable = g_strdup("someone typed its input");
    feed->size += (size_t)size;
    feed->offset += size;
    /* Where a pipe's pieces end is chance, so a run that repeats waits for a whole request. */
    feed->ready = run->unrepeatable || feed->size == sizeof feed->bytes;
    return true;
}

void feed_clear(struct feed *feed)
{
    feed->ready = false;
    feed->size = 0;
}
