/* Builds and queries the description of a run. */
#include "host/stream/run.h"

#include <string.h>

#include "host/base/error.h"
#include "host/events/names.h"
#include "host/match/kept.h"

constexpr uint64_t NANOSECONDS = 1'000'000'000;

struct run *run_new(void)
{
    struct run *run = g_new0(struct run, 1);

    run->machine.cpus = 1;
    run->machine.clock_hz = NANOSECONDS;
    return run;
}

struct run *run_from_control(const struct bp_control *control)
{
    struct run *run = run_new();

    run->machine = control->target;
    run->machine.cpus = CLAMP(run->machine.cpus, 1, BP_MAX_CPUS);
    run->machine.build_id_size = MIN(run->machine.build_id_size, BP_BUILD_ID_MAX);
    run->settings = control->settings;
    for (uint32_t i = 0; i < MIN(run->settings.event_count, BP_EVENT_CODES); i++)
        (void)run_add_event(run, nullptr, &control->events[i]);
    return run;
}

struct run_event *run_add_event(struct run *run, const char *name, const struct bp_event *event)
{
    run->events = g_renew(struct run_event, run->events, run->event_count + 1);
    run->events[run->event_count] = (struct run_event){g_strdup(name), *event};
    return &run->events[run->event_count++];
}

void run_free(struct run *run)
{
    if (!run)
        return;
    for (uint32_t i = 0; i < run->event_count; i++)
        g_free(run->events[i].name);
    g_free(run->events);
    g_free(run->target);
    g_free(run->command_line);
    g_free(run->cpu_model);
    g_free(run->unrepeatable);
    g_clear_pointer(&run->code, kept_code_free);
    g_free(run->outcome);
    g_free(run);
}

/* "cycles" for "cycles:u"; "ibs_op" and "ibs_op//" for "ibs_op/cnt_ctl=1/". */
static bool is_short_for(const char *word, const char *name)
{
    const size_t length = strlen(word) - (g_str_has_suffix(word, "//") ? 2 : 0);

    return name && strncmp(word, name, length) == 0 && (name[length] == ':' || name[length] == '/');
}

int run_find_event(const struct run *run, const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(nullptr);
    unsigned matches = 0;
    int found = -1;

    for (uint32_t i = 0; i < run->event_count; i++) {
        const char *own = run->events[i].name;

        if (g_strcmp0(own, name) == 0)
            return (int)i;
        if (is_short_for(name, own)) {
            found = (int)i;
            matches++;
        }
        g_string_append_printf(names, "%s%s", i ? ", " : "", own ? own : "?");
    }
    if (matches == 1)
        return found;
    (void)refuse(error, "the recording has %s '%s' (choose from %s)",
                 matches ? "several events named" : "no event", name, names->str);
    return -1;
}

bool run_is_exact(const struct run *run)
{
    return (run->origin == RUN_OUTSIDE || run->was_exact) && run->event_count > 0 &&
           run_event_is_exact(run->events);
}

uint64_t run_nanoseconds(const struct run *run, uint64_t ticks)
{
    const uint64_t hz = run->machine.clock_hz;

    /* A target that does not know its clock's rate still has an order of events. */
    if (hz == NANOSECONDS || hz == 0)
        return ticks;
    return (uint64_t)((unsigned __int128)ticks * NANOSECONDS / hz);
}

uint64_t run_weight(const struct run *run, uint32_t event, uint64_t weight)
{
    return event_is_clock(&run->events[event].event) ? run_nanoseconds(run, weight) : weight;
}
