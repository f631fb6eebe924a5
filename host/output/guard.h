/* The one guard that keeps a command's output from destroying what it reads. */
#ifndef HOST_OUTPUT_GUARD_H
#define HOST_OUTPUT_GUARD_H

#include <glib.h>

/* Writing takes nothing from a device or a pipe. */
bool output_can_be_destroyed(const char *path);

/*
 * Refuses an `output`, which may be nullptr, that is one of the paths in `inputs`, which ends in
 * nullptr. Standard input is always spared, and so is any file that could serve as an image: which
 * of those a run or a recording needs is known only after the output has been opened.
 */
bool output_spares(const char *output, const char *const *inputs, GError **error);

#endif
