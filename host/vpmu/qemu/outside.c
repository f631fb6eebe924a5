/* The face that measures from outside: ties the observer to QEMU, and to the host. */
#include "host/vpmu/qemu/outside.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/base/socket.h"
#include "host/vpmu/qemu/crawl.h"
#include "host/vpmu/qemu/disks.h"
#include "host/vpmu/qemu/regions.h"

constexpr int VGA_WINDOW = 0xa0000;

static int host = -1;
static struct outside_plan plan;
static struct observer *observer;
static uint64_t timer[QEMU_TIMER_SIZE / sizeof(uint64_t)];
static uint64_t next_look;

static void stop_machine(void)
{
    qemu_system_killed(0, 0);
    cpu_stop_current();
}

static bool exchange(const struct outside_request *request, void *reply, size_t size)
{
    const size_t sent = request->question == OUTSIDE_CODE ? sizeof *request
                                                          : offsetof(struct outside_request, page);
    uint8_t nothing;

    return TEMP_FAILURE_RETRY(send(host, request, sent, MSG_NOSIGNAL)) > 0 &&
           TEMP_FAILURE_RETRY(recv(host, reply ? reply : &nothing, MAX(size, 1), 0)) > 0;
}

static void ask(struct outside_request *request, void *reply, size_t size)
{
    request->ending.disks = disks_so_far();
    if (!exchange(request, reply, size) && request->question != OUTSIDE_END)
        stop_machine();
}

static void hold(void)
{
    ask(&(struct outside_request){OUTSIDE_BLOCKS}, nullptr, 0);
}

static struct position position(void)
{
    const struct registers *registers = &plugin.running->registers;

    return (struct position){registers_pc(registers), registers_sp(registers),
                             registers_mode(registers)};
}

bool outside_read(uint64_t address, void *bytes, size_t size)
{
    struct vpmu_mapping mapping;

    if (address % VPMU_PAGE_SIZE + size > VPMU_PAGE_SIZE ||
        !vpmu_translate(plugin.machine.guest, address, &mapping))
        return false;
    plugin.machine.guest->read_physical(mapping.physical, bytes, size);
    return true;
}

static bool read_stack(uint64_t sp, void *bytes, size_t size)
{
    return outside_read(sp + registers_stack_base(&plugin.running->registers), bytes, size);
}

static bool type(uint8_t byte)
{
    struct qemu_chardev *serial = serial_hd(0);

    if (!serial || qemu_chr_be_can_write(serial) <= 0)
        return false;
    qemu_chr_be_write(serial, &byte, 1);
    return true;
}

/* Under -icount the thread of the CPUs runs this, between their turns. */
static void look(void *)
{
    const uint64_t now = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);

    if (!observer->image_has_run)
        crawl_watch(now, observer->tick);
    /* With -no-shutdown it may yet be switched on again. */
    next_look = plugin_is_switched_off() ? now + OUTSIDE_CLOCK_HZ : observer_look(observer, now);
    if (next_look)
        timer_mod_ns(timer, (int64_t)next_look);
}

void outside_plan_look(void)
{
    if (observer_next_look(observer) < next_look) {
        next_look = observer_next_look(observer);
        timer_mod_ns(timer, (int64_t)next_look);
    }
}

/* VGA's memory is written a byte at a time. */
static void write_vga(const struct tapped_region *region, uint64_t offset, uint64_t value,
                      unsigned size)
{
    region_write(region, offset, value, size);
    if (next_look && observer_see_screen(observer, VGA_WINDOW + offset, (uint8_t)value))
        timer_mod_ns(timer, qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL));
}

static void watch_screen(void)
{
    static const char *const names[] = {"vga-lowmem", "cirrus-low-memory", nullptr};
    static const struct region_tap tap = {names, .write = write_vga};

    regions_tap(&tap);
}

static bool has_triple_faulted(void)
{
    for (unsigned i = 0; i < plugin.vcpus->len; i++) {
        if (((struct vcpu *)plugin.vcpus->pdata[i])->faulting)
            return true;
    }
    return false;
}

/* A device may end QEMU from within the block that writes to it. */
static void at_exit(int status, void *)
{
    struct vpmu_cpu *model = &plugin.running->model;

    observer->ending.status = (uint8_t)status;
    vpmu_cpu_close(model, vpmu_cpu_end(model));
    observer_end(observer, has_triple_faulted() ? OUTSIDE_END_TRIPLE_FAULT : OUTSIDE_END_EXIT);
}

[[noreturn]] static void fail_to_share(const char *path)
{
    note("the virtual PMU cannot share %s with bareperf: %s", path, g_strerror(errno));
    exit(EXIT_FAILURE);
}

static void *share(const char *path, size_t *size)
{
    const int file = open(path, O_RDWR | O_CLOEXEC);

    if (file < 0)
        fail_to_share(path);
    *size = lseek(file, 0, SEEK_END);

    void *area = mmap(nullptr, *size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    if (area == MAP_FAILED)
        fail_to_share(path);
    close(file);
    return area;
}

static void observe(struct vpmu_cpu *const *models)
{
    static const struct observer_port port = {ask, hold, position, read_stack, type, stop_machine};
    struct observer_setup setup = {&plan, &port, &plugin.cpu_model->caps, models,
                                   .tick = icount_to_ns(1)};

    setup.area = share(plan.area, &setup.area_size);
    setup.kept = plan.kept[0] ? share(plan.kept, &(size_t){}) : nullptr;
    observer = observer_new(&setup);
    if (!observer)
        fail_to_share(plan.area);
    for (unsigned i = 0; i < plugin.vcpus->len; i++)
        ((struct vcpu *)plugin.vcpus->pdata[i])->observed = &observer->cpus[i];
}

static void attach(void)
{
    g_autoptr(GPtrArray) models = g_ptr_array_new();

    if (host < 0)
        return;
    while (qemu_get_cpu((int)models->len))
        g_ptr_array_add(models, &vcpu_of(qemu_get_cpu((int)models->len))->model);
    /* If the host refuses, it says why. */
    if (!exchange(&(struct outside_request){OUTSIDE_HELLO, models->len}, &plan, sizeof plan))
        exit(EXIT_FAILURE);
    observe((struct vpmu_cpu *const *)models->pdata);
    plugin.machine.parts = plugin.machine.wanted_parts; /* nothing has been translated yet */
    if (observer->tracks_calls || observer->census)
        plugin.block_callbacks = outside_block_callbacks;
    if (observer->reads_console)
        watch_screen();
    timer_init_full(timer, nullptr, QEMU_CLOCK_VIRTUAL, 1, 0, look, nullptr);
    next_look = UINT64_MAX;
    outside_plan_look();
    on_exit(at_exit, nullptr);
}

static void reset(struct vcpu *vcpu)
{
    if (!observer)
        return;
    if (!vcpu->observed) {
        note("a CPU was plugged in, which ends the measurement (start with all of them)");
        vcpu->observed = observer->cpus;
        observer_end(observer, OUTSIDE_END_WISHED);
    } else if (vcpu->index == 0 && vpmu_cpu_total(&vcpu->model, VPMU_CLOCK, VPMU_IN_ALL_MODES)) {
        observer_reset(observer, has_triple_faulted());
    }
}

static void translate(struct vpmu_block *block, struct qemu_tb *tb)
{
    crawl_see_new_code();
    if (observer && observer->phase != OBSERVER_ENDED)
        outside_instrument(observer, block, tb);
}

static void flush(void)
{
    if (observer && observer->census)
        census_settle(observer->census);
}

static void resume(struct vcpu *vcpu)
{
    if (observer && !plugin_is_switched_off())
        observed_resume(vcpu->observed, qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL));
}

static void divert(struct vcpu *vcpu, const struct diversion *from)
{
    if (observer && !plugin_is_switched_off())
        observed_divert(vcpu->observed, (struct position){from->pc, from->sp, from->mode},
                        from->length, from->interrupt);
}

static void end_turn(struct vcpu *vcpu)
{
    if (observer)
        observed_pause(vcpu->observed, !registers_allow_interrupts(&vcpu->registers));
}

static bool configure(const char *key, const char *value, GError **error)
{
    if (!g_str_equal(key, OUTSIDE_PLUGIN_KEY))
        return false;
    host = socket_connect(value);
    return host >= 0 || refuse(error, "the plugin cannot reach bareperf: %s", g_strerror(errno));
}

const struct face outside_face = {configure, attach, reset,  translate,
                                  flush,     resume, divert, end_turn};
