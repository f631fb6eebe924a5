/* The groups of the memory, branch and fetch views. */
#include "host/analysis/breakdown.h"

#include <inttypes.h>

#include "host/base/intern.h"
#include "host/base/sorted.h"

enum {
    PAGE_BYTES = 4096,
    LINE_BYTES = 64,
};

struct group_key {
    const void *thing; /* a name, a place or a symbol, as the grouping has it */
    uint64_t number;
    uint64_t pid; /* of a user address; else BP_KERNEL_PID */
};

struct group_state {
    struct group group;
    uint64_t writers[BP_MAX_CPUS / 64];
    const struct symbol *variable; /* the first that was seen in a page or a line */
    uint64_t offset;
    const struct place *target; /* of a branch */
    bool several_targets;
};

struct breakdown {
    const struct run *run;
    struct ibs_cpu cpu;
    enum grouping grouping;
    const enum ibs_field *fields;
    unsigned field_count;
    uint64_t samples;
    struct intern *groups;
};

struct breakdown *breakdown_new(const struct run *run, enum grouping grouping,
                                const enum ibs_field *fields, unsigned count)
{
    struct breakdown *breakdown = g_new(struct breakdown, 1);

    *breakdown = (struct breakdown){run, ibs_cpu_of(run), grouping, fields, count};
    breakdown->groups = intern_new(sizeof(struct group_state));
    return breakdown;
}

void breakdown_free(struct breakdown *breakdown)
{
    intern_free(breakdown->groups);
    g_free(breakdown);
}

static bool latency_key(const struct breakdown *breakdown, const struct sample_record *raw,
                        enum ibs_field field, struct group_key *key)
{
    uint64_t cycles;
    const bool known = ibs_get(&breakdown->cpu, raw, field, &cycles);

    key->number = cycles != 0 ? g_bit_storage(cycles) : 0;
    return known;
}

static bool tlb_key(const struct breakdown *breakdown, const struct sample_record *raw,
                    struct group_key *key)
{
    static const char *const outcomes[] = {"L1 hit", "L1 miss, L2 hit", "L2 miss: page walk"};
    uint64_t missed;
    const bool known = ibs_get(&breakdown->cpu, raw, IBS_OP_L1_TLB_MISS, &missed);

    key->number = missed ? 1 + ibs_value(&breakdown->cpu, raw, IBS_OP_L2_TLB_MISS) : 0;
    key->thing = outcomes[key->number];
    return known;
}

static bool address_key(const struct breakdown *breakdown, const struct sample *sample,
                        uint64_t unit, struct group_key *key)
{
    const uint64_t kernel_base = breakdown->run->machine.kernel_base;
    const bool kernel =
        kernel_base != 0 ? sample->data_address >= kernel_base : (int64_t)sample->data_address < 0;

    key->number = sample->data_address & ~(unit - 1);
    key->pid = kernel ? BP_KERNEL_PID : sample->record->task.pid;
    return sample->has_data;
}

static bool key_of(const struct breakdown *breakdown, const struct sample *sample,
                   struct group_key *key)
{
    const struct ibs_cpu *cpu = &breakdown->cpu;
    const struct sample_record *raw = &sample->record->sample;
    const struct place *place = sample->frames[0].place;
    const bool access = ibs_value(cpu, raw, IBS_OP_LOAD) || ibs_value(cpu, raw, IBS_OP_STORE);

    switch (breakdown->grouping) {
    case BY_LOAD_SOURCE:
        key->thing = g_intern_static_string(ibs_load_source(cpu, raw));
        return key->thing != nullptr;
    case BY_MISS_LATENCY:
        return latency_key(breakdown, raw, IBS_OP_MISS_LATENCY, key);
    case BY_TLB_OUTCOME:
        return access && tlb_key(breakdown, raw, key);
    case BY_MEMORY_INSTRUCTION:
        key->thing = place;
        return access;
    case BY_DATA_SYMBOL:
        key->thing = sample->data_symbol;
        return access && sample->has_data;
    case BY_PAGE:
        return access && address_key(breakdown, sample, PAGE_BYTES, key);
    case BY_CACHE_LINE:
        return access && address_key(breakdown, sample, LINE_BYTES, key);
    case BY_BRANCH:
        key->thing = place;
        return ibs_value(cpu, raw, IBS_OP_BRANCH);
    case BY_FETCH_LATENCY:
        return latency_key(breakdown, raw, IBS_FETCH_LATENCY, key);
    default:
        key->thing = place->symbol;
        return raw->parts & BP_MASK_IBS_FETCH;
    }
}

static void note_details(const struct breakdown *breakdown, struct group_state *state,
                         const struct sample *sample)
{
    const struct sample_record *raw = &sample->record->sample;
    const uint32_t cpu = sample->record->cpu;
    uint64_t *word = &state->writers[cpu % BP_MAX_CPUS / 64];

    if (cpu != RECORD_NO_CPU && ibs_value(&breakdown->cpu, raw, IBS_OP_STORE)) {
        state->group.writers += !(*word >> cpu % 64 & 1);
        *word |= UINT64_C(1) << cpu % 64;
    }
    if (!state->variable) {
        state->variable = sample->data_symbol;
        state->offset = sample->data_offset;
    }
    if (sample->target && ibs_value(&breakdown->cpu, raw, IBS_OP_TAKEN)) {
        state->several_targets |= state->target && state->target != sample->target;
        state->target = sample->target;
    }
}

void breakdown_add(struct breakdown *breakdown, const struct sample *sample)
{
    struct group_key key = {};

    if (!key_of(breakdown, sample, &key))
        return;

    const uint32_t id = intern_add(breakdown->groups, &key, sizeof key);
    struct group_state *state = intern_value(breakdown->groups, id);

    breakdown->samples++;
    state->group.samples++;
    for (unsigned i = 0; i < breakdown->field_count; i++) {
        uint64_t value;

        state->group.fields[i].known +=
            ibs_get(&breakdown->cpu, &sample->record->sample, breakdown->fields[i], &value);
        state->group.fields[i].sum += value;
    }
    note_details(breakdown, state, sample);
}

uint64_t breakdown_samples(const struct breakdown *breakdown)
{
    return breakdown->samples;
}

static void append_place(GString *label, const struct place *place)
{
    if (place->symbol)
        g_string_append_printf(label, "%s+0x%" PRIx64, symbol_name(place->symbol),
                               place->address - place->symbol->start);
    else
        g_string_append_printf(label, "0x%" PRIx64, place->address);
}

static void append_instruction(GString *label, const struct place *place,
                               const struct group_state *state)
{
    const struct source_line *line = place_line(place);

    append_place(label, place);
    if (state->target) {
        g_string_append(label, " -> ");
        if (state->several_targets)
            g_string_append(label, "several");
        else
            append_place(label, state->target);
    }
    g_string_append_printf(label, " (%s)", line->path ? line->text : place_image_name(place));
}

static void append_address(GString *label, const struct group_key *key,
                           const struct group_state *state)
{
    g_string_append_printf(label, "0x%" PRIx64, key->number);
    if (key->pid != BP_KERNEL_PID)
        g_string_append_printf(label, " in process %" PRIu64, key->pid);
    if (state->variable)
        g_string_append_printf(label, " (%s+0x%" PRIx64 ")", symbol_name(state->variable),
                               state->offset);
}

static char *label_of(const struct breakdown *breakdown, uint32_t id)
{
    const struct group_key *key = intern_key(breakdown->groups, id);
    const struct group_state *state = intern_value(breakdown->groups, id);
    const struct symbol *symbol = key->thing;
    GString *label = g_string_new(nullptr);

    switch (breakdown->grouping) {
    case BY_LOAD_SOURCE:
    case BY_TLB_OUTCOME:
        g_string_append(label, key->thing);
        break;
    case BY_MISS_LATENCY:
    case BY_FETCH_LATENCY:
        g_string_printf(label, "%u-%u", 1U << key->number >> 1, (1U << key->number) - 1);
        break;
    case BY_MEMORY_INSTRUCTION:
    case BY_BRANCH:
        append_instruction(label, key->thing, state);
        break;
    case BY_DATA_SYMBOL:
    case BY_FETCHED_FUNCTION:
        if (symbol)
            g_string_printf(label, "%s (%s)", symbol_name(symbol), symbol->image->name);
        else
            g_string_append(label, breakdown->grouping == BY_DATA_SYMBOL
                                       ? "[heap, stack or unknown]"
                                       : "[unknown]");
        break;
    default:
        append_address(label, key, state);
    }
    return g_string_free(label, false);
}

struct ranking {
    const struct breakdown *breakdown;
    int lead;
};

static const struct group *group_of(const struct breakdown *breakdown, uint32_t id)
{
    return intern_value(breakdown->groups, id);
}

static int compare_groups(const void *left, const void *right, void *data)
{
    const struct ranking *ranking = data;
    const struct breakdown *breakdown = ranking->breakdown;
    const uint32_t ids[] = {*(const uint32_t *)left, *(const uint32_t *)right};
    const struct group *a = group_of(breakdown, ids[0]);
    const struct group *b = group_of(breakdown, ids[1]);
    const struct group_key *keys[] = {intern_key(breakdown->groups, ids[0]),
                                      intern_key(breakdown->groups, ids[1])};

    if (breakdown->grouping == BY_MISS_LATENCY || breakdown->grouping == BY_FETCH_LATENCY ||
        breakdown->grouping == BY_TLB_OUTCOME)
        return (int)keys[0]->number - (int)keys[1]->number;
    if (ranking->lead >= 0 && a->fields[ranking->lead].sum != b->fields[ranking->lead].sum)
        return a->fields[ranking->lead].sum > b->fields[ranking->lead].sum ? -1 : 1;
    return compare_numbers(b->samples, a->samples);
}

static void clear_group(void *data)
{
    g_free(((struct group *)data)->label);
}

GArray *breakdown_groups(const struct breakdown *breakdown, int lead, bool shared, uint64_t most)
{
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    GArray *groups = g_array_new(false, false, sizeof(struct group));

    for (uint32_t id = 0; id < intern_count(breakdown->groups); id++) {
        if (!shared || group_of(breakdown, id)->writers > 1)
            g_array_append_val(ids, id);
    }
    g_array_sort_with_data(ids, compare_groups, &(struct ranking){breakdown, lead});
    g_array_set_clear_func(groups, clear_group);
    for (guint i = 0; i < MIN(ids->len, most); i++) {
        struct group group = *group_of(breakdown, g_array_index(ids, uint32_t, i));

        group.label = label_of(breakdown, g_array_index(ids, uint32_t, i));
        g_array_append_val(groups, group);
    }
    return groups;
}
