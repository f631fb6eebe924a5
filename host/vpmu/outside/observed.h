/* What the observer's files ask of each other. */
#ifndef HOST_VPMU_OUTSIDE_OBSERVED_H
#define HOST_VPMU_OUTSIDE_OBSERVED_H

#include "host/vpmu/outside/observer.h"

void observed_init(struct observed *cpu, struct observer *observer, struct vpmu_cpu *model,
                   uint32_t index);

void observer_set_state(struct observer *observer, enum observer_phase phase, bool paused);

/* Starts or stops the CPU's meters, as the phase, its marks and its space now say. */
void observed_refresh(struct observed *cpu);

/* The time, as far as the running CPU's retired instructions have brought it. */
uint64_t observer_now(struct observer *observer);

struct sample_writer *observed_writer(struct observed *cpu, struct sample_writer *writer,
                                      uint64_t time);

/* Sets all of a CPU's meters to zero. They must stand still. */
void meters_reset(struct observed *cpu);
void meters_start(struct observed *cpu);
void meters_stop(struct observed *cpu);

/* Counts and samples the time that the CPU has been halted, up to now. */
void meters_count_halt(struct observed *cpu);

void meters_write_counts(struct observed *cpu, enum bp_counts_kind kind, uint64_t serial);

#endif
