/* What a loader and the firmware leave in memory: Multiboot's and ACPI's tables. */
#include "boards/pc/memory_fake.h"
#include "qemu-tests/fuzz/fuzz.h"

enum {
    INFO_ADDRESS = 8
};

static void check_board(const struct board *board)
{
    g_assert(board->cpu_count <= BOARD_MAX_CPUS && board->module_count <= BOARD_MAX_MODULES);
    g_assert(memchr(board->command_line, '\0', sizeof board->command_line));
    for (unsigned i = 0; i < board->module_count; i++) {
        const struct board_module *module = &board->modules[i];

        g_assert(memchr(module->name, '\0', sizeof module->name));
        g_assert(module->memory.start <= module->memory.end);
    }
    for (unsigned i = 0; i < board->free_memory.count; i++) {
        const struct memory_range range = board->free_memory.ranges[i];

        g_assert(range.start < range.end && range.end <= DIRECT_MAP_BYTES);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;

    const uint32_t magic = data[0] % 2 ? FAKE_MULTIBOOT2 : FAKE_MULTIBOOT;
    g_autofree struct board *board = g_new0(struct board, 1);
    struct loader_extras extras = {};

    memory_fake_reset(0, data + 1, size - 1);
    if (multiboot_read(board, magic, INFO_ADDRESS, &extras))
        return 0;
    (void)acpi_read(board, extras.rsdp, &(struct acpi_devices){});
    check_board(board);
    return 0;
}
