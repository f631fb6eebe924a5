/* A file is opened again for each run. A pipe is read once, on demand, and a copy is kept. */
#include "host/check/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "host/base/error.h"
#include "host/session/feed.h"

#define OWN_INPUT "/proc/self/fd/0"
#define NO_INPUT "/dev/null"

/* QEMU would drain a pipe whether or not its guest listens, and it may be the shell's script. */
void check_input_inherit(struct benchmark *benchmark)
{
    struct benchmark_options *options = &benchmark->options;
    struct stat status;

    if (options->input || fstat(STDIN_FILENO, &status) != 0)
        return;

    const bool piped = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);

    if (S_ISREG(status.st_mode))
        benchmark->input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    if (S_ISREG(status.st_mode) || (piped && !options->measure.outside.vm))
        options->input = OWN_INPUT;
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

static bool open_file(const char *path, off_t start, GError **error)
{
    if (!check_redirect(STDIN_FILENO, path, O_RDONLY, error))
        return false;
    lseek(STDIN_FILENO, start, SEEK_SET);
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
        return open_file(path, benchmark->input_start, error);
    if (S_ISDIR(status.st_mode))
        return refuse(error, "--stdin %s is a folder (give a file)", path);
    return open_pipe(options, path, error);
}

/*
 * Of a PROGRAM's input only what it asked for counts, as no more of a pipe is known. How far QEMU
 * reads follows the host's pace, so a guest's file counts whole.
 */
char *check_input_describe(const struct benchmark *benchmark)
{
    const struct measure_options *options = &benchmark->options.measure;
    const int file = options->input_copy ? options->input_copy : STDIN_FILENO;
    const off_t end =
        lseek(file, 0, options->input_copy || options->outside.vm ? SEEK_END : SEEK_CUR);
    const off_t start = benchmark->input_start;
    uint8_t bytes[BUFSIZ];
    uLong checksum = 0;
    off_t at = start;

    for (ssize_t size; at < end && (size = pread(file, bytes, MIN(BUFSIZ, end - at), at)) > 0;
         at += size)
        checksum = crc32(checksum, bytes, (uInt)size);
    return at > start ? g_strdup_printf("%jd bytes, CRC-32 %08lx", (intmax_t)(at - start), checksum)
                      : nullptr;
}
