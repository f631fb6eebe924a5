/*
 * Starts QEMU. The guest can read the names of its kernel and modules, so every file goes by a
 * fixed descriptor: a run is then the same wherever bareperf is installed, and no path needs
 * quoting.
 */
#include "host/machine/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/base/paths.h"
#include "host/machine/workloads.h"

#define KVM_DEVICE "/dev/kvm"
constexpr uint64_t MEBIBYTE = UINT64_C(1) << 20;
constexpr uint64_t DEFAULT_MEMORY = 2048 * MEBIBYTE;
constexpr uint64_t DEFAULT_RING = 4 * MEBIBYTE;

enum {
    FIRST_INHERITED_FD = STDERR_FILENO + 1
};

struct launch {
    GPtrArray *arguments;
    GArray *ours;   /* descriptors that QEMU inherits */
    GArray *theirs; /* and their numbers there */
};

static void close_entry(void *fd)
{
    close(*(int *)fd);
}

static void launch_clear(struct launch *launch)
{
    g_ptr_array_unref(launch->arguments);
    g_array_unref(launch->ours);
    g_array_unref(launch->theirs);
}

static __attribute__((format(printf, 3, 4))) void
add_option(struct launch *launch, const char *option, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    g_ptr_array_add(launch->arguments, g_strdup(option));
    g_ptr_array_add(launch->arguments, g_strdup_vprintf(format, values));
    va_end(values);
}

/* Returns the number that QEMU will know `fd` by. */
static int hand_over(struct launch *launch, int fd)
{
    const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    const int number = FIRST_INHERITED_FD + (int)launch->ours->len;

    g_array_append_val(launch->ours, copy);
    g_array_append_val(launch->theirs, number);
    return number;
}

static bool hand_over_file(struct launch *launch, const char *path, int *number, GError **error)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return refuse(error, "cannot open %s: %s (build or install bareperf again)", path,
                      g_strerror(errno));
    *number = hand_over(launch, fd);
    close(fd);
    return true;
}

static bool add_kernel(struct launch *launch, GError **error)
{
    g_autofree char *kernel = path_in_library("kernel.boot");
    g_auto(GStrv) workloads = workload_names();
    g_autoptr(GString) modules = g_string_new(nullptr);
    int number;

    if (!hand_over_file(launch, kernel, &number, error))
        return false;
    add_option(launch, "-kernel", "/dev/fd/%d", number);
    for (char **name = workloads; *name; name++) {
        g_autofree char *path = workload_path(*name);

        if (!hand_over_file(launch, path, &number, error))
            return false;
        g_string_append_printf(modules, "%s/dev/fd/%d %s", modules->len ? "," : "", number, *name);
    }
    if (modules->len > 0)
        add_option(launch, "-initrd", "%s", modules->str);
    return true;
}

static bool add_board(struct launch *launch, const struct machine_options *options,
                      const struct machine_setup *setup, const struct launch_files *files,
                      GError **error)
{
    const uint64_t cpus = MAX(options->cpus, 1);
    const uint64_t memory =
        options->memory ? options->memory / MEBIBYTE * MEBIBYTE : DEFAULT_MEMORY;
    const uint64_t largest_ring = MIN(memory, DEFAULT_MEMORY) / 2 / cpus;
    const uint64_t ring =
        setup->ring_size ? setup->ring_size : MIN(DEFAULT_RING, largest_ring / MEBIBYTE * MEBIBYTE);

    if (ring > largest_ring)
        return refuse(error, "the rings may take half of the memory, and 1G in all (lower -m)");
    if (ftruncate(files->memory, (off_t)memory) != 0)
        return refuse(error, "cannot make the machine's memory: %s (lower --memory)",
                      g_strerror(errno));
    add_option(launch, "-machine", "pc,memory-backend=ram");
    add_option(launch, "-object",
               "memory-backend-file,id=ram,share=on,size=%" PRIu64 ",mem-path=/dev/fd/%d", memory,
               hand_over(launch, files->memory));
    add_option(launch, "-m", "%" PRIu64 "M", memory / MEBIBYTE);
    add_option(launch, "-smp", "%" PRIu64, cpus);
    /* It comes with QEMU. SeaBIOS is a third of a short run, and seconds where KVM interprets it.
     */
    add_option(launch, "-bios", "qboot.rom");
    add_option(launch, "-display", "none");
    add_option(launch, "-append", "ring=%" PRIu64 " load%s%s", ring,
               files->hold >= 0 ? " hold" : "", setup->shell ? " shell" : "");
    g_ptr_array_add(launch->arguments, g_strdup("-nodefaults"));
    g_ptr_array_add(launch->arguments, g_strdup("-no-user-config"));
    g_ptr_array_add(launch->arguments, g_strdup("-no-reboot"));
    return true;
}

/*
 * A full pipe makes QEMU's UART stay busy, which the guest would see, and in the end drop bytes.
 * A device's log is instead written with the whole machine waiting.
 */
static void add_consoles(struct launch *launch, const struct launch_files *files)
{
    if (files->keyboard >= 0)
        add_option(launch, "-chardev", "socket,id=com1,fd=%d", hand_over(launch, files->keyboard));
    else
        add_option(launch, "-chardev", "null,id=com1,logappend=on,logfile=/dev/fd/%d",
                   STDOUT_FILENO);
    add_option(launch, "-chardev", "null,id=com2,logappend=on,logfile=/dev/fd/%d", STDERR_FILENO);
    add_option(launch, "-serial", "chardev:com1");
    add_option(launch, "-serial", "chardev:com2");
}

static bool add_kvm(struct launch *launch, const struct machine_options *options, GError **error)
{
    const char *const conflict = machine_pmu_option_given(options);

    if (conflict)
        return refuse(error, "%s is for the virtual PMU, which --accel kvm does not have",
                      conflict);
    if (access(KVM_DEVICE, R_OK | W_OK) != 0)
        return refuse(error, "cannot use " KVM_DEVICE ": %s (%s, or leave out --accel kvm)",
                      g_strerror(errno),
                      errno == EACCES ? "join the kvm group" : "turn virtualization on");
    add_option(launch, "-accel", "kvm");
    add_option(launch, "-cpu", "host");
    /* Or the PIT waits for each tick to be acknowledged, which an NMI never is. */
    add_option(launch, "-global", "kvm-pit.lost_tick_policy=discard");
    return true;
}

static bool add_cpu(struct launch *launch, const struct machine_options *options,
                    const struct launch_files *files, GError **error)
{
    struct vpmu_options pmu = machine_pmu_options(options);

    if (options->accelerator == ACCELERATOR_KVM)
        return add_kvm(launch, options, error);
    pmu.realtime = files->hold < 0;
    if (files->hold >= 0)
        pmu.hold_fd = hand_over(launch, files->hold);
    return vpmu_add_arguments(launch->arguments, launch->arguments->pdata[0], &pmu, error);
}

/* Ctrl-C must reach bareperf alone, so that it can end the run in order. */
static void detach_child(void *parent)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != *(pid_t *)parent)
        _exit(STATUS_TARGET_LOST);
}

bool launch_qemu(const struct machine_options *options, const struct machine_setup *setup,
                 const struct launch_files *files, GPid *pid, GError **error)
{
    const char *const name = options->qemu ? options->qemu : MACHINE_DEFAULT_QEMU;
    char *qemu = g_find_program_in_path(name);
    pid_t parent = getpid();

    if (!qemu)
        return refuse(error, "cannot find %s (install qemu-system-x86, or give --qemu PATH)", name);

    __attribute__((cleanup(launch_clear))) struct launch launch = {
        .arguments = g_ptr_array_new_with_free_func(g_free),
        .ours = g_array_new(false, false, sizeof(int)),
        .theirs = g_array_new(false, false, sizeof(int)),
    };

    g_array_set_clear_func(launch.ours, close_entry);
    g_ptr_array_add(launch.arguments, qemu);
    if (!add_board(&launch, options, setup, files, error) || !add_kernel(&launch, error) ||
        !add_cpu(&launch, options, files, error))
        return false;
    add_consoles(&launch, files);
    g_ptr_array_add(launch.arguments, nullptr);
    return g_spawn_async_with_pipes_and_fds(
        nullptr, (const char *const *)launch.arguments->pdata, nullptr, G_SPAWN_DO_NOT_REAP_CHILD,
        detach_child, &parent, -1, files->output, files->errors, (const int *)launch.ours->data,
        (const int *)launch.theirs->data, launch.ours->len, pid, nullptr, nullptr, nullptr, error);
}
