/* What the self-test guest writes to the debug console: one result for each run of a sequence. */
#ifndef HOST_VPMU_SELFTEST_RESULT_H
#define HOST_VPMU_SELFTEST_RESULT_H

#define SELFTEST_EVENTS 6 /* instructions, branches, taken ones, returns, loads and stores */
#define SELFTEST_NAME_SIZE 40
#define SELFTEST_EXIT_PORT 0xf4
#define SELFTEST_EXIT_VALUE 0x21
#define SELFTEST_EXIT_STATUS (SELFTEST_EXIT_VALUE * 2 + 1) /* as isa-debug-exit makes it */

#ifndef __ASSEMBLER__
#include <stdint.h>

struct selftest_result {
    char name[SELFTEST_NAME_SIZE];
    uint32_t expected[SELFTEST_EVENTS]; /* with the handler of each NMI */
    uint32_t counted[SELFTEST_EVENTS];
    uint32_t nmis;
};
#endif

#endif
