/* Puts fresh figures into a baseline's file, which other updates may be changing too. */
#ifndef HOST_CHECK_UPDATE_H
#define HOST_CHECK_UPDATE_H

#include "host/check/figures.h"

struct update {
    const char *path;
    GTree *fresh; /* from each benchmark's name to its figures, which are nullptr until measured */
    bool whole;   /* any other benchmark is to be dropped */
};

/*
 * The baseline that it starts from; an empty one if there is no such file. Damage, as a merge
 * leaves it, is passed over where it is to be replaced, and else refused. So is a file that never
 * was a baseline.
 */
GTree *update_load(const struct update *update, GError **error);

/* Replaces the file in one step, or leaves it as it was. */
bool update_save(const struct update *update, GError **error);

#endif
