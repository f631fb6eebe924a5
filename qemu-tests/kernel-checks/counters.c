/* A program's own counters, from <bareperf.h>. */
#include "check.h"

enum {
    ROUNDS = 1000000,
    CALL_COST = 30 /* at most this many user instructions lie between two system calls */
};

static int open_instructions(void)
{
    const struct bp_event event = {
        .type = BP_TYPE_HARDWARE, .config = BP_INSTRUCTIONS, .flags = BP_EVENT_USER};

    return bareperf_open(&event);
}

static uint64_t value_of(int counter)
{
    struct bareperf_count count;

    EXPECT(bareperf_read(counter, &count) == 0 && count.running == count.enabled);
    return count.value;
}

static void *count_a_loop(void *number)
{
    const uint64_t rounds = ROUNDS * ((uint64_t)number + 1);
    int counter = open_instructions();

    EXPECT(counter >= 0 && value_of(counter) == 0);
    for (uint64_t lap = 1; lap <= 3; lap++) {
        move_to_cpu((long)lap);
        bareperf_start(counter);
        spin((long)rounds);
        bareperf_stop(counter);
        spin(ROUNDS);
        EXPECT(value_of(counter) - 2 * rounds * lap <= CALL_COST * lap);
    }
    return nullptr;
}

CHECK(each_thread_counts_its_own_loop_while_started)
{
    pthread_t other = start_thread(count_a_loop, 1);

    count_a_loop(0);
    pthread_join(other, nullptr);
}

static void open_until_refused(void)
{
    int opened = 0;

    while (open_instructions() >= 0)
        opened++;
    EXPECT(errno == EMFILE && opened > 50);
}

CHECK(counters_close_when_their_thread_exits)
{
    int counter = open_instructions();

    EXPECT(status_of(start_child(open_until_refused)) == 0);
    EXPECT(status_of(start_child(open_until_refused)) == 0);
    EXPECT(bareperf_close(counter) == 0);
    EXPECT_ERROR(bareperf_close(counter), EBADF);
}

CHECK(page_faults_are_counted_one_for_each_new_page)
{
    static volatile char pages[100][4096];
    const struct bp_event event = {.type = BP_TYPE_SOFTWARE, .config = BP_MINOR_FAULTS};
    int counter = bareperf_open(&event);

    bareperf_start(counter);
    for (int i = 10; i < 60; i++)
        pages[i][0] = 1;
    bareperf_stop(counter);
    EXPECT(value_of(counter) == 50);
}
