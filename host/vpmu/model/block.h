/*
 * A block: instructions that run in a row, of which only the last can branch. It is decoded once,
 * when the emulator translates it. It holds no address, since the emulator runs one translation
 * wherever its page is mapped.
 */
#ifndef HOST_VPMU_MODEL_BLOCK_H
#define HOST_VPMU_MODEL_BLOCK_H

#include <stddef.h>

#include "host/vpmu/geometry.h"
#include "host/vpmu/model/event.h"

constexpr uint32_t VPMU_PAGE_SIZE = 4096;
constexpr int VPMU_MAX_INSTRUCTION_LENGTH = 15;

enum vpmu_flow : uint8_t {
    VPMU_FLOW_ON,
    VPMU_FLOW_REPEAT, /* a REP instruction, which runs again for each element */
    VPMU_FLOW_JUMP,
    VPMU_FLOW_FAR,  /* far jumps, calls and returns, IRET, and system calls and their returns */
    VPMU_FLOW_TRAP, /* INT n and its kin */
    /* From here on, the predictor takes part. */
    VPMU_FLOW_CONDITIONAL,
    VPMU_FLOW_CALL,
    VPMU_FLOW_RETURN,
    VPMU_FLOW_INDIRECT_JUMP,
    VPMU_FLOW_INDIRECT_CALL,
};

static inline bool vpmu_is_near_branch(enum vpmu_flow flow)
{
    return flow == VPMU_FLOW_JUMP || flow >= VPMU_FLOW_CONDITIONAL;
}

/* Instructions that need more than counting. */
enum vpmu_role : uint8_t {
    VPMU_ROLE_NONE,
    VPMU_ROLE_CPUID,
    VPMU_ROLE_RDMSR,
    VPMU_ROLE_WRMSR,
    VPMU_ROLE_RDPMC,
    VPMU_ROLE_NEW_PAGE_TABLES,
    VPMU_ROLE_INVLPG,
    VPMU_ROLE_VMRUN,
    VPMU_ROLE_HALT,
    VPMU_ROLE_OUTPUT,    /* to a port */
    VPMU_ROLE_NEW_STACK, /* loads the stack pointer */
    VPMU_ROLE_SEARCH,    /* REP CMPS or SCAS; see vpmu_block_set_searching() */
    /* Conditional, and to the next address. The emulator must keep its block from passing. */
    VPMU_ROLE_BLIND_BRANCH,
};

struct vpmu_instruction {
    uint64_t data_address; /* of its latest access, while VPMU_MEMORY runs */
    uint16_t offset;       /* from the block's start */
    uint8_t length;
    enum vpmu_flow flow;
    enum vpmu_role role;
    uint8_t width; /* bytes of its widest memory operand, up to a line; 0 if it has none */
    uint8_t address_bits;
    uint8_t loads : 2;
    uint8_t stores : 2;
    uint8_t fetches : 2; /* lines of code that it is the block's first to touch */
    uint8_t locked : 1;
    uint8_t searching : 1;
};

/* More ticks than any allowance has. */
constexpr int VPMU_TOO_MANY = INT16_MAX;

struct vpmu_block {
    vpmu_counts counts[2]; /* when control goes on to the next address, and when it goes away */
    /*
     * After a near branch, the mode is the same, and so is every count but the taken branches,
     * wherever it led. A block that ends otherwise has VPMU_TOO_MANY ticks here.
     */
    vpmu_counts plain_counts;
    uint64_t segment_base; /* of CS */
    uint64_t address_mask; /* linear addresses wrap at 4 GiB outside 64-bit code */
    uint64_t pass;         /* opens the gate of that value; see model/cpu.h */
    uint64_t size;         /* in bytes */
    uint16_t length;       /* in instructions */
    enum vpmu_mode mode;
    enum vpmu_flow flow; /* of the last instruction */
    uint8_t opcode;      /* likewise */
    uint8_t code_bits;   /* 16, 32 or 64 */
    const void *note;    /* for a listener; it outlasts the block */
    struct vpmu_instruction instructions[];
};

/* Has room for `capacity` instructions. Free it with g_free(). */
struct vpmu_block *vpmu_block_new(size_t capacity, enum vpmu_mode mode, unsigned code_bits,
                                  uint64_t segment_base);

/*
 * Appends the instruction at `address`. Returns false, and appends nothing, for a later instruction
 * that the page's end cuts short: QEMU lists such a one, but runs it in the next block.
 */
bool vpmu_block_append(struct vpmu_block *block, uint64_t address, const uint8_t *code,
                       size_t length);

/* Of the last instruction that starts at `offset` or before it. */
unsigned vpmu_block_index_at(const struct vpmu_block *block, uint64_t offset);

/*
 * A REP instruction is run once more after its last element, to find its count at zero. Only a
 * search can also end in a run that does read; say before each run whether its count is not zero.
 */
void vpmu_block_set_searching(struct vpmu_block *block, bool searching);

/* What one run of the instruction adds. `away`: control did not go on to the next address. */
vpmu_counts vpmu_instruction_counts(const struct vpmu_instruction *instruction, bool away);

#endif
