/* Input and output. Descriptors 0, 1 and 2 are the console, and there are no files to open. */
#include <sys/stat.h>
#include <unistd.h>

#include "kernel/os/libc/internal.h"

static int check_descriptor(int fd)
{
    return fd >= STDIN_FILENO && fd <= STDERR_FILENO ? 0 : fail_with(EBADF);
}

_ssize_t _read_r(struct _reent *reent, int fd, void *buffer, size_t size)
{
    return checked_call(SYS_READ, fd, (long)buffer, (long)size);
}

/* The kernel writes a piece at a time, and few programs expect that of a console. */
_ssize_t _write_r(struct _reent *reent, int fd, const void *buffer, size_t size)
{
    size_t done = 0;

    do {
        long written = checked_call(SYS_WRITE, fd, (long)buffer + (long)done, (long)(size - done));

        if (written < 0)
            return done ? (_ssize_t)done : -1;
        done += written;
    } while (done < size);
    return (_ssize_t)done;
}

int _close_r(struct _reent *reent, int fd)
{
    return check_descriptor(fd);
}

int _fstat_r(struct _reent *reent, int fd, struct stat *status)
{
    *status = (struct stat){.st_mode = query(QUERY_INTERACTIVE) ? S_IFCHR : S_IFIFO};
    return check_descriptor(fd);
}

int _isatty_r(struct _reent *reent, int fd)
{
    if (check_descriptor(fd) < 0)
        return false;
    if (query(QUERY_INTERACTIVE))
        return true;
    errno = ENOTTY;
    return false;
}

_off_t _lseek_r(struct _reent *reent, int fd, _off_t offset, int whence)
{
    return fail_with(ESPIPE);
}

int _fcntl_r(struct _reent *reent, int fd, int command, int argument)
{
    return fail_with(ENOSYS);
}

int _open_r(struct _reent *reent, const char *path, int flags, int mode)
{
    return fail_with(ENOENT);
}

int _stat_r(struct _reent *reent, const char *path, struct stat *status)
{
    return fail_with(ENOENT);
}

int _link_r(struct _reent *reent, const char *old_path, const char *new_path)
{
    return fail_with(ENOENT);
}

int _rename_r(struct _reent *reent, const char *old_path, const char *new_path)
{
    return fail_with(ENOENT);
}

int _unlink_r(struct _reent *reent, const char *path)
{
    return fail_with(ENOENT);
}
