/* Build-time choices. Give every file that includes these headers the same ones. */
#ifndef BP_CONFIG_H
#define BP_CONFIG_H

/* Events open at once, over all measurements: 1 to 64. It sizes the CPU and task structs. */
#ifndef BP_MAX_EVENTS
#define BP_MAX_EVENTS 64
#endif

/* Each of these, set to 0, leaves out a feature's code. None changes the layout of a struct. */
#ifndef BP_WITH_TASKS /* per-task counters, and side-band records */
#define BP_WITH_TASKS 1
#endif
#ifndef BP_WITH_CHAINS /* call chains */
#define BP_WITH_CHAINS 1
#endif
#ifndef BP_WITH_TICK /* bp_tick(): multiplexing, adaptive periods, intervals and flushing */
#define BP_WITH_TICK 1
#endif
#ifndef BP_WITH_SOFTWARE_EVENTS /* clocks, faults, switches and migrations */
#define BP_WITH_SOFTWARE_EVENTS 1
#endif
#ifndef BP_WITH_MARKS /* custom payloads and named regions */
#define BP_WITH_MARKS 1
#endif
#ifndef BP_WITH_IBS
#define BP_WITH_IBS 1
#endif

#endif
