/* Goes by names, since one event has other codes on another CPU or under Linux. */
#include "host/diff/events.h"

#include <string.h>

#include "host/events/names.h"

/* "cycles" for "cpu-cycles:upp", and "ibs_op" for "ibs_op//". Terms stay: they choose the event. */
static char *plain_name(const char *name)
{
    g_autofree char *plain = g_strdup(name);
    char *end = plain + strlen(plain);

    while (end > plain && strchr("ukpP", end[-1]))
        end--;
    while (end > plain && strchr(":/", end[-1]))
        *--end = '\0';

    for (const struct event_symbol *symbol = event_symbols; symbol->name; symbol++) {
        if (g_strcmp0(symbol->alias, plain) == 0)
            return g_strdup(symbol->name);
    }
    return g_steal_pointer(&plain);
}

bool events_are_comparable(const struct run_event *a, const struct run_event *b)
{
    g_autofree char *first = plain_name(a->name);
    g_autofree char *second = plain_name(b->name);

    return g_str_equal(first, second) &&
           (a->event.flags & EVENT_BOTH_MODES) == (b->event.flags & EVENT_BOTH_MODES);
}
