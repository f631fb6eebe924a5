/* Exceptions and interrupts. */
#ifndef KERNEL_OS_TRAP_H
#define KERNEL_OS_TRAP_H

enum vector {
    VECTOR_DIVIDE = 0,
    VECTOR_DEBUG = 1,
    VECTOR_NMI = 2,
    VECTOR_BREAKPOINT = 3,
    VECTOR_INVALID_OPCODE = 6,
    VECTOR_DOUBLE_FAULT = 8,
    VECTOR_PROTECTION = 13,
    VECTOR_PAGE_FAULT = 14,
    VECTOR_X87 = 16,
    VECTOR_MACHINE_CHECK = 18,
    VECTOR_SSE = 19,
    FIRST_INTERRUPT = 32,
    VECTOR_LINK = 0xe0, /* below the tick, which a busy line must not hold off */
    VECTOR_TICK = 0xf0,
    VECTOR_WAKE,
    VECTOR_CROSS_CALL,
    VECTOR_SPURIOUS = 0xff,
};

/* Fills in the IDT, which each CPU then loads. */
void trap_init(void);
void trap_init_cpu(void);

#endif
