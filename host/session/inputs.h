/* The files that a measurement reads, which its output must spare. */
#ifndef HOST_SESSION_INPUTS_H
#define HOST_SESSION_INPUTS_H

#include "host/session/options.h"

/* As output_spares(), for the files that the options and `command`, which may be nullptr, name. */
bool measure_spares_inputs(const struct measure_options *options, char **command,
                           const char *output, GError **error);

/* The same for a run in another `folder`, with a file as its input. Either may be nullptr. */
bool measure_spares_inputs_in(const char *folder, const char *standard_input,
                              const struct measure_options *options, char **command,
                              const char *output, GError **error);

#endif
