/* The target's tasks and their maps, as the side-band records have told them so far. */
#ifndef HOST_STREAM_TASKS_H
#define HOST_STREAM_TASKS_H

#include "host/stream/record.h"
#include "host/symbols/images.h"

enum {
    TASKS_MAX = 1 << 18, /* alive at once */
    MAPS_MAX = 1 << 16,  /* in one process */
};

struct map {
    uint64_t start;
    uint64_t last; /* its last byte */
    uint64_t offset;
    struct image *image;
};

/* A forked process shares its parent's until either changes. */
struct space {
    uint64_t serial; /* changes with the maps, and is never used twice; from 1 */
    GArray *maps;    /* struct map, by rising address */
};

/* What is known of a task. */
struct task_view {
    const char *comm;          /* nullptr if unknown */
    const struct space *space; /* never nullptr */
};

struct tasks *tasks_new(struct images *images);
void tasks_free(struct tasks *tasks);

/* Takes any record. Fails if it would pass a limit, and then leaves it out. */
bool tasks_follow(struct tasks *tasks, const struct record *record);

/* Both are good until the next record. */
struct task_view tasks_find(struct tasks *tasks, struct bp_task_id id);
const struct space *tasks_kernel_space(const struct tasks *tasks);

/* Whether any task has ever had a map. */
bool tasks_have_maps(const struct tasks *tasks);

/* The last map that starts at or below `address`, or nullptr. It may end below it too. */
const struct map *space_floor(const struct space *space, uint64_t address);

/* Of the first map that starts above `address`, or UINT64_MAX. */
uint64_t space_next_start(const struct space *space, uint64_t address);

#endif
