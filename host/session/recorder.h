/* A run's sink that writes a recording, and tells the user how it goes. */
#ifndef HOST_SESSION_RECORDER_H
#define HOST_SESSION_RECORDER_H

#include "host/recording/writer.h"
#include "host/session/source.h"

struct recorder {
    const char *path;
    const char *command_line; /* for the description; may be nullptr */
    bool quiet;
    bool wants_addresses; /* the user asked for data addresses */

    /* Private. */
    const struct run *run;
    struct images *images;
    struct recording *recording;
    int64_t shown_at;
    unsigned runs;
    char *file; /* of the present one */
};

/* A second run goes to PATH.2, and so on. */
struct run_sink recorder_sink(struct recorder *recorder);

/* Refuses a path that is no place for this run's recording. Call it before the target runs. */
bool recorder_check_path(const char *path, const struct measure_options *options, char **command,
                         GError **error);

#endif
