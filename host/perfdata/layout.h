/* What the perf tool adds to the kernel's records in a perf.data file. All is little-endian. */
#ifndef HOST_PERFDATA_LAYOUT_H
#define HOST_PERFDATA_LAYOUT_H

#include <linux/perf_event.h>
#include <stdint.h>

#define PERFDATA_MAGIC "PERFILE2"
#define PERFDATA_KERNEL_NAME "[kernel.kallsyms]"
#define PERFDATA_IBS_OP_UNIT "ibs_op"
#define PERFDATA_IBS_FETCH_UNIT "ibs_fetch"

struct perfdata_section {
    uint64_t offset;
    uint64_t size;
};

/* A section for each bit of `features` follows the data. The pipe form ends after `size`. */
struct perfdata_header {
    [[gnu::nonstring]] char magic[8];
    uint64_t size;
    uint64_t attr_entry_size; /* an attr, then the section that holds its ids */
    struct perfdata_section attrs;
    struct perfdata_section data;
    struct perfdata_section event_types;
    uint64_t features[4];
};

enum {
    PERFDATA_PIPE_HEADER_SIZE = 16,
    PERFDATA_BUILD_ID_SIZE = 20,
    PERFDATA_STRING_ALIGNMENT = 64,
    PERFDATA_UPDATE_NAME = 2,              /* a kind of PERFDATA_RECORD_EVENT_UPDATE */
    PERFDATA_MISC_BUILD_ID_SIZE = 1 << 15, /* struct perfdata_build_id has its size */
};

/*
 * perf has no field for what is modelled, and tools go by the events' names. So an export says it
 * in the version: "bareperf 1.0, virtual PMU zen4, modelled: cycles branch-misses". The same
 * goes for the counts of --exact.
 */
#define PERFDATA_VERSION_EXACT ", exact counts"
#define PERFDATA_VERSION_MODEL ", virtual PMU "
#define PERFDATA_VERSION_MODELLED ", modelled:"

enum perfdata_feature {
    PERFDATA_FEATURE_BUILD_ID = 2,
    PERFDATA_FEATURE_HOSTNAME = 3,
    PERFDATA_FEATURE_OSRELEASE = 4,
    PERFDATA_FEATURE_VERSION = 5,
    PERFDATA_FEATURE_ARCH = 6,
    PERFDATA_FEATURE_NRCPUS = 7,
    PERFDATA_FEATURE_CPUDESC = 8,
    PERFDATA_FEATURE_CPUID = 9,
    PERFDATA_FEATURE_CMDLINE = 11,
    PERFDATA_FEATURE_EVENT_DESC = 12,
    PERFDATA_FEATURE_PMU_MAPPINGS = 16,
    PERFDATA_FEATURE_DIR_FORMAT = 24,
    PERFDATA_FEATURE_PMU_CAPS = 31,
};

enum perfdata_record_type {
    PERFDATA_RECORD_ATTR = 64, /* lower types are the kernel's */
    PERFDATA_RECORD_TRACING_DATA = 66,
    PERFDATA_RECORD_BUILD_ID = 67,
    PERFDATA_RECORD_FINISHED_ROUND = 68,
    PERFDATA_RECORD_AUXTRACE = 71,
    PERFDATA_RECORD_EVENT_UPDATE = 78,
    PERFDATA_RECORD_FEATURE = 80,
    PERFDATA_RECORD_COMPRESSED = 81,
    PERFDATA_RECORD_COMPRESSED2 = 83, /* states the size of its data, and is padded */
    PERFDATA_RECORD_LIMIT = 128,      /* no version comes near it, so a higher type is damage */
};

struct perfdata_build_id {
    uint8_t bytes[PERFDATA_BUILD_ID_SIZE];
    uint8_t size;
    uint8_t reserved[3];
};

/* The start of PERF_RECORD_MMAP, which goes on with the path; and of MMAP2. */
struct perfdata_mmap {
    uint32_t pid;
    uint32_t tid;
    uint64_t start;
    uint64_t length;
    uint64_t offset;
};

/* What MMAP2 has before its path. Without PERF_RECORD_MISC_MMAP_BUILD_ID, the id is an inode. */
struct perfdata_mmap2 {
    uint8_t build_id_size;
    uint8_t reserved[3];
    uint8_t build_id[PERFDATA_BUILD_ID_SIZE];
    uint32_t protection;
    uint32_t flags;
};

/* PERF_RECORD_FORK and PERF_RECORD_EXIT. */
struct perfdata_task {
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t tid;
    uint32_t parent_tid;
    uint64_t time;
};

#endif
