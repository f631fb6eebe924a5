/* Tells the user why a guest that waits on a timer seems to hang. */
#ifndef HOST_VPMU_QEMU_CRAWL_H
#define HOST_VPMU_QEMU_CRAWL_H

#include <stdint.h>

/* From the thread of the CPUs, now and then. Both are nanoseconds: its clock, and an instruction.
 */
void crawl_watch(uint64_t guest_time, uint64_t tick);

void crawl_see_new_code(void);

#endif
