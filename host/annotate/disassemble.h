/* x86 machine code as text. */
#ifndef HOST_ANNOTATE_DISASSEMBLE_H
#define HOST_ANNOTATE_DISASSEMBLE_H

#include <glib.h>

#include "kernel/counter/buffer.h"

enum syntax {
    SYNTAX_ATT,
    SYNTAX_INTEL
};

struct machine_code {
    uint64_t address;
    struct bp_bytes bytes;
    unsigned bits; /* 16, 32 or 64 */
};

struct instruction {
    uint32_t size; /* 1 for a byte that starts no instruction */
    bool has_target;
    uint64_t target; /* of a direct branch, or of an operand at a fixed address */
    char *text;      /* the caller frees it */
};

struct instruction disassemble(const struct machine_code *code, uint64_t address,
                               enum syntax syntax);

/*
 * A file states one width, but a kernel's boot code has others. Returns code->bits, unless only
 * another fits: every byte decodes, and an instruction begins at each of `starts`, a rising list
 * of uint64_t.
 */
unsigned likeliest_bits(const struct machine_code *code, const GArray *starts);

#endif
