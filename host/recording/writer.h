/* Writes a recording. Each call reaches the file before it returns, so a kill loses nothing. */
#ifndef HOST_RECORDING_WRITER_H
#define HOST_RECORDING_WRITER_H

#include "host/recording/chunk.h"
#include "host/stream/stream.h"

/* Refuses a path that could not be written, and touches nothing. Call it before the target runs. */
bool recording_check_path(const char *path, GError **error);

/* Whether there is a file to keep; and where it is kept, which is beside it if `path` is a link. */
bool recording_keeps_earlier(const char *path);
char *recording_old_path(const char *path);

/*
 * Keeps an existing file as PATH.old, and writes the description; if that fails, it is put back.
 * "-" is standard output. `run` and `images` must outlive the writer. `sink`, which may be nullptr,
 * sees the records in time order.
 */
struct recording *recording_create(const char *path, const struct run *run, struct images *images,
                                   const struct sink *sink, GError **error);

/* Appends a block, as merge_add_block() takes it, after the symbols that it needs. */
bool recording_add_block(struct recording *recording, const void *block, size_t size,
                         GError **error);

/* Writes the end, with the run's `outcome` and `unrepeatable` as they are now. */
bool recording_finish(struct recording *recording, GError **error);

/* So far. They are whole after recording_finish(). */
const struct totals *recording_totals(const struct recording *recording);
uint64_t recording_size(const struct recording *recording);

void recording_free(struct recording *recording);

#endif
