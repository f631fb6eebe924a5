/* <bareperf.h>, over system calls. */
#include <bareperf.h>

#include "kernel/os/libc/internal.h"

/* The empty regions that tell the host what a mark costs. They take the same path as real ones. */
static __attribute__((noipa)) void calibrate_and_begin(const char *name)
{
    for (int i = 0; i < 2; i++) {
        bareperf_region_begin("");
        bareperf_region_begin("");
        bareperf_region_end();
        bareperf_region_end();
    }
    /* A jump, so that the region does not count the way back through this function. */
    bareperf_region_begin(name);
}

__attribute__((noipa)) void bareperf_region_begin(const char *name)
{
    if (system_call(SYS_REGION_BEGIN, (long)name, 0, 0) == -EAGAIN)
        calibrate_and_begin(name);
}

__attribute__((noipa)) void bareperf_region_end(void)
{
    system_call(SYS_REGION_END, 0, 0, 0);
}

int bareperf_emit(uint32_t tag, const void *data, size_t size)
{
    return (int)checked_call(SYS_EMIT, tag, (long)data, (long)size);
}

int bareperf_label_samples(uint32_t tag, const void *data, size_t size)
{
    return (int)checked_call(SYS_LABEL, tag, (long)data, (long)size);
}

int bareperf_open(const struct bp_event *event)
{
    return (int)checked_call(SYS_COUNTER_OPEN, (long)event, 0, 0);
}

int bareperf_start(int counter)
{
    return (int)checked_call(SYS_COUNTER_RUN, counter, true, 0);
}

int bareperf_stop(int counter)
{
    return (int)checked_call(SYS_COUNTER_RUN, counter, false, 0);
}

int bareperf_read(int counter, struct bareperf_count *count)
{
    return (int)checked_call(SYS_COUNTER_READ, counter, (long)count, 0);
}

int bareperf_close(int counter)
{
    return (int)checked_call(SYS_COUNTER_CLOSE, counter, 0, 0);
}

int bareperf_set_name(const char *name)
{
    return (int)checked_call(SYS_SET_NAME, (long)name, 0, 0);
}

long bareperf_task_count(void)
{
    return query(QUERY_TASK_COUNT);
}

int bareperf_next_task(int32_t tid, struct bareperf_task *task)
{
    return (int)checked_call(SYS_NEXT_TASK, tid, (long)task, 0);
}

int bareperf_file_name(size_t index, char *name, size_t size)
{
    return (int)checked_call(SYS_FILE_NAME, (long)index, (long)name, (long)size);
}

int bareperf_new_group(int foreground)
{
    return (int)checked_call(SYS_NEW_GROUP, foreground, 0, 0);
}

long bareperf_test_bench(enum bareperf_test test, uint32_t argument)
{
    return checked_call(SYS_TEST_BENCH, test, argument, 0);
}
