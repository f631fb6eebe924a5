/* Decodes instructions into what the model needs to know of them. */
#include "host/vpmu/model/block.h"

#include <glib.h>

#include "host/base/x86.h"

constexpr uint64_t ANY_REP = ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;

static enum vpmu_flow flow_of(const struct x86_decoded *decoded)
{
    const ZydisDecodedInstruction *info = &decoded->info;
    const bool direct = decoded->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

    if (info->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
        return VPMU_FLOW_FAR;
    switch (info->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return VPMU_FLOW_CONDITIONAL;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return direct ? VPMU_FLOW_JUMP : VPMU_FLOW_INDIRECT_JUMP;
    case ZYDIS_CATEGORY_CALL:
        return direct ? VPMU_FLOW_CALL : VPMU_FLOW_INDIRECT_CALL;
    case ZYDIS_CATEGORY_RET:
        return info->mnemonic == ZYDIS_MNEMONIC_RET ? VPMU_FLOW_RETURN : VPMU_FLOW_FAR;
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_SYSRET:
        return VPMU_FLOW_FAR;
    case ZYDIS_CATEGORY_INTERRUPT:
        return info->mnemonic == ZYDIS_MNEMONIC_BOUND ? VPMU_FLOW_ON : VPMU_FLOW_TRAP;
    case ZYDIS_CATEGORY_STRINGOP:
    case ZYDIS_CATEGORY_IOSTRINGOP:
        return info->attributes & ANY_REP ? VPMU_FLOW_REPEAT : VPMU_FLOW_ON;
    default:
        return VPMU_FLOW_ON;
    }
}

static bool writes_paging_register(const ZydisDecodedOperand *target)
{
    return target->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           (target->reg.value == ZYDIS_REGISTER_CR0 || target->reg.value == ZYDIS_REGISTER_CR3 ||
            target->reg.value == ZYDIS_REGISTER_CR4);
}

static bool is_stack_pointer(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) ==
               ZYDIS_REGISTER_RSP;
}

static enum vpmu_role role_of(const struct x86_decoded *decoded, enum vpmu_flow flow)
{
    if (flow == VPMU_FLOW_CONDITIONAL && decoded->info.raw.imm[0].value.s == 0)
        return VPMU_ROLE_BLIND_BRANCH;
    switch (decoded->info.mnemonic) {
    case ZYDIS_MNEMONIC_CPUID:
        return VPMU_ROLE_CPUID;
    case ZYDIS_MNEMONIC_RDMSR:
        return VPMU_ROLE_RDMSR;
    case ZYDIS_MNEMONIC_WRMSR:
        return VPMU_ROLE_WRMSR;
    case ZYDIS_MNEMONIC_RDPMC:
        return VPMU_ROLE_RDPMC;
    case ZYDIS_MNEMONIC_INVLPG:
        return VPMU_ROLE_INVLPG;
    case ZYDIS_MNEMONIC_VMRUN:
        return VPMU_ROLE_VMRUN;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_MWAIT:
        return VPMU_ROLE_HALT;
    case ZYDIS_MNEMONIC_OUT:
    case ZYDIS_MNEMONIC_OUTSB:
        return VPMU_ROLE_OUTPUT;
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_XCHG:
        return is_stack_pointer(&decoded->operands[0]) || is_stack_pointer(&decoded->operands[1])
                   ? VPMU_ROLE_NEW_STACK
                   : VPMU_ROLE_NONE;
    case ZYDIS_MNEMONIC_MOV:
        if (is_stack_pointer(&decoded->operands[0]))
            return VPMU_ROLE_NEW_STACK;
        return writes_paging_register(&decoded->operands[0]) ? VPMU_ROLE_NEW_PAGE_TABLES
                                                             : VPMU_ROLE_NONE;
    default:
        /* Of the string instructions, only those that compare set the zero flag. */
        return flow == VPMU_FLOW_REPEAT && (decoded->info.cpu_flags->modified & ZYDIS_CPUFLAG_ZF)
                   ? VPMU_ROLE_SEARCH
                   : VPMU_ROLE_NONE;
    }
}

/* These name a memory operand, but move no data. */
static bool is_hint(const ZydisDecodedInstruction *info)
{
    return info->meta.category == ZYDIS_CATEGORY_WIDENOP ||
           info->meta.category == ZYDIS_CATEGORY_PREFETCH ||
           info->meta.category == ZYDIS_CATEGORY_PREFETCHWT1 ||
           info->mnemonic == ZYDIS_MNEMONIC_NOP || info->mnemonic == ZYDIS_MNEMONIC_INVLPG ||
           info->mnemonic == ZYDIS_MNEMONIC_CLFLUSH || info->mnemonic == ZYDIS_MNEMONIC_CLWB ||
           info->mnemonic == ZYDIS_MNEMONIC_CLFLUSHOPT;
}

/*
 * Loads and stores are memory operands, not QEMU's accesses: how it splits a wide operand differs
 * from one version to the next.
 */
static void describe_operands(struct vpmu_instruction *instruction,
                              const struct x86_decoded *decoded)
{
    if (is_hint(&decoded->info) || instruction->flow == VPMU_FLOW_TRAP)
        return;
    for (unsigned i = 0; i < decoded->info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];

        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
            (operand->mem.type != ZYDIS_MEMOP_TYPE_MEM &&
             operand->mem.type != ZYDIS_MEMOP_TYPE_VSIB))
            continue;
        const unsigned width = CLAMP(operand->size / CHAR_BIT, 1, (int)VPMU_LINE_SIZE);

        instruction->loads += (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
        instruction->stores += (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
        instruction->width = MAX(instruction->width, width);
    }
}

static void describe(struct vpmu_instruction *instruction, const struct x86_decoded *decoded)
{
    instruction->flow = flow_of(decoded);
    instruction->role = role_of(decoded, instruction->flow);
    instruction->address_bits = decoded->info.address_width;
    describe_operands(instruction, decoded);
    instruction->locked = (decoded->info.attributes & ZYDIS_ATTRIB_HAS_LOCK) ||
                          (decoded->info.mnemonic == ZYDIS_MNEMONIC_XCHG && instruction->width);
}

vpmu_counts vpmu_instruction_counts(const struct vpmu_instruction *instruction, bool away)
{
    const enum vpmu_flow flow = instruction->flow;
    const bool repeats = flow == VPMU_FLOW_REPEAT;
    const bool accesses = !repeats || away || instruction->searching;
    /* INTO is a branch only when it traps. */
    const bool branches = flow == VPMU_FLOW_TRAP ? away : flow > VPMU_FLOW_REPEAT;
    vpmu_counts counts = {};

    counts[VPMU_CLOCK] = 1;
    counts[VPMU_INSTRUCTIONS] = !(repeats && away);
    counts[VPMU_BRANCHES] = branches;
    counts[VPMU_TAKEN_BRANCHES] = branches && (away || flow != VPMU_FLOW_CONDITIONAL);
    counts[VPMU_RETURNS] = flow == VPMU_FLOW_RETURN;
    counts[VPMU_LOADS] = accesses ? instruction->loads : 0;
    counts[VPMU_STORES] = accesses ? instruction->stores : 0;
    counts[VPMU_FETCHES] = repeats && away ? 0 : instruction->fetches;
    return counts;
}

struct vpmu_block *vpmu_block_new(size_t capacity, enum vpmu_mode mode, unsigned code_bits,
                                  uint64_t segment_base)
{
    struct vpmu_block *block = g_malloc0(sizeof *block + capacity * sizeof *block->instructions);

    block->mode = mode;
    block->pass = mode;
    block->code_bits = code_bits;
    block->segment_base = segment_base;
    block->address_mask = code_bits == 64 ? UINT64_MAX : UINT32_MAX;
    return block;
}

bool vpmu_block_append(struct vpmu_block *block, uint64_t address, const uint8_t *code,
                       size_t length)
{
    struct vpmu_instruction *instruction = &block->instructions[block->length];
    const bool first = block->length == 0;
    struct x86_decoded decoded = {};

    /* Dropping an invalid instruction near the page's end is right too: it will never retire. */
    if (x86_decode(block->code_bits, code, length, &decoded))
        describe(instruction, &decoded);
    else if (!first && address % VPMU_PAGE_SIZE + VPMU_MAX_INSTRUCTION_LENGTH > VPMU_PAGE_SIZE)
        return false;

    const uint64_t fetched = first ? address / VPMU_LINE_SIZE - 1 : (address - 1) / VPMU_LINE_SIZE;

    instruction->offset = block->size;
    instruction->length = length;
    instruction->fetches = (address + length - 1) / VPMU_LINE_SIZE - fetched;
    block->counts[true] = block->counts[false] + vpmu_instruction_counts(instruction, true);
    block->counts[false] += vpmu_instruction_counts(instruction, false);
    block->plain_counts = vpmu_is_near_branch(instruction->flow) ? block->counts[false]
                                                                 : (vpmu_counts){VPMU_TOO_MANY};
    block->flow = instruction->flow;
    block->opcode = decoded.info.opcode;
    block->size += length;
    block->length++;
    return true;
}

unsigned vpmu_block_index_at(const struct vpmu_block *block, uint64_t offset)
{
    unsigned index = 0;

    while (index + 1 < block->length && block->instructions[index + 1].offset <= offset)
        index++;
    return index;
}

void vpmu_block_set_searching(struct vpmu_block *block, bool searching)
{
    struct vpmu_instruction *search = &block->instructions[block->length - 1];

    block->counts[false][VPMU_LOADS] += (searching - search->searching) * search->loads;
    search->searching = searching;
}
