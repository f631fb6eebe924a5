/*
 * A CPU model: the CPUID leaves that decide its PMU, and the geometry of what is modelled.
 * Models are key files; boards/cpus/ has the shipped ones, and docs/virtual-pmu.md the format.
 */
#ifndef HOST_VPMU_CPU_MODEL_H
#define HOST_VPMU_CPU_MODEL_H

#include <glib.h>
#include <stdint.h>

#include "hal/x86/caps.h"
#include "host/vpmu/geometry.h"

#define VPMU_DEFAULT_MODEL "zen4"
/* Raise it with each release in which a modelled count changes: baselines go by it. */
#define VPMU_MODEL_VERSION 1
#define VPMU_MODEL_SUFFIX ".cpu"
/* A guest's brand string is this, a space and the model's name. */
#define VPMU_BRAND "bareperf virtual PMU"

struct vpmu_leaf {
    uint32_t leaf, subleaf;
    uint32_t eax, ebx, ecx, edx;
};

struct vpmu_cpu_model {
    char *name;
    char *path; /* absolute */
    char *description;
    GArray *leaves;          /* struct vpmu_leaf */
    struct bp_x86_caps caps; /* what the leaves promise */
    struct vpmu_geometry geometry;
};

/*
 * Reads a model's file, and applies `overrides`: nullptr, or a vector of KEY=VALUE with keys of the
 * [geometry] group. launch.h finds a shipped model by its name.
 */
struct vpmu_cpu_model *vpmu_cpu_model_read(const char *path, const char *const *overrides,
                                           GError **error);
void vpmu_cpu_model_free(struct vpmu_cpu_model *model);

/* All zeros for a leaf that the model lacks. */
struct vpmu_leaf vpmu_cpu_model_leaf(const struct vpmu_cpu_model *model, uint32_t leaf,
                                     uint32_t subleaf);

typedef struct vpmu_cpu_model VpmuCpuModel;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VpmuCpuModel, vpmu_cpu_model_free)

#endif
