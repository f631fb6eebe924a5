/* What the harnesses share. A harness aborts when a promise is broken. */
#ifndef QEMU_TESTS_FUZZ_H
#define QEMU_TESTS_FUZZ_H

#include <glib.h>
#include <stdint.h>

#include "kernel/counter/buffer.h"

/* libFuzzer's. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* Writes the input to a file in the working folder, and returns its name. */
const char *fuzz_file(const uint8_t *data, size_t size);

/* Runs a command of bareperf in this process, and returns its status. */
int fuzz_command(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Reads a recording or a perf.data with one of the commands that can; `choice` is any number. */
int fuzz_view(const char *path, size_t choice);

/* Pulls from a link. What has been saved must then be readable. */
void fuzz_pull(const char *link);

/* Consumes `size` bytes of the input, which goes on with zeros after its end. */
void fuzz_take(struct bp_bytes *input, void *value, size_t size);

#endif
