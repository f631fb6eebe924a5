/* The conditions of x86's branches. */
#include "host/vpmu/model/condition.h"

#include "hal/x86/field.h"

constexpr uint64_t FLAG_CARRY = BP_BIT(0);
constexpr uint64_t FLAG_PARITY = BP_BIT(2);
constexpr uint64_t FLAG_ZERO = BP_BIT(6);
constexpr uint64_t FLAG_SIGN = BP_BIT(7);
constexpr uint64_t FLAG_OVERFLOW = BP_BIT(11);

constexpr uint64_t JCC_NEGATED = BP_BIT(0);
constexpr uint64_t JCC_TEST = BP_BITS(3, 1);

enum counting_opcode {
    LOOPNE = 0xE0,
    LOOPE,
    LOOP,
    JCXZ
};

static bool flags_pass(uint8_t opcode, uint64_t flags)
{
    const bool less = !(flags & FLAG_SIGN) != !(flags & FLAG_OVERFLOW);
    const bool tests[] = {
        flags & FLAG_OVERFLOW,
        flags & FLAG_CARRY,
        flags & FLAG_ZERO,
        flags & (FLAG_CARRY | FLAG_ZERO),
        flags & FLAG_SIGN,
        flags & FLAG_PARITY,
        less,
        less || (flags & FLAG_ZERO),
    };
    const bool negated = opcode & JCC_NEGATED;

    return tests[BP_FIELD_GET(opcode, JCC_TEST)] != negated;
}

bool vpmu_condition_held(uint8_t opcode, unsigned address_bits, struct vpmu_tested after)
{
    const bool counts_on = after.cx & BP_BITS(address_bits - 1, 0);

    switch (opcode) {
    case LOOPNE:
        return counts_on && !(after.flags & FLAG_ZERO);
    case LOOPE:
        return counts_on && (after.flags & FLAG_ZERO);
    case LOOP:
        return counts_on;
    case JCXZ:
        return !counts_on;
    default:
        return flags_pass(opcode, after.flags);
    }
}
