/* Where programs and their threads start, and the note that marks a program as ours. */
#include "kernel/os/program_note.h"

/* The kernel leaves RBP zero and RSP aligned. For a program, RDI, RSI and RDX are main's. */
.macro outermost name, function
        .globl \name
        .type \name, @function
\name:  .cfi_startproc
        .cfi_undefined %rip
        call \function
        ud2
        .cfi_endproc
        .size \name, . - \name
.endm

        .text
        outermost _start, __run_program
        outermost _start_thread, __run_thread

        .section .note.bareperf, "a", @note
        .balign 4
        .long 2f - 1f, 4, PROGRAM_NOTE_TYPE
1:      .asciz PROGRAM_NOTE_NAME
2:      .balign 4
        .long PROGRAM_ABI_VERSION

        .section .note.GNU-stack, "", @progbits
