/*
 * Makes disks follow the guest's clock. QEMU finishes a request in its main loop, whenever the host
 * is ready. So from an access to a disk controller on, that loop is kept from finishing any; the
 * CPUs' thread does it instead, a fixed time later, and waits for the host if it must.
 */
#include "host/vpmu/qemu/disks.h"

#include <malloc.h>

#include "host/base/error.h"
#include "host/vpmu/qemu/plugin.h"
#include "host/vpmu/qemu/regions.h"

enum {
    /* In instructions. A driver may count on some time to go to sleep before its interrupt. */
    LATENCY = 50000,
    /* One that asks so often is polling, and waiting would only cost the host's time. */
    READS_OF_A_POLLER = 16,
    QEMU_CLOCK_REALTIME = 0,
    ANY_ATTRIBUTES = -1,
    NAP_MICROSECONDS = 50,
    BRISK_MICROSECONDS = 200, /* the host's cache answers sooner than a nap would end */
    /* QEMU hears no signal and no monitor meanwhile, and a disk may never answer. */
    PATIENCE_MICROSECONDS = 5 * G_USEC_PER_SEC,
};

struct qemu_disk; /* BlockBackend */
struct qemu_loop; /* AioContext */

struct qemu_disk *blk_all_next(struct qemu_disk *disk);
void blk_inc_in_flight(struct qemu_disk *disk);
void blk_dec_in_flight(struct qemu_disk *disk);
struct qemu_loop *qemu_get_aio_context(void);
GSource *aio_get_g_source(struct qemu_loop *loop);
bool aio_poll(struct qemu_loop *loop, bool blocking);
bool runstate_is_running(void);
void icount_notify_exit(void);
void timer_del(void *timer);
int64_t qemu_clock_deadline_ns_all(int clock, int attributes);
bool qemu_clock_expired(int clock);
/* The big lock has the second two names from 9.0. */
__attribute__((weak)) void qemu_mutex_lock_iothread_impl(const char *file, int line);
__attribute__((weak)) void qemu_mutex_unlock_iothread(void);
__attribute__((weak)) void bql_lock_impl(const char *file, int line);
__attribute__((weak)) void bql_unlock(void);

/* QEMU's big lock guards all this. */
static struct {
    bool wanted;
    size_t requests_offset; /* of a disk's count of unfinished requests */
    GSourceFuncs loop_hooks;
    const GSourceFuncs *original_hooks;
    uint64_t timer[QEMU_TIMER_SIZE / sizeof(uint64_t)];
    bool held;
    unsigned reads;
    enum outside_disks course;
} disks;

/* The most that any one disk has. */
static unsigned unfinished_requests(void)
{
    unsigned most = 0;

    for (struct qemu_disk *disk = blk_all_next(nullptr); disk; disk = blk_all_next(disk))
        most = MAX(most, G_STRUCT_MEMBER(unsigned, disk, disks.requests_offset));
    return most;
}

/* QEMU does this if it finds no idle thread for a request, which is up to the host. */
static void end_turn(void)
{
    icount_notify_exit();
}

/* It never blocks in QEMU's loop, which nothing may wake. Fails if that takes too long. */
static bool await_requests(void)
{
    const int64_t began = g_get_monotonic_time();

    for (int64_t waited = 0; waited < PATIENCE_MICROSECONDS;
         waited = g_get_monotonic_time() - began) {
        if (aio_poll(qemu_get_aio_context(), false))
            continue;
        if (unfinished_requests() == 0)
            return true;
        if (waited > BRISK_MICROSECONDS)
            g_usleep(NAP_MICROSECONDS);
    }
    return false;
}

static void finish_requests(void *)
{
    disks.held = false;
    timer_del(disks.timer);
    if (!await_requests())
        disks.course = OUTSIDE_DISKS_STALLED;
    end_turn();
}

static void hold_requests(void)
{
    if (disks.course == OUTSIDE_DISKS_STALLED)
        return;
    disks.held = true;
    disks.reads = 0;
    timer_mod_ns(disks.timer, qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) + icount_to_ns(LATENCY));
    end_turn();
}

/* To read the last word of a sector asks for the next. */
static uint64_t read_register(const struct tapped_region *region, uint64_t offset, unsigned size)
{
    if (disks.held && ++disks.reads == READS_OF_A_POLLER)
        finish_requests(nullptr);

    const bool idle = unfinished_requests() == 0;
    const uint64_t value = region_read(region, offset, size);

    if (idle && unfinished_requests() != 0)
        hold_requests();
    return value;
}

/* A write may leave work for the main loop that is no request, as IDE's reset does. */
static void write_register(const struct tapped_region *region, uint64_t offset, uint64_t value,
                           unsigned size)
{
    const unsigned before = unfinished_requests();

    region_write(region, offset, value, size);
    if (!disks.held || (before == 0 && unfinished_requests() != 0))
        hold_requests();
    else if (unfinished_requests() != 0)
        end_turn();
    /* Only virtio shows the order in which requests finish. */
    if (unfinished_requests() > 1 && g_str_has_prefix(region_name(region), "virtio"))
        disks.course = MAX(disks.course, OUTSIDE_DISKS_RACED);
}

/* The first call looks at every timer, and the second at those that need no loop of a disk. */
static bool has_timer_due(int clock)
{
    return qemu_clock_deadline_ns_all(clock, ANY_ATTRIBUTES) == 0 && !qemu_clock_expired(clock);
}

/* No CPU runs while any timer is due, so the guest's clock would never reach the hold's end. */
static void yield_to_timers(void)
{
    const bool on_host_clock = has_timer_due(QEMU_CLOCK_REALTIME);

    if (on_host_clock)
        disks.course = MAX(disks.course, OUTSIDE_DISKS_TIMED);
    if (on_host_clock || has_timer_due(QEMU_CLOCK_VIRTUAL))
        timer_mod_ns(disks.timer, 0);
}

/* The loop must still go round, as it is what skips idle time. */
static gboolean dispatch_unless_held(GSource *source, GSourceFunc callback, void *data)
{
    if (!disks.held || !runstate_is_running())
        return disks.original_hooks->dispatch(source, callback, data);
    yield_to_timers();
    (bql_unlock ? bql_unlock : qemu_mutex_unlock_iothread)();
    g_usleep(NAP_MICROSECONDS);
    (bql_lock_impl ? bql_lock_impl : qemu_mutex_lock_iothread_impl)(__FILE__, __LINE__);
    return G_SOURCE_CONTINUE;
}

/* The field that changes when a request is counted. */
static size_t locate_requests(struct qemu_disk *disk)
{
    const size_t size = malloc_usable_size(disk);
    g_autofree uint8_t *before = g_memdup2(disk, size);
    size_t offset = 0;

    blk_inc_in_flight(disk);
    while (offset < size && before[offset] == ((uint8_t *)disk)[offset])
        offset++;
    blk_dec_in_flight(disk);
    return offset;
}

static void attach(void)
{
    static const char *const controllers[] = {"ide",  "piix-bmdma", "bmdma",
                                              "ahci", "virtio-pci", "virtio-pci-notify-virtio-blk",
                                              nullptr};
    static const struct region_tap tap = {controllers, read_register, write_register};

    if (!disks.wanted || !blk_all_next(nullptr))
        return;

    GSource *loop = aio_get_g_source(qemu_get_aio_context());

    disks.requests_offset = locate_requests(blk_all_next(nullptr));
    timer_init_full(disks.timer, nullptr, QEMU_CLOCK_VIRTUAL, 1, 0, finish_requests, nullptr);
    regions_tap(&tap);
    disks.original_hooks = loop->source_funcs;
    disks.loop_hooks = *loop->source_funcs;
    disks.loop_hooks.dispatch = dispatch_unless_held;
    loop->source_funcs = &disks.loop_hooks;
}

static bool configure(const char *key, const char *, GError **error)
{
    if (!g_str_equal(key, "steady-disks"))
        return false;
    disks.wanted = (bql_lock_impl && bql_unlock) ||
                   (qemu_mutex_lock_iothread_impl && qemu_mutex_unlock_iothread);
    return disks.wanted ||
           refuse(error, "this QEMU's disks cannot be made to repeat (add --realtime)");
}

enum outside_disks disks_so_far(void)
{
    return disks.course;
}

const struct face disks_face = {.configure = configure, .attach = attach};
