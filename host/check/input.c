/* A file is opened again for each run. A pipe is read once, on demand, and a copy is kept. */
#include "host/check/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/session/feed.h"

#define OWN_INPUT "/proc/self/fd/0"
#define NO_INPUT "/dev/null"

/* QEMU would drain a pipe whether or not its guest listens, and it may be the shell's script. */
const char *check_input_inherited(const struct benchmark_options *options)
{
    struct stat status;

    if (fstat(STDIN_FILENO, &status) != 0)
        return NULL;

    const bool piped = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);

    return S_ISREG(status.st_mode) || (piped && !options->measure.outside.vm) ? OWN_INPUT : NULL;
}

bool check_redirect(int stream, const char *path, int flags, GError **error)
{
    const int file = open(path, flags);

    if (file < 0)
        return refuse(error, "cannot open %s: %s", path, g_strerror(errno));
    if (file != stream) {
        dup2(file, stream);
        close(file);
    }
    return true;
}

static bool open_pipe(struct measure_options *options, const char *path, GError **error)
{
    if (options->outside.vm)
        return refuse(error, "--stdin %s is no plain file, which --vm needs to read it twice",
                      path);
    if (!g_str_equal(path, OWN_INPUT) &&
        !check_redirect(STDIN_FILENO, path, O_RDONLY | O_NONBLOCK, error))
        return false;
    return feed_open_copy(&options->input_copy, error);
}

bool check_input_rewind(struct benchmark *benchmark, GError **error)
{
    struct measure_options *options = &benchmark->options.measure;
    const char *const path = benchmark->options.input ? benchmark->options.input : NO_INPUT;
    struct stat status;

    if (options->input_copy)
        return true;
    if (g_str_equal(path, NO_INPUT) || stat(path, &status) != 0 || S_ISREG(status.st_mode))
        return check_redirect(STDIN_FILENO, path, O_RDONLY, error);
    if (S_ISDIR(status.st_mode))
        return refuse(error, "--stdin %s is a folder (give a file)", path);
    return open_pipe(options, path, error);
}
