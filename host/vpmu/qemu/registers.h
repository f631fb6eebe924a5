/* A guest CPU's registers, read and written in place in QEMU's own struct. */
#ifndef HOST_VPMU_QEMU_REGISTERS_H
#define HOST_VPMU_QEMU_REGISTERS_H

#include "host/vpmu/model/event.h"
#include "host/vpmu/model/paging.h"
#include "host/vpmu/qemu/api.h"

/* In x86's own order. */
enum guest_register {
    GUEST_AX,
    GUEST_CX,
    GUEST_DX,
    GUEST_BX,
    GUEST_SP,
    GUEST_BP,
    GUEST_SI,
    GUEST_DI
};

/*
 * All are up to date between blocks and as a block starts. Within a block, general registers are
 * so only before an instruction for which QEMU calls a helper or branches.
 */
struct registers {
    struct qemu_env *env;
    const void *ip; /* only the low half is the IP, if the machine has 32-bit registers */
    const void *sp; /* likewise */
};

/* Finds out where this QEMU keeps them. `cpu` must be fresh from reset. */
bool registers_locate(struct qemu_cpu *cpu);
struct registers registers_of(struct qemu_cpu *cpu);

uint64_t registers_get(const struct registers *registers, enum guest_register which);
void registers_set(const struct registers *registers, enum guest_register which, uint64_t value);
void registers_advance_ip(const struct registers *registers, unsigned bytes);

/* The linear address of the next instruction. */
uint64_t registers_pc(const struct registers *registers);
/* The stack pointer, and the base of its segment. */
uint64_t registers_sp(const struct registers *registers);
uint64_t registers_stack_base(const struct registers *registers);
uint64_t registers_data_base(const struct registers *registers);
uint64_t registers_code_base(const struct registers *registers);
unsigned registers_code_bits(const struct registers *registers);
enum vpmu_mode registers_mode(const struct registers *registers);
struct vpmu_paging registers_paging(const struct registers *registers);

/* Only between blocks, and within a turn. Of the flags it has the arithmetic ones. */
struct vpmu_tested registers_tested(const struct registers *registers);

bool registers_allow_interrupts(const struct registers *registers);

/* Whether INT n would raise #GP, as in a virtual 8086 task that may not do I/O. */
bool registers_forbid_int(const struct registers *registers);

#endif
