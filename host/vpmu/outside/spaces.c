/* Keeps the processes, and writes their comm, mmap and exit records. */
#include "host/vpmu/outside/spaces.h"

#define NAMELESS_PROGRAM "[unknown]"

struct guest_spaces {
    struct code_pages *pages;
    GHashTable *living; /* a set */
    GPtrArray *kept;    /* or NULL */
    GHashTable *kernel; /* as a space's `stated`: from a page's address to its statement */
    uint32_t last_pid;
    uint64_t leaves; /* mapped so far, which numbers the sample that is being written */
};

/* What the buffers say of a page. */
struct statement {
    const struct outside_origin *origin;
    uint64_t sample; /* the last that relied on it */
};

static GHashTable *new_statements(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static void free_space(void *data)
{
    struct guest_space *space = data;

    g_hash_table_unref(space->stated);
    g_free(space);
}

struct guest_spaces *guest_spaces_new(struct code_pages *pages, bool keep)
{
    struct guest_spaces *spaces = g_new0(struct guest_spaces, 1);

    spaces->pages = pages;
    spaces->living = g_hash_table_new_full(g_int64_hash, g_int64_equal, free_space, NULL);
    spaces->kept = keep ? g_ptr_array_new_with_free_func(free_space) : NULL;
    spaces->kernel = new_statements();
    return spaces;
}

void guest_spaces_free(struct guest_spaces *spaces)
{
    g_hash_table_unref(spaces->living);
    g_clear_pointer(&spaces->kept, g_ptr_array_unref);
    g_hash_table_unref(spaces->kernel);
    g_free(spaces);
}

static void unsay_space(void *key, void *value G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    struct guest_space *space = key;

    space->named = false;
    g_hash_table_remove_all(space->stated);
}

void guest_spaces_unsay(struct guest_spaces *spaces)
{
    g_hash_table_foreach(spaces->living, unsay_space, NULL);
    g_hash_table_remove_all(spaces->kernel);
}

struct guest_space *guest_spaces_find(const struct guest_spaces *spaces, uint64_t root)
{
    return g_hash_table_lookup(spaces->living, &root);
}

static void write_record(struct outlet outlet, uint32_t pid, struct bp_record record)
{
    record.time = outlet.time;
    record.task = (struct bp_task_id){pid, pid};
    (void)bp_buffer_record(outlet.buffer, &record, BP_RANK_RESERVED);
}

static bool is_program(const struct guest_spaces *spaces, const struct outside_origin *origin)
{
    return origin && origin->image != OUTSIDE_NO_IMAGE &&
           !code_pages_image(spaces->pages, origin->image)->library;
}

/* Code of no image, or in an absent page, may be a library's; but then the program is still there.
 */
static bool is_other_program(const struct guest_spaces *spaces, const struct guest_space *space,
                             const struct outside_origin *origin)
{
    if (space->image == OUTSIDE_NO_IMAGE || (origin && outside_origin_is(origin, space->image)))
        return false;
    if (is_program(spaces, origin))
        return true;
    origin = code_pages_identify(spaces->pages, space->landmark, 1, VPMU_USER);
    return !origin || !outside_origin_is(origin, space->image);
}

static void end_process(struct guest_spaces *spaces, struct outlet outlet,
                        struct guest_space *space)
{
    const uint64_t status = 0;

    if (space->named)
        write_record(
            outlet, space->pid,
            (struct bp_record){.kind = BP_MASK_EXIT, .number_count = 1, .numbers = &status});
    g_hash_table_steal(spaces->living, space);
    if (spaces->kept)
        g_ptr_array_add(spaces->kept, space);
    else
        free_space(space);
}

struct guest_space *guest_spaces_enter(struct guest_spaces *spaces, struct outlet outlet,
                                       uint64_t root, uint64_t address,
                                       const struct outside_origin *origin)
{
    struct guest_space *space = guest_spaces_find(spaces, root);

    if (space && is_other_program(spaces, space, origin))
        end_process(spaces, outlet, g_steal_pointer(&space));
    if (!space) {
        space = g_new(struct guest_space, 1);
        *space = (struct guest_space){root, ++spaces->last_pid, OUTSIDE_NO_IMAGE,
                                      .stated = new_statements()};
        g_hash_table_add(spaces->living, space);
    }
    if (space->image == OUTSIDE_NO_IMAGE && is_program(spaces, origin)) {
        space->image = origin->image;
        space->landmark = address;
        space->named = false;
    }
    return space;
}

struct bp_task_id guest_spaces_name(struct guest_spaces *spaces, struct outlet outlet,
                                    struct guest_space *space)
{
    if (!space)
        return (struct bp_task_id){0, 0};
    if (!space->named) {
        const char *name = space->image == OUTSIDE_NO_IMAGE
                               ? NAMELESS_PROGRAM
                               : code_pages_image(spaces->pages, space->image)->name;
        const uint64_t cause = BP_COMM_RENAMED;

        write_record(outlet, space->pid,
                     (struct bp_record){.kind = BP_MASK_COMM,
                                        .number_count = 1,
                                        .numbers = &cause,
                                        .string_count = 1,
                                        .strings = {{name, strnlen(name, BP_NAME_MAX)}}});
        space->named = true;
    }
    return (struct bp_task_id){space->pid, space->pid};
}

/* `numbers` are its start, length and offset. */
static void write_map(struct outlet outlet, uint32_t pid, const uint64_t numbers[static 3],
                      const struct outside_image *image)
{
    write_record(outlet, pid,
                 (struct bp_record){.kind = BP_MASK_MMAP,
                                    .number_count = 3,
                                    .numbers = numbers,
                                    .string_count = 2,
                                    .strings = {{image->build_id, image->build_id_size},
                                                {image->name, strlen(image->name)}}});
}

static bool has_map(const struct outside_origin *origin)
{
    return origin->image != OUTSIDE_NO_IMAGE || origin->offset != 0;
}

/* `space` is NULL for the kernel's pages, and `before` if nothing was said of this one. */
static void state_page(const struct guest_spaces *spaces, struct outlet outlet,
                       const struct guest_space *space, uint64_t page,
                       const struct outside_origin *origin, const struct outside_origin *before)
{
    static const struct outside_image nameless = {.name = OUTSIDE_NAMELESS_CODE};
    static const struct outside_image kept = {.name = OUTSIDE_KEPT_CODE};
    const uint32_t pid = space ? space->pid : BP_KERNEL_PID;

    if (origin->image == OUTSIDE_NO_IMAGE && has_map(origin))
        write_map(outlet, pid, (uint64_t[]){page, VPMU_PAGE_SIZE, origin->offset}, &kept);
    else if (before && has_map(before))
        write_map(outlet, pid, (uint64_t[]){page, VPMU_PAGE_SIZE, page}, &nameless);
    if (origin->image == OUTSIDE_NO_IMAGE)
        return;

    const bool its_own =
        space && space->image != OUTSIDE_NO_IMAGE && outside_origin_is(origin, space->image);

    write_map(outlet, pid,
              (uint64_t[]){page + origin->start, outside_origin_length(origin),
                           origin->offset + origin->start},
              code_pages_image(spaces->pages, its_own ? space->image : origin->image));
}

static bool has_same_names(const struct outside_origin *a, const struct outside_origin *b)
{
    if (a->image == OUTSIDE_NO_IMAGE || b->image == OUTSIDE_NO_IMAGE)
        return a->image == b->image;
    return outside_origin_is(a, b->image) && a->own == b->own;
}

bool guest_spaces_map_caller(struct guest_spaces *spaces, struct outlet outlet,
                             struct guest_space *space, const struct call_link *link)
{
    const struct outside_origin *origin = code_pages_edition(spaces->pages, link->origin);
    const bool kernel = link->mode == VPMU_KERNEL;

    if (!origin || (!kernel && !space))
        return true;

    const uint64_t page = outside_page_of(link->pc - link->reach);
    GHashTable *stated = kernel ? spaces->kernel : space->stated;
    struct statement *statement = g_hash_table_lookup(stated, GSIZE_TO_POINTER(page));

    if (!statement) {
        statement = g_new0(struct statement, 1);
        g_hash_table_insert(stated, GSIZE_TO_POINTER(page), statement);
    }
    /* One sample has one map of a page, and the inner frame's is the newer. */
    if (statement->sample == spaces->leaves)
        return has_same_names(origin, statement->origin);
    if (statement->origin != origin)
        state_page(spaces, outlet, kernel ? NULL : space, page, origin, statement->origin);
    *statement = (struct statement){origin, spaces->leaves};
    return true;
}

void guest_spaces_map_leaf(struct guest_spaces *spaces, struct outlet outlet,
                           struct guest_space *space, const struct call_link *leaf)
{
    spaces->leaves++;
    (void)guest_spaces_map_caller(spaces, outlet, space, leaf);
}
