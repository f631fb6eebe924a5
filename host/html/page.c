/* Encodes samples and stacks for the page's scripts. */
#include "host/html/page.h"

#include "host/base/intern.h"
#include "host/base/sorted.h"
#include "host/html/assets.h"
#include "host/html/packer.h"
#include "host/output/json_writer.h"

#define NANOSECONDS_PER_TICK 100

struct page_event {
    char *name;
    bool clock;
};

struct ranked_function {
    struct page_function function;
    uint32_t id;
};

struct page_stack {
    const uint32_t *functions;
    uint32_t depth;
    uint32_t height; /* one more, with a task */
    uint32_t task;   /* a function */
    uint32_t id;
};

struct page {
    struct output *output;
    struct packer *packer;
    struct intern *contexts;
    GArray *events;    /* struct page_event */
    GArray *functions; /* struct ranked_function */
    GArray *stacks;    /* struct page_stack */
    GHashTable *tasks; /* a name to its function, plus one */
    uint32_t *ranks;   /* of each function, by name: its number in the page */
    uint32_t first_event;
    uint64_t entry_count;
    uint64_t tick;
};

struct page_function page_function_of(const struct code_values *code)
{
    const enum page_kind mode = code->kernel ? PAGE_KERNEL : PAGE_USER;

    return (struct page_function){code_name(code), code->image ? code->image->name : "",
                                  code->halted ? PAGE_IDLE : mode, code->inlined != nullptr};
}

struct page *page_begin(struct output *output)
{
    struct page *const page = g_new(struct page, 1);

    *page = (struct page){
        .output = output,
        .packer = packer_new(output),
        .contexts = intern_new(0),
        .events = g_array_new(false, false, sizeof(struct page_event)),
        .functions = g_array_new(false, false, sizeof(struct ranked_function)),
        .stacks = g_array_new(false, false, sizeof(struct page_stack)),
        .tasks = g_hash_table_new(g_str_hash, g_str_equal),
        .first_event = UINT32_MAX,
    };
    output_text(output, page_head);
    output_text(output, "<style>\n");
    output_text(output, page_style);
    output_text(output, "</style>\n");
    output_text(output, page_body);
    output_text(output, "<script id=profile type=application/octet-stream>");
    return page;
}

void page_add_event(struct page *page, const char *name, bool clock)
{
    g_array_append_vals(page->events, &(struct page_event){g_strdup(name), clock}, 1);
}

void page_add_entry(struct page *page, const struct page_context *context, uint32_t stack,
                    uint64_t time, struct tally tally)
{
    const uint64_t tick = MAX(time / NANOSECONDS_PER_TICK, page->tick);

    packer_add(page->packer, intern_add(page->contexts, context, sizeof *context));
    packer_add(page->packer, stack);
    packer_add(page->packer, page->entry_count++ ? tick - page->tick : 0);
    packer_add(page->packer, tally.samples);
    packer_add(page->packer, tally.weight);
    page->tick = tick;
    page->first_event = MIN(page->first_event, context->event);
}

uint32_t page_add_function(struct page *page, const struct page_function *function)
{
    const struct ranked_function ranked = {*function, page->functions->len};

    g_array_append_val(page->functions, ranked);
    return ranked.id;
}

static uint32_t function_of_task(struct page *page, const char *task)
{
    uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(page->tasks, task));

    if (!known) {
        known = page_add_function(page, &(struct page_function){task, "", PAGE_TASK}) + 1;
        g_hash_table_insert(page->tasks, (char *)task, GUINT_TO_POINTER(known));
    }
    return known - 1;
}

void page_add_stack(struct page *page, const char *task, const uint32_t *functions, uint32_t depth)
{
    const struct page_stack stack = {
        .functions = functions,
        .depth = depth,
        .height = task ? depth + 1 : depth,
        .task = task ? function_of_task(page, task) : 0,
        .id = page->stacks->len,
    };

    g_array_append_val(page->stacks, stack);
}

static int compare_functions(const void *left, const void *right)
{
    const struct page_function *const a = left;
    const struct page_function *const b = right;
    int order = strcmp(a->name, b->name);

    if (!order)
        order = strcmp(a->image, b->image);
    if (!order)
        order = (int)a->kind - (int)b->kind;
    return order ? order : a->inlined - b->inlined;
}

/* Sorts them, and keeps one of each that are equal, as an image's unnamed addresses are. */
static void rank_functions(struct page *page)
{
    struct ranked_function *const functions = (struct ranked_function *)page->functions->data;
    uint32_t kept = 0;

    g_array_sort(page->functions, compare_functions);
    page->ranks = g_new(uint32_t, page->functions->len);
    for (uint32_t i = 0; i < page->functions->len; i++) {
        if (!kept || compare_functions(&functions[kept - 1], &functions[i]))
            functions[kept++] = functions[i];
        page->ranks[functions[i].id] = kept - 1;
    }
    g_array_set_size(page->functions, kept);
}

/* Level 0 is the outermost. */
static uint32_t function_at(const struct page_stack *stack, uint32_t level)
{
    const uint32_t index = stack->height - 1 - level;

    return index < stack->depth ? stack->functions[index] : stack->task;
}

static uint32_t shared_levels(const struct page_stack *a, const struct page_stack *b,
                              const uint32_t *ranks)
{
    uint32_t level = 0;

    while (level < MIN(a->height, b->height) &&
           ranks[function_at(a, level)] == ranks[function_at(b, level)])
        level++;
    return level;
}

static int compare_stacks(const void *left, const void *right, void *context)
{
    const struct page_stack *const a = left;
    const struct page_stack *const b = right;
    const uint32_t *const ranks = context;
    const uint32_t level = shared_levels(a, b, ranks);

    if (level == MIN(a->height, b->height))
        return compare_numbers(a->height, b->height);
    return ranks[function_at(a, level)] < ranks[function_at(b, level)] ? -1 : 1;
}

/* Returns how many frames were entered in all. */
static uint64_t pack_stacks(struct page *page)
{
    const struct page_stack *before = nullptr;
    uint64_t entered = 0;

    g_array_sort_with_data(page->stacks, compare_stacks, page->ranks);
    for (uint32_t i = 0; i < page->stacks->len; i++) {
        const struct page_stack *const stack = &g_array_index(page->stacks, struct page_stack, i);
        const uint32_t shared = before ? shared_levels(before, stack, page->ranks) : 0;

        packer_add(page->packer, stack->id);
        packer_add(page->packer, before ? before->height - shared : 0);
        packer_add(page->packer, stack->height - shared);
        for (uint32_t level = shared; level < stack->height; level++)
            packer_add(page->packer, page->ranks[function_at(stack, level)]);
        entered += stack->height - shared;
        before = stack;
    }
    return entered;
}

static void describe_events(struct json_writer *json, const struct page *page)
{
    json_begin_array(json, "events");
    for (uint32_t i = 0; i < page->events->len; i++) {
        const struct page_event *const event = &g_array_index(page->events, struct page_event, i);

        json_begin_object(json, nullptr);
        json_write_text(json, "name", event->name);
        json_write_flag(json, "clock", event->clock);
        json_end_object(json);
    }
    json_end_array(json);
}

static void describe_contexts(struct json_writer *json, const struct page *page)
{
    json_begin_array(json, "contexts");
    for (uint32_t i = 0; i < intern_count(page->contexts); i++) {
        const struct page_context *const context = intern_key(page->contexts, i);

        json_begin_object(json, nullptr);
        json_write_number(json, "event", context->event);
        json_write_text(json, "comm", context->comm);
        json_write_number(json, "tid", context->tid);
        if (context->cpu == RECORD_NO_CPU)
            json_write_literal(json, "cpu", "-1");
        else
            json_write_number(json, "cpu", context->cpu);
        json_end_object(json);
    }
    json_end_array(json);
}

static void describe_functions(struct json_writer *json, const struct page *page)
{
    static const char *const kinds[] = {"user", "kernel", "task", "idle"};

    json_begin_array(json, "functions");
    for (uint32_t i = 0; i < page->functions->len; i++) {
        const struct page_function *const function =
            &g_array_index(page->functions, struct ranked_function, i).function;

        json_begin_object(json, nullptr);
        json_write_text(json, "name", function->name);
        json_write_text(json, "image", function->image);
        json_write_text(json, "kind", kinds[function->kind]);
        json_write_flag(json, "inlined", function->inlined);
        json_end_object(json);
    }
    json_end_array(json);
}

static void describe(const struct page *page, const struct page_heading *heading, uint64_t nodes)
{
    struct json_writer *const json = &(struct json_writer){page->output, JSON_IN_PAGE};
    const uint32_t first_event = page->entry_count ? page->first_event : 0;

    json_begin_object(json, nullptr);
    json_write_text(json, "title", heading->title);
    json_write_texts(json, "facts", heading->facts);
    json_write_texts(json, "caveats", heading->caveats);
    json_write_flag(json, "differential", heading->differential);
    json_write_flag(json, "exact", heading->exact);
    json_write_number(json, "noiseDeviations", heading->noise_deviations);
    json_write_number(json, "firstEvent", heading->differential ? 1 : first_event);
    describe_events(json, page);
    describe_contexts(json, page);
    describe_functions(json, page);
    json_write_number(json, "entries", page->entry_count);
    json_write_number(json, "stacks", page->stacks->len);
    json_write_number(json, "nodes", nodes);
    json_write_literal(json, "secondsPerTick", G_STRINGIFY(NANOSECONDS_PER_TICK) "e-9");
    json_end_object(json);
}

void page_finish(struct page *page, const struct page_heading *heading)
{
    rank_functions(page);

    const uint64_t nodes = pack_stacks(page);

    packer_finish(page->packer);
    output_text(page->output, "</script>\n<script id=description type=application/json>");
    describe(page, heading, nodes);
    output_text(page->output, "</script>\n<script type=module>\n");
    output_text(page->output, page_script);
    output_text(page->output, "</script>\n</body>\n</html>\n");
}

void page_free(struct page *page)
{
    packer_free(page->packer);
    intern_free(page->contexts);
    for (uint32_t i = 0; i < page->events->len; i++)
        g_free(g_array_index(page->events, struct page_event, i).name);
    g_array_unref(page->events);
    g_array_unref(page->functions);
    g_array_unref(page->stacks);
    g_hash_table_unref(page->tasks);
    g_free(page->ranks);
    g_free(page);
}
