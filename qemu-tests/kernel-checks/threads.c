/* Threads, their locks, and the state that each must keep for itself. */
#include <fenv.h>
#include <math.h>

#include "check.h"

enum {
    THREADS = 6,
    ROUNDS = 500
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static volatile long counter;

static void run_threads(void *(*function)(void *))
{
    pthread_t threads[THREADS];
    void *result;

    for (long i = 0; i < THREADS; i++)
        threads[i] = start_thread(function, i);
    for (long i = 0; i < THREADS; i++)
        EXPECT(pthread_join(threads[i], &result) == 0 && result == (void *)i);
}

static void *count_slowly(void *number)
{
    for (int i = 0; i < ROUNDS; i++) {
        long seen;

        pthread_mutex_lock(&mutex);
        seen = counter;
        spin(2000);
        counter = seen + 1;
        pthread_mutex_unlock(&mutex);
    }
    return number;
}

CHECK(a_mutex_loses_no_update)
{
    run_threads(count_slowly);
    EXPECT(counter == (long)THREADS * ROUNDS);
}

static void *take_turns(void *number)
{
    pthread_mutex_lock(&mutex);
    for (int i = 0; i < 100; i++) {
        while (counter % THREADS != (long)number)
            pthread_cond_wait(&changed, &mutex);
        counter++;
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&mutex);
    return number;
}

CHECK(a_condition_variable_loses_no_wake_up)
{
    run_threads(take_turns);
    EXPECT(counter == THREADS * 100L);
}

static void *allocate_and_format(void *number)
{
    for (long i = 0; i < ROUNDS; i++) {
        size_t size = 40 + (i * 37 + (long)number) % 3000;
        char *text = memset(malloc(size), 'x', size);
        char *end;

        snprintf(text, size, "%.2f", (double)i + 0.25);
        sched_yield();
        EXPECT(strtod(text, &end) == (double)i + 0.25 && text[size - 1] == 'x');
        free(text);
    }
    return number;
}

CHECK(malloc_and_printf_are_safe_between_threads)
{
    run_threads(allocate_and_format);
}

static thread_local long initialised = 7;
static thread_local alignas(64) char zeroed[100];

static void *use_own_variables(void *number)
{
    char *volatile address = zeroed;

    EXPECT(initialised == 7 && zeroed[99] == 0 && (long)address % 64 == 0);
    initialised = (long)number;
    zeroed[99] = 1;
    errno = 1000 + (int)(long)number;
    usleep(2000);
    EXPECT(initialised == (long)number && errno == 1000 + (long)number);
    EXPECT(gettid() != getpid());
    return number;
}

CHECK(errno_and_thread_variables_are_each_threads_own)
{
    run_threads(use_own_variables);
    run_threads(use_own_variables); /* on the same stacks again */
    EXPECT(initialised == 7 && gettid() == getpid());
}

static void *return_at_once(void *number)
{
    return number;
}

static void detach_threads(void)
{
    long tasks = bareperf_task_count();

    for (int i = 0; i < 100; i++) {
        pthread_detach(start_thread(return_at_once, 0));
        while (bareperf_task_count() > tasks)
            usleep(1);
    }
    usleep(1);
}

CHECK(detached_threads_leave_nothing_behind)
{
    EXPECT(pages_lost_by(detach_threads) == 0);
}

static void *exit_soon(void *status)
{
    usleep(2000);
    exit((int)(long)status);
}

static void exit_from_a_thread(void)
{
    start_thread(exit_soon, 9);
    for (;;)
        spin(1000);
}

static void end_the_first_thread_first(void)
{
    start_thread(exit_soon, 5);
    pthread_exit(nullptr);
}

CHECK(exit_ends_every_thread_and_pthread_exit_only_one)
{
    EXPECT(WEXITSTATUS(status_of(start_child(exit_from_a_thread))) == 9);
    EXPECT(WEXITSTATUS(status_of(start_child(end_the_first_thread_first))) == 5);
}

/* Holds the value in a low and a high register, for longer than a turn on a CPU. */
static void *hold_vector_registers(void *number)
{
    static const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    const long value = 0x0101010101010101 * ((long)number + 1);
    long low;
    long high;

    fesetround(modes[(long)number % 3]);
    __asm__ volatile("movq %0, %%xmm7; punpcklqdq %%xmm7, %%xmm7; movdqa %%xmm7, %%xmm15"
                     :
                     : "r"(value)
                     : "xmm7", "xmm15");
    for (long hop = 0; hop < 3; hop++) {
        move_to_cpu((long)number + hop);
        spin(2500000);
    }
    __asm__ volatile("movq %%xmm7, %0; psrldq $8, %%xmm15; movq %%xmm15, %1"
                     : "=r"(low), "=r"(high));
    EXPECT(low == value && high == value);
    EXPECT(fegetround() == modes[(long)number % 3]);
    return number;
}

CHECK(sse_state_survives_preemption_and_migration)
{
    volatile double two = 2;

    run_threads(hold_vector_registers);
    EXPECT(fegetround() == FE_TONEAREST);
    EXPECT(fabs(pow(sqrt(two), two) - 2) < 1e-15);
}
