/*
 * A Linux program with no library, and so with known counts: 2 * 4 * ROUNDS + 10 instructions, and
 * 4 * ROUNDS + 5 branches, of which `heavy` has three quarters and `light` one.
 */
.macro LOOP name, rounds
    .type \name, @function
\name:
    mov $\rounds, %ecx
1:  dec %ecx
    jnz 1b
    ret
    .size \name, . - \name
.endm

    .globl _start
_start:
    call heavy
    call light
    mov $60, %eax /* exit */
    xor %edi, %edi
    nop
    syscall

    LOOP heavy, (3*ROUNDS)
    LOOP light, ROUNDS

    .section .note.GNU-stack, "", @progbits
