/* What the parts of the PC board need of each other. */
#ifndef BOARDS_PC_PC_H
#define BOARDS_PC_PC_H

#include "boards/board.h"

enum {
    FONT_GLYPHS = 128,
    FONT_HEIGHT = 16,
    BOOT_TABLE_MAX = 4 << 20, /* bytes */
};

struct screen {
    uint64_t address; /* 0 if there is none */
    uint32_t pitch;   /* bytes from one row to the next */
    uint32_t width;   /* in pixels, or in characters if `is_text` */
    uint32_t height;
    uint32_t pixel_size;
    bool is_text;
    bool has_font;
    uint8_t font[FONT_GLYPHS][FONT_HEIGHT]; /* a byte for each row of pixels */
};

/* What a loader may hand over that only the board needs. */
struct loader_extras {
    const void *rsdp; /* a copy of ACPI's root pointer */
    struct screen screen;
};

/* A table of the firmware's or the loader's. nullptr if none can have that address and size. */
static inline const void *boot_table_at(uint64_t address, uint64_t size)
{
    if (size > BOOT_TABLE_MAX || address > BOOT_MAPPED_BYTES - size)
        return nullptr;
    return physical_to_virtual(address);
}

/* Reads the loader's information into a zeroed `board` and `extras`. */
const char *multiboot_read(struct board *board, uint32_t magic, uint32_t address,
                           struct loader_extras *extras);

/* Keeps the pointer. A screen above 4 GiB, or a framebuffer with no font, stays dark. */
void screen_init(const struct screen *found);

/* What ACPI's tables say of the devices that the board drives. */
struct acpi_devices {
    uint16_t timer_port;
    uint32_t io_apic_address; /* of the one that has the first interrupts; 0 if there is none */
    uint32_t pit_interrupt;
};

/* Adds the CPUs that are not in `board` yet. With no `rsdp`, searches the BIOS's memory for it. */
const char *acpi_read(struct board *board, const void *rsdp, struct acpi_devices *devices);

/* Times the TSC against ACPI's timer. Returns whole megahertz, or 0 if that timer stands still. */
uint64_t tsc_measure_hz(uint16_t timer_port);

/* Whether a plain instruction takes many cycles here. */
bool tsc_finds_interpreter(void);

enum {
    IO_APIC_ALL_CPUS = 0xff,
    /* A route is a vector, for an interrupt's rising edges, or these. */
    ROUTE_NMI = 4 << 8,
    ROUTE_MASKED = 1 << 16,
};

/* Where there is none, the other two do nothing. */
void io_apic_init(const struct acpi_devices *devices);
void io_apic_set_destination(uint32_t interrupt, uint32_t apic_id);
void io_apic_set_route(uint32_t interrupt, uint32_t route);

/* Returns false if there is no I/O APIC to send them. */
bool timer_nmi_init(const struct acpi_devices *devices, const struct board *board);
void uart_init(enum board_uart uart);

static inline uint8_t in8(uint16_t port)
{
    uint8_t value;

    __asm__ volatile("inb %1, %0" : "=a"(value) : "Nd"(port));
    return value;
}

static inline uint32_t in32(uint16_t port)
{
    uint32_t value;

    __asm__ volatile("inl %1, %0" : "=a"(value) : "Nd"(port));
    return value;
}

static inline void out8(uint16_t port, uint8_t value)
{
    __asm__ volatile("outb %0, %1" : : "a"(value), "Nd"(port));
}

static inline void out16(uint16_t port, uint16_t value)
{
    __asm__ volatile("outw %0, %1" : : "a"(value), "Nd"(port));
}

#endif
