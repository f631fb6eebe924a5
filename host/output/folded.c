/* Writes folded stacks, sorted, one line for each distinct text. */
#include "host/output/folded.h"

#include "host/analysis/profile.h"
#include "host/base/intern.h"
#include "host/output/summary.h"

struct folded {
    const struct viewing *viewing;
    uint32_t event;
    struct profile *profile;
};

/* Lines as lists of names, each name by its rank in the alphabet. */
struct folding {
    GPtrArray *names;
    GHashTable *ranks;    /* from a name as the profile has it */
    struct intern *lines; /* values are uint64_t */
};

static void add_sample(void *context, const struct sample *sample)
{
    const struct folded *folded = context;

    if (sample->record->sample.event == folded->event)
        (void)profile_add(folded->profile, sample);
}

static bool begin(const struct viewing *viewing, struct sink *sink, GError **error)
{
    const struct export_options *options = viewing->options;
    const struct profile_plan plan = {{1, {KEY_COMM}}, true, options->inlines};
    struct folded *folded = g_new(struct folded, 1);

    (void)error;
    *folded = (struct folded){viewing, (uint32_t)MAX(filter_event(viewing->filter), 0),
                              profile_new(viewing->input->run, &plan)};
    sink->context = folded;
    sink->sample = add_sample;
    sink->chains = true;
    sink->coarse = !options->inlines;
    sink->lines = options->inlines;
    return true;
}

/* A semicolon, as Rust's array types have, would split the frame. */
static char *field_of(const char *name)
{
    return g_strdelimit(g_strdup(name), ";", ':');
}

static int field_byte(char character)
{
    return character == ';' ? ':' : (unsigned char)character;
}

static int compare_fields(const void *left, const void *right)
{
    const char *a = *(const char *const *)left;
    const char *b = *(const char *const *)right;

    for (; *a != '\0' && field_byte(*a) == field_byte(*b); a++)
        b++;
    return field_byte(*a) - field_byte(*b);
}

static void rank_names(struct folding *folding, const struct profile *profile)
{
    for (uint32_t node = 0; node < profile_node_count(profile); node++)
        g_hash_table_add(folding->ranks, (void *)code_name(profile_node(profile, node)));
    for (uint32_t i = 0; i < profile_stack_count(profile); i++)
        g_hash_table_add(folding->ranks, (void *)profile_stack(profile, i).task->comm);

    guint count;
    g_autofree void **names = g_hash_table_get_keys_as_array(folding->ranks, &count);

    qsort(names, count, sizeof *names, compare_fields);
    for (guint i = 0; i < count; i++) {
        if (i == 0 || compare_fields(&names[i - 1], &names[i]) != 0)
            g_ptr_array_add(folding->names, field_of(names[i]));
        g_hash_table_insert(folding->ranks, names[i], GUINT_TO_POINTER(folding->names->len - 1));
    }
}

static uint32_t rank_of(const struct folding *folding, const char *name)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(folding->ranks, name));
}

/* Stacks that differ may read the same: by unknown addresses, or by static functions. */
static void fold(struct folding *folding, const struct profile *profile, bool periods)
{
    g_autoptr(GArray) line = g_array_new(false, false, sizeof(uint32_t));
    uint32_t *node_ranks = g_new(uint32_t, profile_node_count(profile) + 1);

    for (uint32_t node = 0; node < profile_node_count(profile); node++)
        node_ranks[node] = rank_of(folding, code_name(profile_node(profile, node)));
    for (uint32_t i = 0; i < profile_stack_count(profile); i++) {
        const struct stack stack = profile_stack(profile, i);
        uint32_t *ranks = (uint32_t *)g_array_set_size(line, stack.depth + 1)->data;

        ranks[0] = rank_of(folding, stack.task->comm);
        for (uint32_t j = 0; j < stack.depth; j++)
            ranks[stack.depth - j] = node_ranks[stack.nodes[j]];

        const uint32_t id = intern_add(folding->lines, ranks, line->len * sizeof *ranks);

        *(uint64_t *)intern_value(folding->lines, id) +=
            periods ? stack.tally.weight : stack.tally.samples;
    }
    g_free(node_ranks);
}

static size_t length_of(const struct intern *lines, uint32_t id)
{
    return intern_key_size(lines, id) / sizeof(uint32_t);
}

static int compare_lines(const void *left, const void *right, void *lines)
{
    const uint32_t ids[] = {*(const uint32_t *)left, *(const uint32_t *)right};
    const uint32_t *a = intern_key(lines, ids[0]);
    const uint32_t *b = intern_key(lines, ids[1]);
    const size_t lengths[] = {length_of(lines, ids[0]), length_of(lines, ids[1])};

    for (size_t i = 0; i < MIN(lengths[0], lengths[1]); i++) {
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    }
    return (int)lengths[0] - (int)lengths[1];
}

static void print_lines(struct output *output, const struct folding *folding)
{
    const uint32_t count = intern_count(folding->lines);
    g_autofree uint32_t *order = intern_sorted_ids(folding->lines, compare_lines, folding->lines);

    for (uint32_t i = 0; i < count; i++) {
        const uint32_t *ranks = intern_key(folding->lines, order[i]);
        const size_t length = length_of(folding->lines, order[i]);

        for (size_t j = 0; j < length; j++) {
            output_text(output, folding->names->pdata[ranks[j]]);
            output_char(output, j + 1 < length ? ';' : ' ');
        }
        output_decimal(output, *(const uint64_t *)intern_value(folding->lines, order[i]), 0, ' ');
        output_char(output, '\n');
    }
}

static bool finish(void *state, GError **error)
{
    const struct folded *folded = state;
    const struct export_options *options = folded->viewing->options;
    struct folding folding = {g_ptr_array_new_with_free_func(g_free),
                              g_hash_table_new(nullptr, nullptr), intern_new(sizeof(uint64_t))};
    const struct run *run = folded->viewing->input->run;

    (void)error;
    rank_names(&folding, folded->profile);
    fold(&folding, folded->profile, options->periods);
    print_lines(folded->viewing->output, &folding);
    if (folded->event < run->event_count)
        summary_note_modelled(&run->events[folded->event]);
    g_ptr_array_unref(folding.names);
    g_hash_table_unref(folding.ranks);
    intern_free(folding.lines);
    return true;
}

static void free_folded(void *state)
{
    struct folded *folded = state;

    profile_free(folded->profile);
    g_free(folded);
}

const struct view folded_view = {begin, finish, free_folded};
