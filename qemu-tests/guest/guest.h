/*
 * A small 32-bit kernel that knows nothing of bareperf, to be measured from outside. It has no
 * frame pointers. The last word of its command line chooses one of the scenes in scenes.c.
 */
#ifndef QEMU_TESTS_GUEST_GUEST_H
#define QEMU_TESTS_GUEST_GUEST_H

#include <stdint.h>

/* Keeps a function as it is written, and under its name. */
#define APART __attribute__((noipa))
/* After a call, keeps it from becoming a jump. */
#define NO_TAIL_CALL() __asm__ volatile("")

struct module {
    const uint8_t *start, *end;
    uint32_t reserved[2];
};

struct multiboot {
    uint32_t unused[4];
    const char *command_line;
    uint32_t module_count;
    const struct module *modules;
};

/* As the stubs of boot.S save it. The last two are there only for user code. */
struct frame {
    uint32_t general[8];
    uint32_t eip, cs, eflags, esp, ss;
};

static inline void out(uint16_t port, uint8_t byte)
{
    __asm__ volatile("outb %0, %1" : : "a"(byte), "Nd"(port));
}

static inline uint8_t in(uint16_t port)
{
    uint8_t byte;

    __asm__ volatile("inb %1, %0" : "=a"(byte) : "Nd"(port));
    return byte;
}

/* boot.S */
void known(uint32_t rounds);
void sparse(uint32_t rounds);
void switch_stacks(void **saved, void *next);
[[noreturn]] void enter_user(struct frame *frame);

/* machine.c */
void guest_main(const struct multiboot *boot);
struct frame *on_timer(struct frame *frame);
struct frame *on_system_call(void);
/* Interrupts come 10,000 times a second. `tick` may choose another frame to go on from. */
void start_timer(struct frame *(*tick)(struct frame *frame));
void print(const char *text);
char read_char(void);
/* QEMU's isa-debug-exit makes twice that plus one its status. */
[[noreturn]] void power_off(uint8_t code);
[[noreturn]] void reboot(void);
[[noreturn]] void triple_fault(void);
/* Runs each module in an address space of its own, taking turns, until all have made a call. */
[[noreturn]] void run_programs(const struct multiboot *boot);
extern volatile uint32_t ticks;

/* disk.c */
/* Starts to read a sector of the first IDE disk. */
void start_dma(void);
bool is_disk_busy(void);

/* scenes.c */
void play(const char *scene, const struct multiboot *boot);

#endif
