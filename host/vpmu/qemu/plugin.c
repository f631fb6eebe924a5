/* The plugin's entry: its arguments, and its set-up when the machine first resets. */
#include "host/vpmu/qemu/plugin.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/vpmu/launch.h"
#include "host/vpmu/qemu/port.h"
#include "host/vpmu/qemu/seat.h"

/* The driver's comes first, so that driver=off can leave it out. */
static const struct face *const faces[] = {&driver_face, &hold_face,    &timer_read_face,
                                           &disks_face,  &outside_face, &power_face,
                                           &turns_face,  nullptr};

struct plugin plugin = {.faces = faces};

void plugin_map(struct qemu_region *space, uint64_t address, uint64_t size,
                const struct qemu_region_ops *ops, void *data)
{
    struct qemu_region *region = g_malloc0(QEMU_REGION_SIZE);

    memory_region_init_io(region, nullptr, ops, data, "bareperf", size);
    memory_region_add_subregion_overlap(space, address, region, INT_MAX);
}

struct vcpu *vcpu_of(struct qemu_cpu *handle)
{
    for (unsigned i = 0; i < plugin.vcpus->len; i++) {
        struct vcpu *known = plugin.vcpus->pdata[i];

        if (known->handle == handle)
            return known;
    }
    struct vcpu *vcpu = seat_new_vcpu(registers_of(handle));

    vcpu->handle = handle;
    vcpu->index = plugin.vcpus->len;
    vpmu_cpu_init(&vcpu->model, &plugin.machine);
    g_ptr_array_add(plugin.vcpus, vcpu);
    CALL_FACES(reset, vcpu)
    return vcpu;
}

static struct vpmu_paging running_paging(void)
{
    const struct vcpu *vcpu = plugin.running;
    struct vpmu_paging paging = registers_paging(&vcpu->registers);

    if (paging.in_vm && vcpu->nested.cr0)
        paging.nested = &vcpu->nested;
    return paging;
}

static struct vpmu_tested running_tested(void)
{
    return registers_tested(&plugin.running->registers);
}

static void read_physical(uint64_t address, void *bytes, size_t size)
{
    address_space_rw(address_space_memory, address, 0, bytes, size, false);
}

[[noreturn]] static void give_up(const char *cause)
{
    note("the virtual PMU cannot run: %s", cause);
    exit(EXIT_FAILURE);
}

static void attach(struct qemu_cpu *first)
{
    if (!use_icount)
        give_up("QEMU needs -accel tcg and -icount");
    if (!first || !registers_locate(first))
        give_up("this QEMU keeps its registers in an unknown way");
    if (!hooks_install(first))
        give_up("this QEMU runs its CPUs in an unknown way");
    CALL_FACES(attach)
    for (int index = 0; qemu_get_cpu(index); index++)
        vcpu_of(qemu_get_cpu(index));
    seat_take(vcpu_of(first));
}

static void reset_machine(void *)
{
    if (!plugin.running) {
        attach(qemu_get_cpu(0));
        return;
    }
    for (unsigned i = 0; i < plugin.vcpus->len; i++) {
        struct vcpu *vcpu = plugin.vcpus->pdata[i];

        vpmu_cpu_remap(&vcpu->model, true);
        CALL_FACES(reset, vcpu)
    }
}

static bool configure_face(const char *key, const char *value, GError **error)
{
    for (const struct face *const *face = faces; *face && !*error; face++) {
        if ((*face)->configure && (*face)->configure(key, value, error))
            return true;
    }
    return !*error && refuse(error, "the plugin has no argument '%s'", key);
}

/* QEMU gives every argument as KEY=VALUE. */
static bool configure(int argc, char **argv, GError **error)
{
    g_autoptr(GPtrArray) overrides = g_ptr_array_new();
    const char *model = nullptr;

    for (int i = 0; i < argc; i++) {
        g_autofree char *key = g_strndup(argv[i], strcspn(argv[i], "="));
        char *value = argv[i] + strlen(key) + 1;

        if (g_str_equal(key, "model"))
            model = value;
        else if (g_str_equal(argv[i], "driver=off"))
            plugin.faces = faces + 1;
        else if (g_str_equal(key, "set"))
            g_ptr_array_add(overrides, value);
        else if (!configure_face(key, value, error))
            return false;
    }
    if (!model)
        return refuse(error, "the plugin needs model=FILE");
    g_ptr_array_add(overrides, nullptr);
    plugin.cpu_model = vpmu_cpu_model_read(model, (const char *const *)overrides->pdata, error);
    return plugin.cpu_model != nullptr;
}

static void take_lifeline(void)
{
    const char *text = g_getenv(VPMU_LIFELINE_VARIABLE);
    uint64_t fd;

    if (text && g_ascii_string_to_unsigned(text, 10, 0, INT_MAX, &fd, nullptr))
        fcntl((int)fd, F_SETOWN, getpid());
}

int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc, char **argv)
{
    static const struct vpmu_guest guest = {running_paging, read_physical, running_tested};
    g_autoptr(GError) error = nullptr;

    if (!configure(argc, argv, &error))
        return report_error(error);
    take_lifeline();
    plugin.vcpus = g_ptr_array_new();
    vpmu_machine_init(&plugin.machine, &plugin.cpu_model->geometry, &guest);
    port_install(id, info);
    qemu_register_reset(reset_machine, nullptr);
    return 0;
}
