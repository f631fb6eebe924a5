/*
 * bareperf's counter core, agent and x86 HAL, for a kernel of your own. docs/porting.md is the
 * guide. Give every file that includes this header the same BP_MAX_EVENTS as the library.
 */
#ifndef BAREPERF_H
#define BAREPERF_H

/* Set to 0, each of these leaves its part out of bareperf.c. More switches follow. */
#ifndef BP_WITH_AGENT /* answers the host's requests */
#define BP_WITH_AGENT 1
#endif
#ifndef BP_WITH_STREAM_LINK /* the agent over a UART or USB, and not only through memory */
#define BP_WITH_STREAM_LINK BP_WITH_AGENT
#endif
#ifndef BP_WITH_PROBE /* the PMU's self-test */
#define BP_WITH_PROBE 1
#endif
#ifndef BP_WITH_TIMER /* sampling by a timer's NMI */
#define BP_WITH_TIMER 1
#endif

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
