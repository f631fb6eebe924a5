/* Feeds a stream's samples to the page. */
#include "host/html/export.h"

#include <unistd.h>

#include "host/base/error.h"
#include "host/base/text.h"
#include "host/events/names.h"
#include "host/html/page.h"
#include "host/output/folded.h"
#include "host/output/summary.h"

struct html {
    struct input *input;
    struct profile *profile;
    struct page *page;
};

static void add_sample(void *context, const struct sample *sample)
{
    const struct html *const html = context;
    const struct record *const record = sample->record;
    const struct page_context chosen_by = {sample->comm, record->sample.event, record->task.tid,
                                           record->cpu};

    page_add_entry(html->page, &chosen_by, profile_add(html->profile, sample), record->time,
                   tally_of(sample));
}

static bool begin(const struct viewing *viewing, struct sink *sink, GError **error)
{
    const struct export_options *const options = viewing->options;
    const struct run *const run = viewing->input->run;
    const struct profile_plan plan = {{1, {KEY_COMM}}, true, options->inlines};

    if (isatty(viewing->output->file))
        return refuse(error, "a page is not for a terminal (name a file with -o profile.html)");

    struct html *const html = g_new(struct html, 1);

    *html = (struct html){viewing->input, profile_new(run, &plan), page_begin(viewing->output)};
    for (uint32_t i = 0; i < run->event_count; i++) {
        g_autofree char *title = summary_event_title(&run->events[i]);

        page_add_event(html->page, title, event_is_clock(&run->events[i].event));
    }
    *sink = (struct sink){html, add_sample, .chains = true, .coarse = !options->inlines,
                          .lines = options->inlines};
    return true;
}

static GPtrArray *list_facts(const struct html *html)
{
    const struct run *const run = html->input->run;
    const struct bp_pmu_report *const pmu = &run->machine.pmu;
    GPtrArray *const facts = g_ptr_array_new_with_free_func(g_free);

    if (run->target)
        g_ptr_array_add(facts, g_strdup(run->target));
    if (run->cpu_model)
        g_ptr_array_add(facts, g_strconcat("virtual PMU, as ", run->cpu_model, nullptr));
    else if (pmu->brand[0])
        g_ptr_array_add(facts, g_strndup(pmu->brand, sizeof pmu->brand));
    g_ptr_array_add(facts,
                    g_strdup_printf("%u CPU%s", run->machine.cpus, text_plural(run->machine.cpus)));
    return facts;
}

static bool finish(void *state, GError **error)
{
    const struct html *const html = state;
    const struct run *const run = html->input->run;
    g_autoptr(GPtrArray) facts = list_facts(html);
    g_autoptr(GPtrArray) caveats = totals_caveats(stream_totals(html->input->stream), run);

    (void)error;
    if (run->outcome)
        g_ptr_array_add(caveats, g_strdup(run->outcome));
    for (uint32_t node = 0; node < profile_node_count(html->profile); node++) {
        const struct page_function function = page_function_of(profile_node(html->profile, node));

        page_add_function(html->page, &function);
    }
    for (uint32_t i = 0; i < profile_stack_count(html->profile); i++) {
        const struct stack stack = profile_stack(html->profile, i);

        page_add_stack(html->page, stack.task->comm, stack.nodes, stack.depth);
    }
    page_finish(html->page,
                &(struct page_heading){run->command_line ? run->command_line : "Profile", facts,
                                       caveats, .exact = run_is_exact(run)});
    return true;
}

static void free_html(void *state)
{
    struct html *const html = state;

    page_free(html->page);
    profile_free(html->profile);
    g_free(html);
}

const struct view html_view = {begin, finish, free_html};
