/* Decodes and formats instructions with Zydis. */
#include "host/annotate/disassemble.h"

#include "host/base/x86.h"

enum {
    TEXT_SIZE = 256
};

static bool decode(const struct machine_code *code, size_t offset, struct x86_decoded *decoded)
{
    return x86_decode(code->bits, (const uint8_t *)code->bytes.data + offset,
                      code->bytes.size - offset, decoded);
}

/*
 * Outside long mode a branch wraps within its 64 KiB or 4 GiB. Zydis drops the bits above the
 * first, and keeps a borrow from above the second. So it is given the sum to do as in long mode.
 */
static void wrap_branch(struct x86_decoded *decoded, uint64_t address)
{
    ZydisDecodedInstruction *instruction = &decoded->info;
    ZydisDecodedOperand *operand = &decoded->operands[0];

    if (instruction->machine_mode == ZYDIS_MACHINE_MODE_LONG_64 ||
        instruction->operand_count_visible == 0 || operand->type != ZYDIS_OPERAND_TYPE_IMMEDIATE ||
        !operand->imm.is_relative)
        return;

    const uint64_t mask = instruction->operand_width == 16 ? UINT16_MAX : UINT32_MAX;
    const uint64_t next = address + instruction->length;

    operand->imm.value.u = ((address & ~mask) | ((next + operand->imm.value.u) & mask)) - next;
    instruction->machine_mode = ZYDIS_MACHINE_MODE_LONG_64;
}

/* Zydis 4.0 leaves out AT&T's star, so a call through a pointer reads as a call of the pointer. */
static char *mark_indirect(const struct x86_decoded *decoded, const char *text)
{
    const ZydisMnemonic mnemonic = decoded->info.mnemonic;
    const ZydisOperandType type = decoded->operands[0].type;
    const char *blank = strrchr(text, ' ');

    if ((mnemonic != ZYDIS_MNEMONIC_CALL && mnemonic != ZYDIS_MNEMONIC_JMP) ||
        (type != ZYDIS_OPERAND_TYPE_REGISTER && type != ZYDIS_OPERAND_TYPE_MEMORY) || !blank ||
        strchr(text, '*'))
        return g_strdup(text);
    return g_strdup_printf("%.*s *%s", (int)(blank - text), text, blank + 1);
}

static char *format(const struct x86_decoded *decoded, uint64_t address, enum syntax syntax)
{
    static const ZydisFormatterProperty turned_off[] = {
        ZYDIS_FORMATTER_PROP_HEX_UPPERCASE,
        ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
        ZYDIS_FORMATTER_PROP_DISP_PADDING,
        ZYDIS_FORMATTER_PROP_IMM_PADDING,
    };
    ZydisFormatter formatter;
    char text[TEXT_SIZE] = "";

    ZydisFormatterInit(&formatter, syntax == SYNTAX_ATT ? ZYDIS_FORMATTER_STYLE_ATT
                                                        : ZYDIS_FORMATTER_STYLE_INTEL);
    for (size_t i = 0; i < G_N_ELEMENTS(turned_off); i++)
        ZydisFormatterSetProperty(&formatter, turned_off[i], 0);
    ZydisFormatterFormatInstruction(&formatter, &decoded->info, decoded->operands,
                                    decoded->info.operand_count_visible, text, sizeof text, address,
                                    nullptr);
    return syntax == SYNTAX_ATT ? mark_indirect(decoded, text) : g_strdup(text);
}

static bool find_target(const struct x86_decoded *decoded, size_t index, uint64_t address,
                        uint64_t *target)
{
    ZydisDecodedOperand operand = decoded->operands[index];

    /* With no base register, the displacement is where an array starts. */
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY)
        operand.mem.index = ZYDIS_REGISTER_NONE;
    return ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&decoded->info, &operand, address, target));
}

struct instruction disassemble(const struct machine_code *code, uint64_t address,
                               enum syntax syntax)
{
    struct x86_decoded decoded;

    if (!decode(code, address - code->address, &decoded))
        return (struct instruction){1, .text = g_strdup("(bad)")};
    wrap_branch(&decoded, address);

    struct instruction result = {decoded.info.length, .text = format(&decoded, address, syntax)};

    for (size_t i = 0; i < decoded.info.operand_count_visible && !result.has_target; i++)
        result.has_target = find_target(&decoded, i, address, &result.target);
    return result;
}

static size_t count_faults(const struct machine_code *code, const GArray *starts)
{
    size_t faults = 0;
    size_t next_start = 0;

    for (size_t offset = 0; offset < code->bytes.size;) {
        struct x86_decoded decoded;
        const bool valid = decode(code, offset, &decoded);
        const size_t end = offset + (valid ? decoded.info.length : 1);

        faults += !valid;
        for (; next_start < starts->len; next_start++) {
            const uint64_t start = g_array_index(starts, uint64_t, next_start) - code->address;

            if (start >= end)
                break;
            faults += start != offset;
        }
        offset = end;
    }
    return faults;
}

unsigned likeliest_bits(const struct machine_code *code, const GArray *starts)
{
    static const unsigned widths[] = {64, 32, 16};
    const size_t stated_faults = count_faults(code, starts);

    /* Data among the code, or a jump past a prefix, is a fault too: only a clean fit overrules. */
    for (size_t i = 0; stated_faults && i < G_N_ELEMENTS(widths); i++) {
        const struct machine_code other = {code->address, code->bytes, widths[i]};

        if (!count_faults(&other, starts))
            return other.bits;
    }
    return code->bits;
}
