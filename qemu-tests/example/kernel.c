/* The example kernel, which knows nothing of bareperf. Its work splits three to one. */
#include "kernel.h"

enum {
    UART_DATA = 0x3F8,
    UART_STATUS = 0x3FD,
    UART_READY = 0x20,
    QEMU_POWER_PORT = 0x604,
    QEMU_POWER_OFF = 0x2000,
    APIC_SPURIOUS = 0xF0 / 4,
    APIC_ENABLE = 0x1FF,
    VECTOR_NMI = 2,
    VECTOR_PROTECTION_FAULT = 13,
    CODE_SEGMENT = 0x08,
    INTERRUPT_GATE = 0x8E00,
    ROUNDS = 50000,
};

void nmi_stub(void);
void protection_fault_stub(void);

static struct {
    uint16_t low, segment, type, high;
} gates[VECTOR_PROTECTION_FAULT + 1];

void *memcpy(void *to, const void *from, size_t size)
{
    void *next = to;

    __asm__ volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(size) : : "memory");
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    void *next = to;

    __asm__ volatile("rep stosb" : "+D"(next), "+c"(size) : "a"(byte) : "memory");
    return to;
}

static uint8_t read_port(uint16_t port)
{
    uint8_t value;

    __asm__ volatile("inb %1, %0" : "=a"(value) : "d"(port));
    return value;
}

void console_put(char character)
{
    while (!(read_port(UART_STATUS) & UART_READY))
        continue;
    __asm__ volatile("outb %0, %w1" : : "a"(character), "d"(UART_DATA));
}

static inline __attribute__((always_inline)) void spin(uint32_t rounds)
{
    __asm__ volatile("1: dec %0\n\tjnz 1b" : "+r"(rounds) : : "cc");
}

static __attribute__((noinline)) void heavy(void)
{
    spin(3 * ROUNDS);
}

static __attribute__((noinline)) void light(void)
{
    spin(ROUNDS);
}

void do_some_work(void)
{
    heavy();
    light();
}

static void set_gate(unsigned vector, void (*stub)(void))
{
    gates[vector].low = (uintptr_t)stub;
    gates[vector].segment = CODE_SEGMENT;
    gates[vector].type = INTERRUPT_GATE;
    gates[vector].high = (uintptr_t)stub >> 16;
}

void kernel_main(void)
{
    static const struct __attribute__((packed)) {
        uint16_t limit;
        const void *base;
    } table = {sizeof gates - 1, gates};

    set_gate(VECTOR_NMI, nmi_stub);
    set_gate(VECTOR_PROTECTION_FAULT, protection_fault_stub);
    __asm__ volatile("lidt %0" : : "m"(table) : "memory");
    LOCAL_APIC[APIC_SPURIOUS] = APIC_ENABLE;

    run_profiled();
    __asm__ volatile("outw %w0, %w1" : : "a"(QEMU_POWER_OFF), "d"(QEMU_POWER_PORT));
    for (;;)
        __asm__ volatile("hlt");
}
