/* Measures the TSC's rate against ACPI's timer, for no longer than the precision takes. */
#include "boards/pc/pc.h"

enum {
    TIMER_HZ = 3579545,
    TIMER_MASK = 0xffffff,         /* it may have only 24 bits */
    LONGEST_TICKS = TIMER_HZ / 10, /* where reading the timer is slow, settle for this */
    PRECISION = 8000,              /* one part in this many is enough to round 1 GHz right */
    MAX_READS = 1000,              /* no machine reads the timer so often within one tick */
    MEGAHERTZ = 1000000,
    DAWDLE_ROUNDS = 1000,
    INTERPRETED_ROUND_CYCLES = 200,
};

/* A moment at which the timer stepped, and the TSC's values just before and after. */
struct edge {
    uint32_t ticks;
    uint64_t before;
    uint64_t after;
};

static bool await_edge(uint16_t port, struct edge *edge)
{
    uint32_t first;

    edge->before = __builtin_ia32_rdtsc();
    first = in32(port);
    for (unsigned i = 0; i < MAX_READS; i++) {
        uint64_t now = __builtin_ia32_rdtsc();

        edge->ticks = in32(port);
        if (edge->ticks != first) {
            edge->after = __builtin_ia32_rdtsc();
            return true;
        }
        edge->before = now;
    }
    return false;
}

/* An emulator runs plain instructions far faster than it reads ports or the TSC. */
static void dawdle(void)
{
    for (unsigned i = 0; i < DAWDLE_ROUNDS; i++)
        __asm__ volatile("");
}

uint64_t tsc_measure_hz(uint16_t timer_port)
{
    struct edge first;
    struct edge last;
    uint64_t ticks;
    uint64_t cycles;
    uint64_t doubt;

    /* Twice, as the first run through any code is slow. */
    for (unsigned i = 0; i < 2; i++) {
        if (!await_edge(timer_port, &first))
            return 0;
    }
    do {
        dawdle();
        if (!await_edge(timer_port, &last))
            return 0;
        ticks = (last.ticks - first.ticks) & TIMER_MASK;
        cycles = (last.before + last.after) / 2 - (first.before + first.after) / 2;
        doubt = (first.after - first.before + last.after - last.before) / 2;
    } while (cycles < doubt * PRECISION && ticks < LONGEST_TICKS);

    return (cycles * TIMER_HZ / ticks + MEGAHERTZ / 2) / MEGAHERTZ * MEGAHERTZ;
}

/* One quick try settles it. A slow one may have met an SMI, or a busy host. */
bool tsc_finds_interpreter(void)
{
    for (unsigned i = 0; i < 3; i++) {
        uint64_t start = __builtin_ia32_rdtsc();

        dawdle();
        if (__builtin_ia32_rdtsc() - start < DAWDLE_ROUNDS * INTERPRETED_ROUND_CYCLES)
            return false;
    }
    return true;
}
