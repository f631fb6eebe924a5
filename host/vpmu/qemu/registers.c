/*
 * The plugin API reaches registers only from QEMU 9.0, and even then slowly, and without the code
 * size or CS's base. So they are found by the values that a reset gives them. Their order is the
 * same from 7.2 to 11.1; what comes before them changes with each release.
 */
#include "host/vpmu/qemu/registers.h"

#include <malloc.h>
#include <string.h>

#include "hal/x86/field.h"

constexpr int RESET_IP = 0xFFF0;
constexpr int RESET_FLAGS = 0x2;
constexpr int RESET_CS = 0xF000;
constexpr uint32_t RESET_CS_BASE = 0xFFFF0000;
constexpr uint32_t MARKER = 0x5EEDC0DE;

constexpr uint64_t HIDDEN_RING = BP_BITS(1, 0);
constexpr uint64_t HIDDEN_CODE_32 = BP_BIT(4);
constexpr uint64_t HIDDEN_LONG_MODE = BP_BIT(14);
constexpr uint64_t HIDDEN_CODE_64 = BP_BIT(15);
constexpr uint64_t HIDDEN_IN_VM = BP_BIT(21);
constexpr uint64_t FLAGS_INTERRUPTS = BP_BIT(9);
constexpr uint64_t FLAGS_IO_PRIVILEGE = BP_BITS(13, 12);
constexpr uint64_t FLAGS_VIRTUAL_8086 = BP_BIT(17);

/* The stretch of CPUX86State from the IP on, with registers of type `word`. */
#define CORE_STATE(word)                                 \
    struct {                                             \
        word ip, flags, lazy_flags[3];                   \
        uint32_t lazy_op, direction, hidden, hidden_too; \
        struct {                                         \
            uint32_t selector;                           \
            word base;                                   \
            uint32_t limit, attributes;                  \
        } es, cs, ss, ds, other_segments[6];             \
        word cr[5];                                      \
    }

typedef CORE_STATE(uint32_t) narrow_state;
typedef CORE_STATE(uint64_t) wide_state;

static struct {
    size_t env, ip; /* from the start of a CPU */
    bool wide;
} layout;

#define STATE(at, member) \
    (layout.wide ? ((const wide_state *)(at))->member : ((const narrow_state *)(at))->member)

static bool is_reset_state(const void *at)
{
    return STATE(at, ip) == RESET_IP && STATE(at, flags) == RESET_FLAGS &&
           STATE(at, cs.selector) == RESET_CS && STATE(at, cs.base) == RESET_CS_BASE;
}

/* The general registers come first in CPUX86State. */
static bool locate_env(struct qemu_cpu *cpu, size_t size)
{
    const uint64_t marker = MARKER;
    const uint64_t zero = 0;

    x86_cpu_gdb_write_register(cpu, &marker, GUEST_AX);
    const char *found = memmem(cpu, size, &marker, sizeof marker);

    x86_cpu_gdb_write_register(cpu, &zero, GUEST_AX);
    if (found)
        layout.env = found - (const char *)cpu;
    return found != nullptr;
}

static bool locate_ip(const struct qemu_cpu *cpu, size_t size, bool wide)
{
    layout.wide = wide;
    for (layout.ip = layout.env; layout.ip + sizeof(wide_state) <= size;
         layout.ip += sizeof(uint64_t)) {
        if (is_reset_state((const char *)cpu + layout.ip))
            return true;
    }
    return false;
}

bool registers_locate(struct qemu_cpu *cpu)
{
    const size_t size = malloc_usable_size(cpu);

    return locate_env(cpu, size) && (locate_ip(cpu, size, true) || locate_ip(cpu, size, false));
}

struct registers registers_of(struct qemu_cpu *cpu)
{
    char *env = (char *)cpu + layout.env;

    return (struct registers){(struct qemu_env *)env, (char *)cpu + layout.ip,
                              env + GUEST_SP * (layout.wide ? sizeof(uint64_t) : sizeof(uint32_t))};
}

uint64_t registers_get(const struct registers *registers, enum guest_register which)
{
    return layout.wide ? ((const uint64_t *)registers->env)[which]
                       : ((const uint32_t *)registers->env)[which];
}

static void set_word(void *words, unsigned index, uint64_t value)
{
    if (layout.wide)
        ((uint64_t *)words)[index] = value;
    else
        ((uint32_t *)words)[index] = value;
}

void registers_set(const struct registers *registers, enum guest_register which, uint64_t value)
{
    set_word(registers->env, which, value);
}

void registers_advance_ip(const struct registers *registers, unsigned bytes)
{
    set_word((void *)registers->ip, 0, STATE(registers->ip, ip) + bytes);
}

unsigned registers_code_bits(const struct registers *registers)
{
    const uint32_t hidden = STATE(registers->ip, hidden);

    if (hidden & HIDDEN_CODE_64)
        return 64;
    return hidden & HIDDEN_CODE_32 ? 32 : 16;
}

uint64_t registers_code_base(const struct registers *registers)
{
    return registers_code_bits(registers) == 64 ? 0 : STATE(registers->ip, cs.base);
}

uint64_t registers_pc(const struct registers *registers)
{
    const uint64_t pc = STATE(registers->ip, ip) + registers_code_base(registers);

    return registers_code_bits(registers) == 64 ? pc : (uint32_t)pc;
}

uint64_t registers_sp(const struct registers *registers)
{
    const uint64_t sp = registers_get(registers, GUEST_SP);

    return registers_code_bits(registers) == 64 ? sp : (uint32_t)sp;
}

uint64_t registers_stack_base(const struct registers *registers)
{
    return registers_code_bits(registers) == 64 ? 0 : STATE(registers->ip, ss.base);
}

uint64_t registers_data_base(const struct registers *registers)
{
    return registers_code_bits(registers) == 64 ? 0 : STATE(registers->ip, ds.base);
}

bool registers_allow_interrupts(const struct registers *registers)
{
    return STATE(registers->ip, flags) & FLAGS_INTERRUPTS;
}

enum vpmu_mode registers_mode(const struct registers *registers)
{
    return STATE(registers->ip, hidden) & HIDDEN_RING ? VPMU_USER : VPMU_KERNEL;
}

struct vpmu_paging registers_paging(const struct registers *registers)
{
    const void *state = registers->ip;

    return (struct vpmu_paging){STATE(state, cr[0]), STATE(state, cr[3]), STATE(state, cr[4]),
                                (STATE(state, hidden) & HIDDEN_LONG_MODE) != 0,
                                (STATE(state, hidden) & HIDDEN_IN_VM) != 0};
}

struct vpmu_tested registers_tested(const struct registers *registers)
{
    return (struct vpmu_tested){cpu_cc_compute_all(registers->env, STATE(registers->ip, lazy_op)),
                                registers_get(registers, GUEST_CX)};
}

bool registers_forbid_int(const struct registers *registers)
{
    const uint64_t flags = STATE(registers->ip, flags);

    return (flags & FLAGS_VIRTUAL_8086) && (flags & FLAGS_IO_PRIVILEGE) != FLAGS_IO_PRIVILEGE;
}
