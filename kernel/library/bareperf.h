/*
 * bareperf's counter core, agent and x86 HAL, for a kernel of your own. docs/porting.md is the
 * guide. Give every file that includes this header the same BP_MAX_EVENTS as the library.
 */
#ifndef BAREPERF_H
#define BAREPERF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "hal/x86/hal.h"
#include "hal/x86/probe.h"
#include "hal/x86/timer.h"
#include "kernel/agent/agent.h"
#include "kernel/agent/wire.h"
#include "kernel/counter/counter.h"

#ifdef __cplusplus
}
#endif

#endif
