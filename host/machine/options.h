/* What a user can choose about a machine that bareperf starts. */
#ifndef HOST_MACHINE_OPTIONS_H
#define HOST_MACHINE_OPTIONS_H

#include "boards/board.h"
#include "host/cli/options.h"
#include "host/vpmu/launch.h"
#include "kernel/counter/control.h"

#define MACHINE_DEFAULT_QEMU "qemu-system-x86_64"
constexpr int MACHINE_MEMORY_MIN = 64 << 20;
constexpr int64_t MACHINE_MEMORY_MAX = DIRECT_MAP_BYTES / 2;

/* The row of -m, for a uint64_t. */
#define RING_SIZE_OPTION(type, field, help)                                     \
    OPTION("ring-size", 'm', OPTION_PAGES, type, field, "SIZE",                 \
           help "; a bare number is pages, as in perf, but bytes from 4096 on", \
           .minimum = BP_RING_MIN, .maximum = 1 << 30)

enum accelerator {
    ACCELERATOR_TCG,
    ACCELERATOR_KVM,
};

/* All zeros is the default. */
struct machine_options {
    uint64_t cpus;
    uint64_t memory;
    enum accelerator accelerator;
    const char *qemu;
    const char *cpu_model;
    GPtrArray *overrides;
    GPtrArray *faults;
    bool realtime;
    const char *const *plugin_arguments; /* no option sets these */
};

extern const struct option_spec machine_option_table[];

/* The first of them that was given, or nullptr. */
const char *machine_option_given(const struct machine_options *options);

/* The first that was given of those that concern the virtual PMU, or nullptr. */
const char *machine_pmu_option_given(const struct machine_options *options);

/* The result points into `options`. */
struct vpmu_options machine_pmu_options(const struct machine_options *options);

#endif
