/* Clocks and sleep. The time of day counts from boot, so that runs repeat. */
#define _GNU_SOURCE
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

#include "kernel/os/libc/internal.h"

#define SECOND 1000000000L
#define MICROSECOND 1000L

static long read_clock(enum abi_clock clock)
{
    return system_call(SYS_CLOCK, clock, 0, 0);
}

REPLACEABLE int clock_gettime(clockid_t clock, struct timespec *tp)
{
    long now;

    if (clock == CLOCK_PROCESS_CPUTIME_ID)
        now = read_clock(ABI_CLOCK_PROCESS);
    else if (clock == CLOCK_THREAD_CPUTIME_ID)
        now = read_clock(ABI_CLOCK_THREAD);
    else if (clock <= CLOCK_BOOTTIME)
        now = read_clock(ABI_CLOCK_BOOT);
    else
        return fail_with(EINVAL);
    *tp = (struct timespec){now / SECOND, now % SECOND};
    return 0;
}

REPLACEABLE int clock_getres(clockid_t clock, struct timespec *resolution)
{
    if (resolution)
        *resolution = (struct timespec){.tv_nsec = 1};
    return clock <= CLOCK_BOOTTIME ? 0 : fail_with(EINVAL);
}

int _gettimeofday_r(struct _reent *reent, struct timeval *tp, void *tzp)
{
    long now = read_clock(ABI_CLOCK_BOOT);

    if (tp)
        *tp = (struct timeval){now / SECOND, now % SECOND / MICROSECOND};
    return 0;
}

clock_t _times_r(struct _reent *reent, struct tms *used)
{
    *used = (struct tms){.tms_utime = read_clock(ABI_CLOCK_PROCESS) / (SECOND / CLOCKS_PER_SEC)};
    return read_clock(ABI_CLOCK_BOOT) / (SECOND / CLOCKS_PER_SEC);
}

/* No signal interrupts a sleep but one that kills, so no time is ever left. */
REPLACEABLE int nanosleep(const struct timespec *rqtp, struct timespec *rmtp)
{
    bool forever = rqtp->tv_sec >= INT64_MAX / SECOND;

    if (rqtp->tv_sec < 0 || rqtp->tv_nsec < 0 || rqtp->tv_nsec >= SECOND)
        return fail_with(EINVAL);
    system_call(SYS_SLEEP, forever ? INT64_MAX : rqtp->tv_sec * SECOND + rqtp->tv_nsec, 0, 0);
    return 0;
}

REPLACEABLE int usleep(useconds_t useconds)
{
    return (int)checked_call(SYS_SLEEP, (long)useconds * MICROSECOND, 0, 0);
}

REPLACEABLE unsigned sleep(unsigned seconds)
{
    system_call(SYS_SLEEP, seconds * SECOND, 0, 0);
    return 0;
}

REPLACEABLE int pause(void)
{
    for (;;)
        system_call(SYS_SLEEP, INT64_MAX, 0, 0);
}
