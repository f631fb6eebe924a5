/* How much a count may grow. */
#ifndef HOST_CHECK_LIMITS_H
#define HOST_CHECK_LIMITS_H

#include "host/check/figures.h"

/* A share is a whole number of these parts of one percent, so that a limit's edge is exact. */
constexpr int SHARE_PER_PERCENT = 1'000'000;

struct limit {
    char *event; /* nullptr: the total of every exact event that has no limit of its own */
    char *name;  /* of a region or a function; "" for the total */
    uint64_t share;
};

/* An empty array of struct limit. */
GArray *limits_new(void);

/* Takes [EVENT[@NAME]=]PERCENT%. It replaces an earlier limit on the same thing. */
bool limits_add(GArray *limits, const char *text, GError **error);

/* Whether the total of an event gates, and if so with what share. */
bool limits_of_total(const GArray *limits, const struct counted *total, uint64_t *share);

/* The event of each limit that names one. The texts are the limits' own. */
GPtrArray *limits_events(const GArray *limits);

bool limit_is_exceeded(uint64_t share, uint64_t before, uint64_t now);

/* As "0.5%". Free it with g_free(). */
char *limit_text(uint64_t share);

#endif
