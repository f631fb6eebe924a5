/* Parses limits, and applies them. */
#include "host/check/limits.h"

#include <math.h>
#include <string.h>

#include "host/base/error.h"

#define FORMS "(write it as instructions=0.5%%, instructions@NAME=2%% or 1%%)"
constexpr double LARGEST_PERCENT = 1e6;

static void clear_limit(void *limit)
{
    g_free(((struct limit *)limit)->event);
    g_free(((struct limit *)limit)->name);
}

GArray *limits_new(void)
{
    GArray *limits = g_array_new(false, false, sizeof(struct limit));

    g_array_set_clear_func(limits, clear_limit);
    return limits;
}

static struct limit *find(const GArray *limits, const char *event, const char *name)
{
    for (guint i = 0; i < limits->len; i++) {
        struct limit *limit = &g_array_index(limits, struct limit, i);

        if (g_strcmp0(limit->event, event) == 0 && g_str_equal(limit->name, name))
            return limit;
    }
    return nullptr;
}

static bool parse_share(char *text, uint64_t *share)
{
    char *end;
    const double percent = g_ascii_strtod(text, &end);

    if (end == text || !g_str_equal(g_strstrip(end), "%") ||
        !(percent >= 0 && percent <= LARGEST_PERCENT))
        return false;
    *share = (uint64_t)llround(percent * SHARE_PER_PERCENT);
    return true;
}

/* An event may hold an equals sign, and a name may hold both that and an at sign. */
bool limits_add(GArray *limits, const char *text, GError **error)
{
    g_autofree char *copy = g_strdup(text);
    char *const equals = strrchr(copy, '=');
    uint64_t share;

    if (!parse_share(equals ? equals + 1 : copy, &share))
        return refuse(error, "the limit '%s' does not end in a percentage " FORMS, text);
    *(equals ? equals : copy) = '\0';

    char *const at = strchr(copy, '@');
    const char *const name = at ? g_strstrip(at + 1) : "";

    if (at)
        *at = '\0';

    const char *const event = equals ? g_strstrip(copy) : nullptr;

    if ((event && !*event) || (at && !*name) || strchr(copy, '%'))
        return refuse(error, "the limit '%s' must name one thing " FORMS, text);

    struct limit *earlier = find(limits, event, name);

    if (earlier)
        earlier->share = share;
    else
        g_array_append_vals(limits, &(struct limit){g_strdup(event), g_strdup(name), share}, 1);
    return true;
}

bool limits_of_total(const GArray *limits, const struct counted *total, uint64_t *share)
{
    const struct limit *own = find(limits, total->key.event, "");
    const struct limit *limit = own ? own : find(limits, nullptr, "");

    *share = limit ? limit->share : 0;
    return own || !total->modelled;
}

GPtrArray *limits_events(const GArray *limits)
{
    GPtrArray *events = g_ptr_array_new();

    for (guint i = 0; i < limits->len; i++) {
        if (g_array_index(limits, struct limit, i).event)
            g_ptr_array_add(events, g_array_index(limits, struct limit, i).event);
    }
    return events;
}

bool limit_is_exceeded(uint64_t share, uint64_t before, uint64_t now)
{
    return now > before && (unsigned __int128)(now - before) * 100 * SHARE_PER_PERCENT >
                               (unsigned __int128)before * share;
}

char *limit_text(uint64_t share)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE] = "";

    g_ascii_formatd(digits, sizeof digits, "%.13g", (double)share / SHARE_PER_PERCENT);
    return g_strconcat(digits, "%", nullptr);
}
