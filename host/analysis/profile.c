/*
 * A place becomes one node, or several with inlining. A node, cut down to the keys, is a site. A
 * site in a task is a row. Each step is worked out once, so a frame costs one look into an array.
 */
#include <string.h>

#include "host/analysis/tables.h"
#include "host/symbols/lines.h"

enum {
    NODES_PER_FRAME_MAX = 66, /* inlined functions, and the one that holds them */
    STACK_HEADER = 2,         /* words of a stack's key before its nodes: the event and the task */
};

/* A run of entries in profile->node_lists. A count of 0 means that it is not yet known. */
struct node_list {
    uint32_t first; /* with a count of 1, the node itself */
    uint32_t count;
};

struct node {
    uint32_t site;
    uint32_t last_task; /* plus one; with last_row, it saves most look-ups of a row */
    uint32_t last_row;
};

struct profile *profile_new(const struct run *run, const struct profile_plan *plan)
{
    struct profile *profile = g_new0(struct profile, 1);

    profile->event_count = run->event_count;
    profile->plan = *plan;
    for (uint32_t i = 0; i < plan->keys.count; i++)
        profile->by[plan->keys.keys[i]] = true;
    profile->totals = g_new0(struct tally, run->event_count);
    profile->tasks = intern_new(0);
    profile->nodes = intern_new(0);
    profile->sites = intern_new(0);
    profile->rows =
        intern_new(sizeof(struct row_state) + run->event_count * sizeof(struct row_tally));
    profile->stacks = intern_new(sizeof(struct tally));
    profile->by_node = g_array_new(false, false, sizeof(struct node));
    profile->by_place = g_array_new(false, true, sizeof(struct node_list));
    profile->node_lists = g_array_new(false, false, sizeof(uint32_t));
    profile->scratch = g_array_new(false, false, sizeof(uint32_t));
    profile->last_task =
        intern_add(profile->tasks, &profile->last_task_values, sizeof profile->last_task_values);
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    g_free(profile->totals);
    intern_free(profile->tasks);
    intern_free(profile->nodes);
    intern_free(profile->sites);
    intern_free(profile->rows);
    intern_free(profile->stacks);
    g_array_unref(profile->by_node);
    g_array_unref(profile->by_place);
    g_array_unref(profile->node_lists);
    g_array_unref(profile->scratch);
    g_free(profile);
}

bool profile_needs_lines(const struct profile *profile)
{
    return profile->plan.inlines || profile->by[KEY_LINE] || profile->by[KEY_FILE];
}

bool profile_needs_addresses(const struct profile *profile)
{
    return profile_needs_lines(profile) || profile->by[KEY_ADDRESS];
}

static uint32_t task_of(struct profile *profile, const struct sample *sample)
{
    const bool *by = profile->by;
    const struct task_values values = {
        .comm = by[KEY_COMM] || by[KEY_PID] || by[KEY_TID] ? sample->comm : nullptr,
        .pid = by[KEY_PID] ? sample->record->task.pid : 0,
        .tid = by[KEY_TID] ? sample->record->task.tid : 0,
        .cpu = by[KEY_CPU] ? sample->record->cpu : 0,
    };

    if (memcmp(&values, &profile->last_task_values, sizeof values) != 0) {
        profile->last_task_values = values;
        profile->last_task = intern_add(profile->tasks, &values, sizeof values);
    }
    return profile->last_task;
}

static uint32_t site_of(struct profile *profile, const struct code_values *node)
{
    const bool *by = profile->by;
    /* Code with no line shows as its function. */
    const bool named = by[KEY_SYMBOL] || by[KEY_ADDRESS] || (by[KEY_LINE] && !node->line);
    const struct code_values site = {
        .image = by[KEY_IMAGE] || (named && node->symbol) ? node->image : nullptr,
        .symbol = named ? node->symbol : nullptr,
        .inlined = named ? node->inlined : nullptr,
        .line = node->line,
        .file = node->file,
        .address = named ? node->address : 0,
        .kernel = (by[KEY_MODE] || named) && node->kernel,
        .halted = (by[KEY_MODE] || by[KEY_IMAGE] || named) && node->halted,
    };

    return intern_add(profile->sites, &site, sizeof site);
}

static uint32_t node_of(struct profile *profile, const struct code_values *values)
{
    const uint32_t id = intern_add(profile->nodes, values, sizeof *values);

    if (id == profile->by_node->len)
        g_array_append_vals(profile->by_node, &(struct node){site_of(profile, values)}, 1);
    return id;
}

static struct node_list list_nodes(struct profile *profile, const struct frame *frame)
{
    const bool *by = profile->by;
    const struct place *place = frame->place;
    const bool inlines = profile->plan.inlines && place->symbol;
    const bool lines = by[KEY_LINE] || by[KEY_FILE];
    const struct source_line *line = inlines ? place_source(place)
                                     : lines ? place_line(place)
                                             : &unknown_line;
    struct node_list list = {profile->node_lists->len, 0};
    uint32_t node;

    do {
        const bool has_line = line->path != nullptr;
        const struct code_values values = {
            .image = place->image,
            .symbol = place->symbol,
            .inlined = inlines ? line->function : nullptr,
            .line = has_line && by[KEY_LINE] ? line->text : nullptr,
            .file = has_line && lines ? line->path : nullptr,
            .address = by[KEY_ADDRESS] || !place->symbol ? place->address : 0,
            .kernel = frame->kernel,
        };

        node = node_of(profile, &values);
        g_array_append_val(profile->node_lists, node);
        line = inlines ? line->outer : nullptr;
    } while (++list.count < NODES_PER_FRAME_MAX && line);
    if (list.count == 1) {
        g_array_set_size(profile->node_lists, list.first);
        list.first = node;
    }
    return list;
}

/* Writes a frame's nodes, innermost first, and returns their end. */
static uint32_t *put_nodes(struct profile *profile, const struct frame *frame, uint32_t *nodes)
{
    const guint index = 2 * frame->place->id + frame->kernel;

    if (index >= profile->by_place->len)
        g_array_set_size(profile->by_place, index + 1);

    struct node_list *list = &g_array_index(profile->by_place, struct node_list, index);

    if (list->count == 0)
        *list = list_nodes(profile, frame);
    if (list->count == 1)
        *nodes = list->first;
    else
        memcpy(nodes, &g_array_index(profile->node_lists, uint32_t, list->first),
               list->count * sizeof *nodes);
    return nodes + list->count;
}

static uint32_t row_of(struct profile *profile, uint32_t task, uint32_t node_id)
{
    struct node *node = &g_array_index(profile->by_node, struct node, node_id);

    if (node->last_task != task + 1) {
        const struct row_key key = {task, node->site};

        node->last_task = task + 1;
        node->last_row = intern_add(profile->rows, &key, sizeof key);
    }
    return node->last_row;
}

uint32_t profile_add(struct profile *profile, const struct sample *sample)
{
    const struct sample_record *raw = &sample->record->sample;
    const struct tally tally = tally_of(sample);
    const uint32_t depth = profile->plan.stacks ? sample->frame_count : 1;
    const guint room = STACK_HEADER + depth * NODES_PER_FRAME_MAX;

    if (profile->scratch->len < room)
        g_array_set_size(profile->scratch, room);

    uint32_t *const key = (uint32_t *)profile->scratch->data;
    uint32_t *end = key + STACK_HEADER;

    key[0] = raw->event;
    key[1] = task_of(profile, sample);
    if (raw->parts & BP_MASK_HALTED) {
        *end++ = node_of(profile, &(struct code_values){.halted = true});
    } else {
        for (uint32_t i = 0; i < depth; i++)
            end = put_nodes(profile, &sample->frames[i], end);
    }

    const uint32_t row_id = row_of(profile, key[1], key[STACK_HEADER]);
    struct row_state *row = intern_value(profile->rows, row_id);

    tally_add(&row->events[raw->event].self, tally);
    tally_add(&profile->totals[raw->event], tally);
    if (!profile->plan.stacks)
        return 0;

    const uint32_t stack = intern_add(profile->stacks, key, (size_t)(end - key) * sizeof *key);

    tally_add(intern_value(profile->stacks, stack), tally);
    return stack;
}

static struct tally decayed(struct tally tally, double factor)
{
    return (struct tally){(uint64_t)((double)tally.samples * factor),
                          (uint64_t)((double)tally.weight * factor)};
}

void profile_decay(struct profile *profile, double factor)
{
    memset(profile->totals, 0, profile->event_count * sizeof *profile->totals);
    for (uint32_t id = 0; id < intern_count(profile->rows); id++) {
        struct row_state *row = intern_value(profile->rows, id);

        for (uint32_t event = 0; event < profile->event_count; event++) {
            row->events[event].self = decayed(row->events[event].self, factor);
            tally_add(&profile->totals[event], row->events[event].self);
        }
    }
    for (uint32_t id = 0; id < intern_count(profile->stacks); id++) {
        struct tally *tally = intern_value(profile->stacks, id);

        *tally = decayed(*tally, factor);
    }
}

struct tally profile_total(const struct profile *profile, uint32_t event)
{
    return profile->totals[event];
}

uint32_t profile_stack_count(const struct profile *profile)
{
    return intern_count(profile->stacks);
}

struct stack profile_stack(const struct profile *profile, uint32_t index)
{
    const uint32_t *key = intern_key(profile->stacks, index);

    return (struct stack){
        .event = key[0],
        .tally = *(const struct tally *)intern_value(profile->stacks, index),
        .task = intern_key(profile->tasks, key[1]),
        .task_id = key[1],
        .depth = (uint32_t)(intern_key_size(profile->stacks, index) / sizeof *key) - STACK_HEADER,
        .nodes = key + STACK_HEADER,
    };
}

void profile_prefetch_stack(const struct profile *profile, uint32_t index)
{
    __builtin_prefetch(intern_key(profile->stacks, index));
    __builtin_prefetch(intern_value(profile->stacks, index));
}

uint32_t profile_node_count(const struct profile *profile)
{
    return intern_count(profile->nodes);
}

const struct code_values *profile_node(const struct profile *profile, uint32_t node)
{
    return intern_key(profile->nodes, node);
}

uint32_t profile_row_of(struct profile *profile, const struct stack *stack, uint32_t position)
{
    return row_of(profile, stack->task_id, stack->nodes[position]);
}

uint32_t profile_site_of(const struct profile *profile, uint32_t node)
{
    return g_array_index(profile->by_node, struct node, node).site;
}
