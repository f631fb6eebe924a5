/* Goes by the thread's own time, which a busy host or a stopped machine does not add to. */
#include "host/vpmu/qemu/crawl.h"

#include <time.h>

#include "host/base/error.h"

constexpr uint64_t SECOND = 1'000'000'000;
constexpr uint64_t WINDOW = 5 * SECOND;
constexpr uint64_t SLOWEST_USUAL = WINDOW / 25;
constexpr int ADVISED_SHIFT = 7;
/* A kernel that boots is slow too, but it keeps coming to code that has not run before. */
constexpr int NEW_BLOCKS_IN_A_WAIT = 50;

static unsigned new_blocks;

void crawl_see_new_code(void)
{
    new_blocks++;
}

void crawl_watch(uint64_t guest_time, uint64_t tick)
{
    static uint64_t host_start, guest_start;
    static bool told;
    struct timespec used;

    if (told || tick >> ADVISED_SHIFT || clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) != 0)
        return;

    const uint64_t host_time = used.tv_sec * SECOND + used.tv_nsec;

    if (host_time - host_start < WINDOW)
        return;
    told = guest_time - guest_start < SLOWEST_USUAL && new_blocks < NEW_BLOCKS_IN_A_WAIT;
    if (told)
        note("the guest's clock has moved only %.2f s in %.0f s (if it waits on a timer, as "
             "firmware "
             "and boot menus do, add -icount shift=%d to QEMU's arguments)",
             (double)(guest_time - guest_start) / SECOND, (double)(host_time - host_start) / SECOND,
             ADVISED_SHIFT);
    host_start = host_time;
    guest_start = guest_time;
    new_blocks = 0;
}
