/*
 * Entry, exit and the context switch. An NMI may strike at any instruction here: it has a stack of
 * its own, and does not rely on the GS base that it finds.
 *
 * For call chains, each stub is the outermost frame of the kernel's stack. Its unwind table says
 * so, and it clears RBP before it calls C.
 */
#include "boards/layout.h"
#include "kernel/os/entry.h"
#include "kernel/os/x86.h"

#define PRIVILEGE_MASK 3
/* The vectors for which the CPU pushes an error code: 8, 10 to 14, 17, 21, 29 and 30. */
#define ERROR_CODE_VECTORS 0x60227d00

.macro begin name
        .globl \name
        .type \name, @function
        .balign 16
\name:  .cfi_startproc
        .cfi_undefined %rip
.endm

.macro end name
        .cfi_endproc
        .size \name, . - \name
.endm

.macro push_all registers:vararg
        .irp register, \registers
        push %\register
        .endr
.endm

.macro pop_all registers:vararg
        .irp register, \registers
        pop %\register
        .endr
.endm

/* Completes a struct trap_frame, and makes it the first argument. */
.macro save_registers
        push_all rbp, rax, rbx, rcx, rdx, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
        xor %ebp, %ebp
        mov %rsp, %rdi
.endm

.macro restore_registers
        pop_all r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rbx, rax, rbp
.endm

.macro swapgs_if_frame_is_user
        testb $PRIVILEGE_MASK, FRAME_CS(%rsp)
        jz 1f
        swapgs
1:
.endm

        .text
begin vector_stubs
        .set vector, 0
        .rept VECTORS
        .balign VECTOR_STUB_SIZE
        .if vector >= 32 || !((ERROR_CODE_VECTORS >> (vector & 31)) & 1)
        push $0
        .endif
        push $vector
        jmp trap_entry
        .set vector, vector + 1
        .endr
end vector_stubs

begin trap_entry
        save_registers
        swapgs_if_frame_is_user
        cld
        call handle_trap
.Ltrap_return:
        swapgs_if_frame_is_user
        restore_registers
        add $16, %rsp
        iretq
end trap_entry

/* SYSCALL leaves RIP in RCX and RFLAGS in R11, and the stack is still the program's. */
begin syscall_entry
        swapgs
        mov %rsp, %gs:CPU_USER_SP
        mov %gs:CPU_KERNEL_SP, %rsp
        push $USER_DATA_SELECTOR
        push %gs:CPU_USER_SP
        push %r11
        push $USER_CODE_SELECTOR
        push %rcx
        sub $16, %rsp
        save_registers
        call handle_syscall
        restore_registers
        /* RIP is below USER_END, so SYSRET cannot fault in ring 0. */
        mov 16(%rsp), %rcx
        mov 32(%rsp), %r11
        mov 40(%rsp), %rsp
        swapgs
        sysretq
end syscall_entry

/* Calls bp_nmi(), with a struct bp_frame made here: every instruction adds to a sample's cost. */
#define NMI_RIP (10 * 8)
#define NMI_CS (NMI_RIP + 8)
#define NMI_RSP (NMI_RIP + 24)
begin nmi_entry
        push_all rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
        cld
        /* Around a SWAPGS, the mode does not tell whose GS base this is. Only ours is negative. */
        mov $MSR_GS_BASE, %ecx
        rdmsr
        push %rdx
        test %edx, %edx
        js 1f
        swapgs
1:      testb $PRIVILEGE_MASK, NMI_CS(%rsp)
        setz %al
        push %rax                               /* kernel */
        push %rbp                               /* fp */
        push NMI_RSP + 16(%rsp)                 /* sp */
        push NMI_RIP + 24(%rsp)                 /* pc */
        mov %gs:CPU_CORE, %rdi
        mov %rsp, %rsi
        call bp_nmi
        test %al, %al
        jnz 2f
        call port_unclaimed_nmi
2:      cmpl $0, 32(%rsp)
        js 3f
        swapgs
3:      add $40, %rsp
        pop_all r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
        iretq
end nmi_entry

begin switch_stacks
        push_all rbp, rbx, r12, r13, r14, r15
        mov %rsp, (%rdi)
        mov %rsi, %rsp
        pop_all r15, r14, r13, r12, rbx, rbp
        ret
end switch_stacks

begin task_entry
        call begin_task
        call *%rbx
        jmp .Ltrap_return
end task_entry

        .section .note.GNU-stack, "", @progbits
