/* Goes by names, since one event has other codes on another CPU or under Linux. */
#include "host/diff/events.h"

#include "host/events/names.h"

bool events_are_comparable(const struct run_event *a, const struct run_event *b)
{
    g_autofree char *first = event_plain_name(a->name);
    g_autofree char *second = event_plain_name(b->name);

    return g_str_equal(first, second) &&
           (a->event.flags & EVENT_BOTH_MODES) == (b->event.flags & EVENT_BOTH_MODES);
}
