/* Demand paging, the heap, faults, and running out of memory. */
#include "check.h"

enum {
    PAGE = 4096,
    MEBIBYTE = 1 << 20
};

static volatile char sparse[256 * MEBIBYTE];

CHECK(pages_come_on_demand_and_are_zero)
{
    long before = free_pages();

    for (long page = 0; page < 100; page++) {
        EXPECT(sparse[(1000 + page) * PAGE] == 0);
        sparse[(1000 + page) * PAGE] = 1;
    }
    /* Besides, a page table or two, and some code. */
    EXPECT(before - free_pages() >= 100 && before - free_pages() <= 105);
}

static void grow_and_shrink(void)
{
    char *start = sbrk(64L * PAGE);

    for (long i = 0; i < 64L * PAGE; i += 97)
        EXPECT(start[i] == 0);
    memset(start, 0xff, 64L * PAGE);
    EXPECT(sbrk(-64L * PAGE) == start + 64L * PAGE);
}

static void *sleep_as_thread(void *unused)
{
    pause();
    return nullptr;
}

CHECK(a_shrunk_heap_gives_pages_back_and_regrows_as_zeros)
{
    sbrk(100);
    EXPECT(pages_lost_by(grow_and_shrink) == 0);
    start_thread(sleep_as_thread, 0);
    grow_and_shrink();
    grow_and_shrink();
    EXPECT_ERROR(sbrk(-MEBIBYTE), ENOMEM);
    EXPECT_ERROR(sbrk(INT64_MAX), ENOMEM);
}

static void write_to_code(void)
{
    *(volatile char *)write_to_code = 0;
}

static void read_the_kernel(void)
{
    (void)*(volatile char *)0xffffffff80100000;
}

static void read_past_the_heap(void)
{
    (void)((volatile char *)sbrk(0))[2L * PAGE];
}

static void overflow_the_stack(void)
{
    __asm__ volatile("1: call 1b");
}

static void *overflow_as_thread(void *unused)
{
    overflow_the_stack();
    return nullptr;
}

static void overflow_a_threads_stack(void)
{
    pthread_join(start_thread(overflow_as_thread, 0), nullptr);
}

static void divide_by_zero(void)
{
    __asm__ volatile("xor %%ecx, %%ecx; div %%ecx" : : : "rax", "rcx", "rdx");
}

static void run_invalid_opcode(void)
{
    __builtin_trap();
}

static void turn_interrupts_off(void)
{
    __asm__ volatile("cli");
}

static void hit_a_breakpoint(void)
{
    __asm__ volatile("int3");
}

static void fault_in_every_way(void)
{
    EXPECT(dies_of(SIGSEGV, write_to_code));
    EXPECT(dies_of(SIGSEGV, read_the_kernel));
    EXPECT(dies_of(SIGSEGV, read_past_the_heap));
    EXPECT(dies_of(SIGSEGV, overflow_the_stack));
    EXPECT(dies_of(SIGSEGV, overflow_a_threads_stack));
    EXPECT(dies_of(SIGSEGV, turn_interrupts_off));
    EXPECT(dies_of(SIGFPE, divide_by_zero));
    EXPECT(dies_of(SIGILL, run_invalid_opcode));
    EXPECT(dies_of(SIGTRAP, hit_a_breakpoint));
}

CHECK(a_fault_kills_only_its_process_with_the_right_signal)
{
    EXPECT(pages_lost_by(fault_in_every_way) == 0);
}

CHECK(system_calls_refuse_bad_addresses)
{
    EXPECT_ERROR(write(STDOUT_FILENO, (void *)0xffffffff80100000, 8), EFAULT);
    EXPECT_ERROR(write(STDOUT_FILENO, (void *)8, 8), EFAULT);
    EXPECT_ERROR(write(7, "x", 1), EBADF);
    EXPECT_ERROR(bareperf_next_task(0, (void *)write_to_code), EFAULT);
    EXPECT_ERROR(bareperf_set_name((void *)0x8000000000), EFAULT);
    EXPECT_ERROR(bareperf_emit(1, "x", 513), EINVAL);
    EXPECT_ERROR(bareperf_start(64), EBADF);
    EXPECT(!fopen("/etc/passwd", "r") && errno == ENOENT);
}

CHECK(malloc_fails_past_the_size_of_memory)
{
    void *volatile memory = malloc(sysconf(_SC_PHYS_PAGES) * PAGE + PAGE);

    EXPECT(!memory);
    memory = aligned_alloc(PAGE, PAGE);
    EXPECT(memory && (long)memory % PAGE == 0);
    free(memory);
}
