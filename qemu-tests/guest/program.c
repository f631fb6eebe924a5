/* A program for the test guest. Each build gives its function another NAME and number of ROUNDS. */
#include "qemu-tests/guest/guest.h"

void start(void);

static APART void NAME(void)
{
    uint32_t rounds = ROUNDS;

    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds));
}

void start(void)
{
    NAME();
    __asm__ volatile("int $33");
}
