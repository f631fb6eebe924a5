/* Keeps the processes, and writes their comm and exit records. */
#include "host/vpmu/outside/spaces.h"

#define NAMELESS_PROGRAM "[unknown]"

struct guest_spaces {
    struct code_pages *pages;
    GHashTable *living; /* a set, of the last to run under each root */
    GPtrArray *kept;    /* or nullptr */
    struct statements *kernel;
    uint32_t last_pid;
    uint64_t leaves; /* mapped so far, which numbers the sample that is being written */
};

static void free_space(void *data)
{
    struct guest_space *space = data;

    g_clear_pointer(&space->sibling, free_space);
    statements_free(space->stated);
    g_free(space);
}

struct guest_spaces *guest_spaces_new(struct code_pages *pages, bool keep)
{
    struct guest_spaces *spaces = g_new0(struct guest_spaces, 1);

    spaces->pages = pages;
    spaces->living = g_hash_table_new_full(g_int64_hash, g_int64_equal, free_space, nullptr);
    spaces->kept = keep ? g_ptr_array_new_with_free_func(free_space) : nullptr;
    spaces->kernel = statements_new(BP_KERNEL_PID);
    return spaces;
}

void guest_spaces_free(struct guest_spaces *spaces)
{
    g_hash_table_unref(spaces->living);
    g_clear_pointer(&spaces->kept, g_ptr_array_unref);
    statements_free(spaces->kernel);
    g_free(spaces);
}

static void unsay_space(void *key, void *, void *)
{
    for (struct guest_space *space = key; space; space = space->sibling) {
        space->named = false;
        statements_forget(space->stated);
    }
}

void guest_spaces_unsay(struct guest_spaces *spaces)
{
    g_hash_table_foreach(spaces->living, unsay_space, nullptr);
    statements_forget(spaces->kernel);
}

struct guest_space *guest_spaces_find(const struct guest_spaces *spaces, uint64_t root)
{
    return g_hash_table_lookup(spaces->living, &root);
}

bool guest_space_has_sibling(const struct guest_space *space, const struct guest_space *other)
{
    while (space && space != other)
        space = space->sibling;
    return space;
}

static void end_process(struct guest_spaces *spaces, struct outlet outlet,
                        struct guest_space *space)
{
    const uint64_t status = 0;

    if (space->named)
        outlet_write(
            outlet, space->pid,
            (struct bp_record){.kind = BP_MASK_EXIT, .number_count = 1, .numbers = &status});
    if (spaces->kept)
        g_ptr_array_add(spaces->kept, space);
    else
        free_space(space);
}

/* Takes the process that runs this code out of the list; or else makes a new one. */
static struct guest_space *take_process(struct guest_spaces *spaces, struct guest_space **list,
                                        uint64_t root, const struct guest_program *seen)
{
    while (*list && !guest_programs_agree(&(*list)->program, seen))
        list = &(*list)->sibling;

    struct guest_space *space = *list;

    if (space) {
        *list = space->sibling;
        return space;
    }
    space = g_new(struct guest_space, 1);
    *space = (struct guest_space){root, ++spaces->last_pid, {OUTSIDE_NO_IMAGE}};
    space->stated = statements_new(space->pid);
    return space;
}

/* `last` ran under the root before, or is nullptr. A kernel with no paging has all programs there.
 */
static struct guest_space *change_process(struct guest_spaces *spaces, struct outlet outlet,
                                          uint64_t root, struct guest_space *last,
                                          const struct guest_program *seen)
{
    struct guest_space *others = last;

    g_hash_table_steal(spaces->living, &root);
    if (last && !guest_program_is_there(spaces->pages, &last->program)) {
        others = g_steal_pointer(&last->sibling);
        end_process(spaces, outlet, last);
    }

    struct guest_space *space = take_process(spaces, &others, root, seen);

    space->sibling = others;
    g_hash_table_add(spaces->living, space);
    return space;
}

struct guest_space *guest_spaces_enter(struct guest_spaces *spaces, struct outlet outlet,
                                       uint64_t root, uint64_t address,
                                       const struct outside_origin *origin)
{
    const struct guest_program seen = guest_program_at(spaces->pages, address, origin);
    struct guest_space *space = guest_spaces_find(spaces, root);

    if (!space || guest_program_is_left(spaces->pages, &space->program, &seen))
        space = change_process(spaces, outlet, root, space, &seen);

    const uint32_t before = space->program.image;

    guest_program_narrow(&space->program, &seen);
    if (space->program.image != before)
        space->named = false;
    if (space->program.image != before && before != OUTSIDE_NO_IMAGE)
        statements_forget(space->stated);
    return space;
}

struct bp_task_id guest_spaces_name(struct guest_spaces *spaces, struct outlet outlet,
                                    struct guest_space *space)
{
    if (!space)
        return (struct bp_task_id){0, 0};
    if (!space->named) {
        const char *name = space->program.image >= GUEST_STRANGER
                               ? NAMELESS_PROGRAM
                               : code_pages_image(spaces->pages, space->program.image)->name;
        const uint64_t cause = BP_COMM_RENAMED;

        outlet_write(outlet, space->pid,
                     (struct bp_record){.kind = BP_MASK_COMM,
                                        .number_count = 1,
                                        .numbers = &cause,
                                        .string_count = 1,
                                        .strings = {{name, strnlen(name, BP_NAME_MAX)}}});
        space->named = true;
    }
    return (struct bp_task_id){space->pid, space->pid};
}

/* Programs share code, and then it is named after the process's own. */
static uint32_t image_for(const struct guest_space *space, const struct outside_origin *origin)
{
    const bool its_own = space && space->program.image != OUTSIDE_NO_IMAGE &&
                         outside_origin_is(origin, space->program.image);

    return its_own ? space->program.image : origin->image;
}

bool guest_spaces_map_caller(struct guest_spaces *spaces, struct outlet outlet,
                             struct guest_space *space, const struct call_link *link)
{
    const struct outside_origin *origin = code_pages_edition(spaces->pages, link->origin);
    const bool kernel = link->mode == VPMU_KERNEL;
    const uint64_t start = link->pc - link->reach;

    if (!origin || (!kernel && !space))
        return true;

    /* A reader names a call by its last byte, which may be in the next page. */
    struct claim claim = {
        spaces->leaves, link->kind == LINK_CALL ? link->pc - 1 : start, origin,
        code_pages_image(spaces->pages, image_for(kernel ? nullptr : space, origin))};

    if (outside_page_of(claim.address) != outside_page_of(start)) {
        if (origin->end == VPMU_PAGE_SIZE)
            claim.origin = code_pages_overhang(spaces->pages, origin, link->pc % VPMU_PAGE_SIZE);
        else
            claim.address = start;
    }
    return statements_claim(kernel ? spaces->kernel : space->stated, outlet, &claim);
}

void guest_spaces_map_leaf(struct guest_spaces *spaces, struct outlet outlet,
                           struct guest_space *space, const struct call_link *leaf)
{
    spaces->leaves++;
    (void)guest_spaces_map_caller(spaces, outlet, space, leaf);
}
