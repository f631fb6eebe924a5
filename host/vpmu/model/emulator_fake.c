/* The stand-in for QEMU. */
#include "host/vpmu/model/emulator_fake.h"

#include "host/vpmu/model/fast.h"

struct emulator emulator;

static struct vpmu_paging paging(void)
{
    return emulator.paging;
}

static void read_physical(uint64_t address, void *bytes, size_t size)
{
    assert_true(address + size <= EMULATOR_MEMORY);
    memcpy(bytes, emulator.memory + address, size);
}

static struct vpmu_tested tested(void)
{
    return emulator.tested;
}

const struct vpmu_guest emulator_guest = {paging, read_physical, tested};

int emulator_start(void **)
{
    memset(&emulator, 0, sizeof emulator);
    emulator.blocks = g_ptr_array_new_with_free_func(g_free);
    vpmu_geometry_init(&emulator.geometry);
    vpmu_machine_init(&emulator.machine, &emulator.geometry, &emulator_guest);
    vpmu_cpu_init(&emulator.cpu, &emulator.machine);
    return 0;
}

int emulator_stop(void **)
{
    vpmu_cpu_destroy(&emulator.cpu);
    vpmu_machine_destroy(&emulator.machine);
    g_ptr_array_unref(emulator.blocks);
    return 0;
}

struct vpmu_block *emulator_block(uint64_t address, enum vpmu_mode mode, const char *code)
{
    g_auto(GStrv) instructions = g_strsplit(code, " ", 0);
    struct vpmu_block *block = vpmu_block_new(g_strv_length(instructions), mode, 64, 0);

    for (char **digits = instructions; *digits; digits++) {
        uint8_t bytes[VPMU_MAX_INSTRUCTION_LENGTH];
        size_t length = 0;

        for (const char *at = *digits; *at; at += 2)
            bytes[length++] = g_ascii_xdigit_value(at[0]) * 16 + g_ascii_xdigit_value(at[1]);
        vpmu_block_append(block, address + block->size, bytes, length);
    }
    g_ptr_array_add(emulator.blocks, block);
    return block;
}

void emulator_enter(struct vpmu_block *block, uint64_t address)
{
    struct vpmu_machine *machine = &emulator.machine;

    if (machine->parts == machine->wanted_parts &&
        (vpmu_cpu_pass(&emulator.cpu, block, address, machine->parts) ||
         vpmu_cpu_pass_any(&emulator.cpu, block, address)))
        return;
    vpmu_cpu_close(&emulator.cpu, address);
    machine->parts = machine->wanted_parts;
    vpmu_cpu_open(&emulator.cpu, block, address);
}

void emulator_access(struct vpmu_block *block, unsigned instruction, uint64_t address)
{
    struct vpmu_instruction *accessing = &block->instructions[instruction];

    if (!vpmu_cpu_hits(&emulator.cpu, accessing, address))
        vpmu_cpu_access(&emulator.cpu, accessing, address);
}

void emulator_loop(struct vpmu_block *block, uint64_t address, unsigned rounds)
{
    for (unsigned round = 0; round < rounds; round++)
        emulator_enter(block, address);
    vpmu_cpu_close(&emulator.cpu, address + block->size);
}

uint64_t emulator_total(enum vpmu_event event)
{
    return vpmu_cpu_total(&emulator.cpu, event, VPMU_IN_ALL_MODES);
}
