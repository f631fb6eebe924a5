/* Whether a function's count with what it calls is whole, so that a limit can rest on it. */
#ifndef HOST_CHECK_INCLUSIVE_H
#define HOST_CHECK_INCLUSIVE_H

#include "host/check/figures.h"

bool inclusive_check(const struct figures *figures, const char *name, GError **error);

/* Refuses a baseline whose count of it may fall short, and notes one that has interrupts in it. */
bool inclusive_compare(const struct figures *before, const struct figures *now, const char *name,
                       bool failed, GPtrArray *notes, GError **error);

#endif
