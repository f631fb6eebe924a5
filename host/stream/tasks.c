/* Follows forks, execs, maps and exits. */
#include "host/stream/tasks.h"

#include "host/base/sorted.h"

enum {
    /* A task runs on for a moment after its exit record, so this many keep their names. */
    EXITED_KEPT = 1024,
    ALL_MAPS_MAX = 1 << 22,
};

struct shared_space {
    struct space space;
    unsigned users;
    struct tasks *tasks;
};

struct process {
    uint32_t pid;
    unsigned threads;
    struct shared_space *shared;
    struct tasks *tasks;
};

struct task {
    const char *comm;
    struct process *process;
    uint64_t exit_number; /* 0 while it lives */
};

struct tasks {
    struct images *images;
    GHashTable *by_tid;
    GHashTable *by_pid;
    struct shared_space *kernel;
    struct shared_space *empty;
    uint64_t serials;
    size_t map_count;
    bool have_maps;
    uint64_t exits;
    uint32_t exited[EXITED_KEPT]; /* tids, by exit number */
};

static struct shared_space *new_space(struct tasks *tasks, GArray *maps)
{
    struct shared_space *shared = g_new(struct shared_space, 1);

    *shared = (struct shared_space){{++tasks->serials, maps}, 1, tasks};
    tasks->map_count += maps->len;
    return shared;
}

static void drop_space(struct shared_space *shared)
{
    if (--shared->users != 0)
        return;
    shared->tasks->map_count -= shared->space.maps->len;
    g_array_unref(shared->space.maps);
    g_free(shared);
}

static void set_space(struct process *process, struct shared_space *shared)
{
    shared->users++;
    drop_space(process->shared);
    process->shared = shared;
}

static void free_task(void *data)
{
    struct task *task = data;
    struct process *process = task->process;

    g_free(task);
    if (--process->threads != 0)
        return;
    g_hash_table_remove(process->tasks->by_pid, GUINT_TO_POINTER(process->pid));
    drop_space(process->shared);
    g_free(process);
}

struct tasks *tasks_new(struct images *images)
{
    struct tasks *tasks = g_new0(struct tasks, 1);

    tasks->images = images;
    tasks->by_tid = g_hash_table_new_full(nullptr, nullptr, nullptr, free_task);
    tasks->by_pid = g_hash_table_new(nullptr, nullptr);
    tasks->kernel = new_space(tasks, g_array_new(false, false, sizeof(struct map)));
    tasks->empty = new_space(tasks, g_array_new(false, false, sizeof(struct map)));
    return tasks;
}

void tasks_free(struct tasks *tasks)
{
    g_hash_table_unref(tasks->by_tid);
    g_hash_table_unref(tasks->by_pid);
    drop_space(tasks->kernel);
    drop_space(tasks->empty);
    g_free(tasks);
}

/* Replaces any task that had this tid. nullptr past the limit. */
static struct task *new_task(struct tasks *tasks, struct bp_task_id id)
{
    struct process *process = g_hash_table_lookup(tasks->by_pid, GUINT_TO_POINTER(id.pid));

    if (g_hash_table_size(tasks->by_tid) >= TASKS_MAX)
        return nullptr;
    if (!process) {
        process = g_new(struct process, 1);
        *process = (struct process){id.pid, 0, tasks->empty, tasks};
        tasks->empty->users++;
        g_hash_table_insert(tasks->by_pid, GUINT_TO_POINTER(id.pid), process);
    }

    struct task *task = g_new0(struct task, 1);

    task->process = process;
    process->threads++;
    g_hash_table_insert(tasks->by_tid, GUINT_TO_POINTER(id.tid), task);
    return task;
}

static struct task *known_task(const struct tasks *tasks, struct bp_task_id id)
{
    struct task *task = g_hash_table_lookup(tasks->by_tid, GUINT_TO_POINTER(id.tid));

    return task && task->process->pid == id.pid ? task : nullptr;
}

static struct task *get_task(struct tasks *tasks, struct bp_task_id id)
{
    struct task *task = known_task(tasks, id);

    return task ? task : new_task(tasks, id);
}

static struct shared_space *space_of(const struct tasks *tasks, uint32_t pid)
{
    const struct process *process = g_hash_table_lookup(tasks->by_pid, GUINT_TO_POINTER(pid));

    return process ? process->shared : tasks->empty;
}

struct task_view tasks_find(struct tasks *tasks, struct bp_task_id id)
{
    const struct task *task = known_task(tasks, id);

    if (task)
        return (struct task_view){task->comm, &task->process->shared->space};
    return (struct task_view){nullptr, &space_of(tasks, id.pid)->space};
}

const struct space *tasks_kernel_space(const struct tasks *tasks)
{
    return &tasks->kernel->space;
}

bool tasks_have_maps(const struct tasks *tasks)
{
    return tasks->have_maps;
}

const struct map *space_floor(const struct space *space, uint64_t address)
{
    return sorted_floor(space->maps, struct map, start, address);
}

uint64_t space_next_start(const struct space *space, uint64_t address)
{
    const guint rank = sorted_rank(space->maps, struct map, start, address);

    return rank < space->maps->len ? g_array_index(space->maps, struct map, rank).start
                                   : UINT64_MAX;
}

/* What it covers of older maps is gone; what it leaves of them stays. */
static void insert_map(GArray *maps, const struct map *map)
{
    const struct map *old = (const struct map *)maps->data;
    const guint end = sorted_rank(maps, struct map, start, map->last);
    guint first = end;
    struct map pieces[3];
    guint count = 0;

    while (first > 0 && old[first - 1].last >= map->start)
        first--;
    if (first < end && old[first].start < map->start) {
        pieces[count] = old[first];
        pieces[count++].last = map->start - 1;
    }
    pieces[count++] = *map;
    if (first < end && old[end - 1].last > map->last) {
        pieces[count] = old[end - 1];
        pieces[count].offset += map->last + 1 - pieces[count].start;
        pieces[count++].start = map->last + 1;
    }
    g_array_remove_range(maps, first, end - first);
    g_array_insert_vals(maps, first, pieces, count);
}

static bool add_map(struct tasks *tasks, struct shared_space **owner,
                    const struct mmap_record *mmap)
{
    GArray *maps = (*owner)->space.maps;

    if (mmap->length == 0)
        return true;
    if (maps->len >= MAPS_MAX || tasks->map_count + maps->len >= ALL_MAPS_MAX)
        return false;
    if ((*owner)->users > 1) {
        drop_space(*owner);
        maps = g_array_copy(maps);
        *owner = new_space(tasks, maps);
    }

    const struct map map = {
        .start = mmap->start,
        .last = mmap->start + MIN(mmap->length - 1, UINT64_MAX - mmap->start),
        .offset = mmap->offset,
        .image = images_get(tasks->images, mmap->path, mmap->build_id),
    };

    map.image->mapped = true;
    tasks->map_count -= maps->len;
    insert_map(maps, &map);
    tasks->map_count += maps->len;
    (*owner)->space.serial = ++tasks->serials;
    return true;
}

static bool follow_mmap(struct tasks *tasks, const struct record *record)
{
    if (record->task.pid == BP_KERNEL_PID)
        return add_map(tasks, &tasks->kernel, &record->mmap);

    struct task *task = get_task(tasks, record->task);

    tasks->have_maps = true;
    return task && add_map(tasks, &task->process->shared, &record->mmap);
}

static bool follow_fork(struct tasks *tasks, const struct record *record)
{
    const char *comm = tasks_find(tasks, record->parent).comm;
    struct task *child = new_task(tasks, record->task);

    if (!child)
        return false;
    child->comm = comm;
    if (record->task.pid != record->parent.pid)
        set_space(child->process, space_of(tasks, record->parent.pid));
    return true;
}

static bool follow_comm(struct tasks *tasks, const struct record *record)
{
    struct task *task = get_task(tasks, record->task);

    if (!task)
        return false;
    task->comm = images_intern(tasks->images, record->comm.name);
    if (record->comm.cause == BP_COMM_EXEC) {
        task->exit_number = 0; /* a thread that execs takes the id of the one that has ended */
        set_space(task->process, tasks->empty);
    }
    return true;
}

static void follow_exit(struct tasks *tasks, struct bp_task_id id)
{
    struct task *task = known_task(tasks, id);

    if (!task)
        return;
    task->exit_number = ++tasks->exits;

    uint32_t *slot = &tasks->exited[tasks->exits % EXITED_KEPT];
    const struct task *oldest = g_hash_table_lookup(tasks->by_tid, GUINT_TO_POINTER(*slot));

    if (oldest && oldest->exit_number != 0 && oldest->exit_number + EXITED_KEPT == tasks->exits)
        g_hash_table_remove(tasks->by_tid, GUINT_TO_POINTER(*slot));
    *slot = id.tid;
}

bool tasks_follow(struct tasks *tasks, const struct record *record)
{
    switch (record->kind) {
    case RECORD_FORK:
        return follow_fork(tasks, record);
    case RECORD_COMM:
        return follow_comm(tasks, record);
    case RECORD_MMAP:
        return follow_mmap(tasks, record);
    case RECORD_EXIT:
        follow_exit(tasks, record->task);
        return true;
    case RECORD_LOSS:
        /* Any task may have been replaced or may have run exec, so no name can be trusted. */
        if (record->loss.task_records != 0)
            g_hash_table_remove_all(tasks->by_tid);
        return true;
    default:
        return true;
    }
}
