/*
 * Writes the flame-graph page: fixed text, a list of numbers, and a description in JSON.
 *
 * The numbers are first the entries, which are written as they come and so take no memory: context,
 * stack, ticks since the entry before, samples, weight. Then the stacks, sorted by their names from
 * the root: stack, how many frames of the one before to leave, how many to enter, their functions.
 */
#ifndef HOST_HTML_PAGE_H
#define HOST_HTML_PAGE_H

#include "host/analysis/profile.h"
#include "host/output/output.h"

enum page_kind {
    PAGE_USER,
    PAGE_KERNEL,
    PAGE_TASK,
    PAGE_IDLE,
};

/* All text is printable, and must last until page_finish(). */
struct page_function {
    const char *name;
    const char *image;
    enum page_kind kind;
    bool inlined;
};

/* What the page's reader can choose by. It has no padding. */
struct page_context {
    const char *comm;
    uint32_t event;
    uint32_t tid;
    uint64_t cpu;
};

struct page_heading {
    const char *title;
    const GPtrArray *facts;
    const GPtrArray *caveats;
    bool differential;         /* event 0 is the old recording, and event 1 the new */
    unsigned noise_deviations; /* a change of no more standard deviations is noise */
    bool exact; /* every event was counted, so samples and their times mean nothing */
};

struct page_function page_function_of(const struct code_values *code);

struct page *page_begin(struct output *output);
void page_free(struct page *page);

/* Events are numbered in the order that they are added. A clock's weights are nanoseconds. */
void page_add_event(struct page *page, const char *name, bool clock);

/* `time` is in nanoseconds. */
void page_add_entry(struct page *page, const struct page_context *context, uint32_t stack,
                    uint64_t time, struct tally tally);

/* Functions too are numbered in order, and so are stacks. Equal functions are shown as one. */
uint32_t page_add_function(struct page *page, const struct page_function *function);

/* `functions` is innermost first, and must last until page_finish(). `task` is the root, or
 * nullptr.
 */
void page_add_stack(struct page *page, const char *task, const uint32_t *functions, uint32_t depth);

void page_finish(struct page *page, const struct page_heading *heading);

#endif
