/* Build-time choices. Give every file that includes these headers the same ones. */
#ifndef BP_CONFIG_H
#define BP_CONFIG_H

/* Set to 1 for the library's smallest build, which samples one event on one CPU, and no more. */
#ifndef BP_SMALLEST
#define BP_SMALLEST 0
#endif

/* Events open at once, over all measurements: 1 to 64. It sizes the CPU and task structs. */
#ifndef BP_MAX_EVENTS
#define BP_MAX_EVENTS (BP_SMALLEST ? 1 : 64)
#endif

/* Each of these, set to 0, leaves out a feature's code. None changes the layout of a struct. */
#ifndef BP_WITH_TASKS /* per-task counters, and side-band records */
#define BP_WITH_TASKS (!BP_SMALLEST)
#endif
#ifndef BP_WITH_CHAINS /* call chains */
#define BP_WITH_CHAINS (!BP_SMALLEST)
#endif
#ifndef BP_WITH_TICK /* bp_tick(): multiplexing, adaptive periods, intervals and flushing */
#define BP_WITH_TICK (!BP_SMALLEST)
#endif
#ifndef BP_WITH_SOFTWARE_EVENTS /* clocks, faults, switches and migrations */
#define BP_WITH_SOFTWARE_EVENTS (!BP_SMALLEST)
#endif
#ifndef BP_WITH_MARKS /* custom payloads and named regions */
#define BP_WITH_MARKS (!BP_SMALLEST)
#endif
#ifndef BP_WITH_AMD /* the counters of AMD's and Hygon's CPUs */
#define BP_WITH_AMD 1
#endif
#ifndef BP_WITH_INTEL
#define BP_WITH_INTEL 1
#endif
#ifndef BP_WITH_IBS
#define BP_WITH_IBS (!BP_SMALLEST && BP_WITH_AMD)
#endif
#ifndef BP_WITH_ALL_EVENTS /* hardware events other than cycles and instructions */
#define BP_WITH_ALL_EVENTS (!BP_SMALLEST)
#endif

/* Short cuts for the usual NMI, at about 2 KB. A build with -Os does without. */
#ifdef __OPTIMIZE_SIZE__
#define BP_FOR_SPEED 0
#define BP_HOT_PATH
#define BP_OFF_HOT_PATH
#else
#define BP_FOR_SPEED 1
/* Where the core and the HAL are compiled as one file, this inlines the one into the other. */
#define BP_HOT_PATH __attribute__((flatten))
#define BP_OFF_HOT_PATH __attribute__((noinline))
#endif

/* These leave whole files out of the library's bareperf.c. */
#ifndef BP_WITH_AGENT /* answers the host's requests */
#define BP_WITH_AGENT (!BP_SMALLEST)
#endif
#ifndef BP_WITH_STREAM_LINK /* the agent over a UART or USB, and not only through memory */
#define BP_WITH_STREAM_LINK BP_WITH_AGENT
#endif
#ifndef BP_WITH_PROBE /* the PMU's self-test */
#define BP_WITH_PROBE (!BP_SMALLEST)
#endif
#ifndef BP_WITH_TIMER /* sampling by a timer's NMI */
#define BP_WITH_TIMER (!BP_SMALLEST)
#endif

#endif
