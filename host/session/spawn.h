/* Runs a PROGRAM in the target. */
#ifndef HOST_SESSION_SPAWN_H
#define HOST_SESSION_SPAWN_H

#include "host/session/program.h"
#include "host/session/target.h"

/* Makes a process of it, which waits for the measurement to start. */
bool spawn_program(const struct program *program, struct target *target, uint32_t *pid,
                   GError **error);

#endif
