/* What a perf.data file says of itself: its events, its machine and its images' build ids. */
#ifndef HOST_PERFDATA_DESCRIPTION_H
#define HOST_PERFDATA_DESCRIPTION_H

#include <stdio.h>

#include "host/perfdata/fields.h"
#include "host/stream/run.h"

struct perfdata_event {
    struct perf_event_attr attr; /* cut, or padded with zeros, to the size known here */
    char *name;                  /* nullptr if the file has none */
    uint32_t ibs_unit;           /* BP_MASK_IBS_OP or _FETCH, if that is what its raw data is */
};

/* One event on one CPU or thread. */
struct perfdata_counter {
    uint64_t id;
    uint32_t event;
    uint64_t last_value; /* for samples that carry a group's counts */
};

struct perfdata_description {
    struct run *run; /* has its events after perfdata_settle_events() */
    GArray *events;  /* struct perfdata_event */
    GHashTable *counters;
    GHashTable *build_ids; /* path to GBytes */
    char *release;         /* of Linux; may be nullptr */
    char *modelled;        /* the names of such events, each between blanks; may be nullptr */
    uint32_t ibs_op_type;  /* the attr types that this machine gave them; 0 for none */
    uint32_t ibs_fetch_type;
};

void perfdata_description_init(struct perfdata_description *description, struct run *run);
void perfdata_description_clear(struct perfdata_description *description);

/* Takes an attr of `attr.size` bytes, and an array of ids. Fails past the limits on either. */
bool perfdata_add_event(struct perfdata_description *description, struct bp_bytes attr,
                        struct bp_bytes ids, GError **error);

bool perfdata_wants_feature(uint64_t feature);
void perfdata_add_feature(struct perfdata_description *description, uint64_t feature,
                          struct fields body);

/* A record that stands for a part of the header in the pipe form. Ignores any other. */
bool perfdata_add_header_record(struct perfdata_description *description, const uint8_t *record,
                                GError **error);

/* Fills in the run's events. None can be added afterwards. */
bool perfdata_settle_events(struct perfdata_description *description, GError **error);

static inline struct perfdata_event *perfdata_event(const struct perfdata_description *description,
                                                    uint32_t index)
{
    return &g_array_index(description->events, struct perfdata_event, index);
}

/* nullptr for an unknown id. */
struct perfdata_counter *perfdata_counter(const struct perfdata_description *description,
                                          uint64_t id);

/* Empty if the file gives none. */
struct bp_bytes perfdata_build_id(const struct perfdata_description *description, const char *path);

#endif
