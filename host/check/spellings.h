/* How each event was asked for. With a name= term, its name alone does not say what it is. */
#ifndef HOST_CHECK_SPELLINGS_H
#define HOST_CHECK_SPELLINGS_H

#include <glib.h>

/*
 * A text for each event of the values of -e, in their order, that asks for it alone. A member of a
 * group keeps the braces and what follows them.
 */
GPtrArray *spellings_split(const GPtrArray *lists);

/* The name that a name= term gives the event, or NULL. Free it with g_free(). */
char *spelling_given_name(const char *spelling);

#endif
