/* Finds out what the PC has, and quiets what the firmware left running. */
#include "boards/pc/pc.h"

#include <cpuid.h>

enum {
    TRAMPOLINE_ADDRESS = 0x8000,
    PIC_MASTER_MASK = 0x21,
    PIC_SLAVE_MASK = 0xa1,
    CMOS_INDEX = 0x70,
    CMOS_DATA = 0x71,
    CPUID_FEATURES = 1,
    CPUID_TOPOLOGY = 0xb,
    CPUID_APIC_ID_SHIFT = 24,
};

/* Shared with boot.S. */
uint32_t boot_magic;
uint32_t boot_info;
void *joining_stack_top;
extern const char trampoline[], trampoline_end[];

extern const char kernel_end[];

static uint32_t own_apic_id(void)
{
    uint32_t eax, ebx, ecx, edx;

    if (__get_cpuid_count(CPUID_TOPOLOGY, 0, &eax, &ebx, &ecx, &edx) && ebx)
        return edx;
    __cpuid(CPUID_FEATURES, eax, ebx, ecx, edx);
    return ebx >> CPUID_APIC_ID_SHIFT;
}

/* The clock's registers, largest unit first. In BCD or not, they sort as the time does. */
static uint64_t read_calendar(void)
{
    enum {
        SECOND = 0,
        MINUTE = 2,
        HOUR = 4,
        DAY = 7,
        MONTH = 8,
        YEAR = 9
    };
    static const uint8_t registers[] = {YEAR, MONTH, DAY, HOUR, MINUTE, SECOND};
    uint64_t time = 0;

    for (size_t i = 0; i < sizeof registers; i++) {
        out8(CMOS_INDEX, registers[i]);
        time = time << 8 | in8(CMOS_DATA);
    }
    return time;
}

static void reserve_memory(struct board *board)
{
    memory_map_remove(&board->free_memory, 0, virtual_to_physical(kernel_end));
    for (unsigned i = 0; i < board->module_count; i++) {
        struct memory_range module = board->modules[i].memory;

        memory_map_remove(&board->free_memory, module.start, module.end - module.start);
    }
}

const char *board_init(struct board *board)
{
    static struct loader_extras extras;
    struct acpi_devices devices = {};
    const char *problem;

    uart_init(BOARD_COM1);
    uart_init(BOARD_COM2);
    out8(PIC_MASTER_MASK, UINT8_MAX);
    out8(PIC_SLAVE_MASK, UINT8_MAX);

    problem = multiboot_read(board, boot_magic, boot_info, &extras);
    screen_init(&extras.screen);
    if (problem)
        return problem;
    reserve_memory(board);

    board->apic_ids[board->cpu_count++] = own_apic_id();
    problem = acpi_read(board, extras.rsdp, &devices);
    if (problem)
        return problem;

    board->boot_time = read_calendar();
    board->tsc_hz = tsc_measure_hz(devices.timer_port);
    if (!board->tsc_hz)
        return "ACPI's timer does not run";
    board->kernel_is_interpreted = tsc_finds_interpreter();
    io_apic_init(&devices);
    board->has_timer_nmi = timer_nmi_init(&devices, board);
    return nullptr;
}

uint32_t board_prepare_cpu(void *stack_top)
{
    __builtin_memcpy(physical_to_virtual(TRAMPOLINE_ADDRESS), trampoline,
                     (uintptr_t)trampoline_end - (uintptr_t)trampoline);
    joining_stack_top = stack_top;
    return TRAMPOLINE_ADDRESS;
}
