/* The ways into and out of the kernel, and the offsets that entry.S shares with C. */
#ifndef KERNEL_OS_ENTRY_H
#define KERNEL_OS_ENTRY_H

/* In struct cpu, which the kernel's GS base points to. */
#define CPU_CORE 0
#define CPU_USER_SP 8
#define CPU_KERNEL_SP 20

#define FRAME_CS 144
#define VECTORS 256
#define VECTOR_STUB_SIZE 16

#ifndef __ASSEMBLER__
#include <stdint.h>

/* A task's own is at the top of its kernel stack. RIP is 0 there while it has no user side. */
struct trap_frame {
    uint64_t r15, r14, r13, r12, r11, r10, r9, r8;
    uint64_t rdi, rsi, rdx, rcx, rbx, rax;
    uint64_t rbp; /* pushed first and popped last: with it, the frame can start a call chain */
    uint64_t vector;
    uint64_t error;
    uint64_t rip, cs, rflags, rsp, ss;
};

/* What switch_stacks() leaves on a stack. */
struct switch_frame {
    uint64_t r15, r14, r13, r12, rbx, rbp;
    uint64_t rip;
};

/* entry.S has these. */
extern const char vector_stubs[VECTORS][VECTOR_STUB_SIZE];
void nmi_entry(void);
void syscall_entry(void);
void switch_stacks(struct switch_frame **save, struct switch_frame *load);
/* A new task's first code. It calls the function in RBX, and then enters user mode. */
void task_entry(void);

/* And it calls these. */
void handle_trap(struct trap_frame *frame);
void handle_syscall(struct trap_frame *frame);
#endif

#endif
