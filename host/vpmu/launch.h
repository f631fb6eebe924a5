/* Puts the virtual PMU into a QEMU command line, and says what it can count. */
#ifndef HOST_VPMU_LAUNCH_H
#define HOST_VPMU_LAUNCH_H

#include "host/vpmu/cpu_model.h"
#include "kernel/counter/event.h"

/* All zeros is the default: a repeatable Zen 4 with no faults. Vectors end in nullptr. */
/*
 * May hold the number of a descriptor whose signal ends QEMU. The plugin has that sent to its own
 * process, which -daemonize or a script makes another than the one that was started.
 */
#define VPMU_LIFELINE_VARIABLE "BAREPERF_LIFELINE"

struct vpmu_options {
    const char *cpu_model;        /* a shipped model's name, or a file */
    const char *const *overrides; /* KEY=VALUE, for the model's geometry */
    const char *const *faults;    /* NAME or NAME=VALUE; see faults.h */
    bool realtime;                /* idle time passes at the host's pace, so runs do not repeat */
    int hold_fd;                  /* a socket that QEMU inherits (boards/qemu/hold.h); 0 for none */
    const char *const *plugin_arguments; /* further KEY=VALUE, for the plugin as they are */
    const char
        *qemu_cpu;      /* the -cpu that gives all but the model's identity and PMU; nullptr: max */
    const char *shift;  /* of -icount; nullptr is 0, which makes an instruction a nanosecond */
    bool keep_identity; /* the guest sees qemu_cpu's vendor, family and brand, not the model's */
    bool steady_disks;  /* IDE, AHCI and virtio disks follow the guest's clock */
};

/*
 * Checks the options, admits `qemu` (a path, or a name in PATH) by a remembered self-test, and
 * appends -accel, -cpu, -plugin, -icount, -rtc and -seed to `arguments`, which frees with g_free.
 */
bool vpmu_add_arguments(GPtrArray *arguments, const char *qemu, const struct vpmu_options *options,
                        GError **error);

/* Only checks the options. Returns the model that they give. */
struct vpmu_cpu_model *vpmu_check_options(const struct vpmu_options *options, GError **error);

/* The names of the shipped models, sorted. */
GStrv vpmu_list_models(void);

/* Loads a shipped model by its name, or a file by its path. nullptr is the default model. */
struct vpmu_cpu_model *vpmu_load_model(const char *name_or_path, const char *const *overrides,
                                       GError **error);

enum vpmu_support {
    VPMU_UNSUPPORTED, /* the CPU lacks it, or it is not modelled and would stay at zero */
    VPMU_EXACT,       /* software events, which are not the PMU's, are exact too */
    VPMU_MODELLED,
};

enum vpmu_support vpmu_event_support(const struct vpmu_cpu_model *model,
                                     const struct bp_event *event);

#endif
