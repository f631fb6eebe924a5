/* What the test guest can do. All work is done in known(), so each count follows by arithmetic. */
#include "qemu-tests/guest/guest.h"

#ifndef UNIT
#define UNIT 100000
#endif

enum {
    ROUNDS = 20,
    STACK_WORDS = 1024,
    SAVED_REGISTERS = 8,
};

#define WORK(name, units)                \
    static APART void name(void)         \
    {                                    \
        known((units) * (uint32_t)UNIT); \
        NO_TAIL_CALL();                  \
    }

WORK(one_part, 1)
WORK(three_parts, 3)
WORK(in_handler, 1)
WORK(after_jump, 1)
WORK(after_prompt, 2)

static APART void finished(void)
{
    print("finished\n");
}

static APART void never_called(void)
{
    print("this is not printed\n");
}

static APART void split(void)
{
    start_timer(0);
    for (unsigned round = 0; round < ROUNDS; round++) {
        one_part();
        three_parts();
    }
    finished();
    if (ticks == 0)
        never_called();
}

static APART void forever(void)
{
    for (;;)
        split();
}

static APART void tail_caller(void)
{
    one_part();
}

static APART void recurse(unsigned depth)
{
    if (depth)
        recurse(depth - 1);
    else
        one_part();
    NO_TAIL_CALL();
}

static void *jump_buffer[5];

static APART void thrower(unsigned depth)
{
    if (depth)
        thrower(depth - 1);
    else
        __builtin_longjmp(jump_buffer, 1);
    NO_TAIL_CALL();
}

static APART void catcher(void)
{
    if (!__builtin_setjmp(jump_buffer))
        thrower(3);
    after_jump();
    NO_TAIL_CALL();
}

static struct frame *work_once(struct frame *frame)
{
    if (ticks == 3)
        in_handler();
    return frame;
}

static APART void shapes(void)
{
    start_timer(work_once);
    three_parts();
    tail_caller();
    recurse(3);
    recurse(600);
    catcher();
    NO_TAIL_CALL();
}

/* Two tasks that hand over to each other. */
static void *stack_pointers[2];
static unsigned running;

static APART void yield(void)
{
    running = !running;
    switch_stacks(&stack_pointers[!running], stack_pointers[running]);
    NO_TAIL_CALL();
}

static APART void yield_and_work(unsigned units)
{
    yield();
    known(units * UNIT);
    NO_TAIL_CALL();
}

static APART void second_task(void)
{
    for (;;)
        yield_and_work(3);
}

static APART void first_task(void)
{
    for (unsigned round = 0; round < ROUNDS; round++)
        yield_and_work(1);
}

static APART void tasks(void)
{
    static void *stack[STACK_WORDS];

    stack[STACK_WORDS - 2] = second_task;
    stack_pointers[1] = &stack[STACK_WORDS - 2 - SAVED_REGISTERS];
    start_timer(0);
    first_task();
    NO_TAIL_CALL();
}

/* It works for 20,003 instructions of each tick of 99,733 ns. */
static APART void doze(void)
{
    start_timer(0);
    for (;;) {
        __asm__ volatile("hlt");
        known(10000);
    }
}

static APART void await_tick(void)
{
    for (const uint32_t seen = ticks; ticks == seen;)
        continue;
}

static APART void poll(void)
{
    start_timer(0);
    for (;;) {
        await_tick();
        known(10000);
    }
}

/* Each typed line is echoed, and costs two parts. */
static APART void shell(void)
{
    one_part();
    for (;;) {
        char typed[2] = {};

        print("$ ");
        while ((typed[0] = read_char()) != '\n')
            print(typed);
        after_prompt();
        print(" done\n");
    }
}

static APART void halt(void)
{
    for (;;)
        __asm__ volatile("cli; hlt");
}

static APART void random(void)
{
    uint32_t number;

    __asm__ volatile("rdrand %0" : "=r"(number));
    known(UNIT + number % UNIT);
    NO_TAIL_CALL();
}

/* It asks seldom, so the disk takes its full time. */
static APART void dma(void)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        for (start_dma(); is_disk_busy();)
            known(UNIT / 10);
    }
}

static APART void sleepy_dma(void)
{
    start_timer(0);
    for (unsigned round = 0; round < 50 * ROUNDS; round++) {
        for (start_dma(); is_disk_busy();) {
            known(1 + round);
            __asm__ volatile("hlt");
        }
    }
}

/* One branch in a hundred follows a burst of them. */
static APART void bursts(void)
{
    for (unsigned round = 0; round < 50 * ROUNDS; round++) {
        known(99 * (500 + round));
        sparse(500 + round);
    }
}

static APART void vendor(void)
{
    static uint32_t text[4];
    uint32_t leaf = 0;

    __asm__("cpuid" : "+a"(leaf), "=b"(text[0]), "=d"(text[1]), "=c"(text[2]));
    print((const char *)text);
}

static bool is(const char *a, const char *b)
{
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return *a == *b;
}

void play(const char *scene, const struct multiboot *boot)
{
    static const struct {
        const char *name;
        void (*first)(void), (*then)(void);
    } scenes[] = {
        {"split", split},
        {"forever", forever},
        {"shapes", shapes},
        {"tasks", tasks},
        {"doze", doze},
        {"poll", poll},
        {"shell", shell},
        {"random", random},
        {"dma", dma},
        {"sleepy_dma", sleepy_dma},
        {"bursts", bursts},
        {"vendor", vendor},
        {"halt", split, halt},
        {"reboot", split, reboot},
        {"triple", split, triple_fault},
    };

    if (is(scene, "programs"))
        run_programs(boot);
    for (unsigned i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        if (!is(scene, scenes[i].name))
            continue;
        scenes[i].first();
        if (scenes[i].then)
            scenes[i].then();
    }
}
