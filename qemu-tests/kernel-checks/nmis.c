/* Run under the shortest sampling period, so that NMIs meet every way in and out of the kernel. */
#include "check.h"

static void *enter_and_leave(void *number)
{
    static volatile char fresh[2][200][4096];
    const pid_t tid = gettid();

    for (int i = 0; i < 200; i++) {
        fresh[(long)number][i][0] = 1;
        sched_yield();
        for (int j = 0; j <= i % 7; j++)
            EXPECT(gettid() == tid);
    }
    return nullptr;
}

static void exec_true(void)
{
    execl("true", "true", (char *)nullptr);
    exit(EXIT_FAILURE);
}

/* Nothing that a stack walk starts from can be followed. */
static void spin_with_wild_registers(uintptr_t wild)
{
    __asm__ volatile("mov %%rsp, %%r8; mov %%rbp, %%r9; mov %0, %%rsp; mov %0, %%rbp\n"
                     "mov $50, %%edx\n"
                     "1: mov $-1, %%rax; syscall; dec %%edx; jnz 1b\n"
                     "mov %%r8, %%rsp; mov %%r9, %%rbp"
                     :
                     : "r"(wild)
                     : "rax", "rcx", "rdx", "r8", "r9", "r11", "cc");
}

CHECK(nmis_disturb_nothing)
{
    static const uintptr_t wild[] = {0, 8, 0x7fffffffff, 0x8000000000000000, 0xffff8000fee00000,
                                     -1};
    pthread_t other;

    move_to_cpu(0);
    other = start_thread(enter_and_leave, 1);
    enter_and_leave(0);
    pthread_join(other, nullptr);
    EXPECT(status_of(start_child(exec_true)) == 0);
    for (size_t i = 0; i < sizeof wild / sizeof *wild; i++)
        spin_with_wild_registers(wild[i]);
    EXPECT(bareperf_test_bench(BAREPERF_TEST_STRAY_NMIS, 0) == 0);
}
