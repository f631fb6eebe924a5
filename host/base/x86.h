/* Decodes one x86 instruction. */
#ifndef HOST_BASE_X86_H
#define HOST_BASE_X86_H

#include <Zydis/Zydis.h>

enum {
    X86_CALL_LENGTH = 5 /* of a direct one */
};

struct x86_decoded {
    ZydisDecodedInstruction info;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* `bits` is the code's width: 16, 32 or 64. */
bool x86_decode(unsigned bits, const void *code, size_t size, struct x86_decoded *decoded);

#endif
