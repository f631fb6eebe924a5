/* The command of a suite. */
#ifndef HOST_CHECK_WORDS_H
#define HOST_CHECK_WORDS_H

#include <glib.h>

/* Splits it as a shell would, up to its comment. Refuses what only a shell could carry out. */
bool words_split(const char *text, GStrv *words, GError **error);

#endif
