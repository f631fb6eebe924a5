/* The test guest's PC: descriptor tables, timer, serial port, paging and processes. */
#include "qemu-tests/guest/guest.h"

enum port {
    PIC_COMMAND = 0x20,
    PIC_DATA = 0x21,
    PIT_COUNTER = 0x40,
    PIT_MODE = 0x43,
    KEYBOARD_COMMAND = 0x64,
    DEBUG_EXIT = 0xf4,
    SERIAL_DATA = 0x3f8,
    SERIAL_STATUS = 0x3fd,
};

enum {
    KERNEL_CODE = 0x08,
    KERNEL_DATA = 0x10,
    USER_CODE = 0x1b,
    USER_DATA = 0x23,
    TASK_STATE = 0x28,
    TIMER_VECTOR = 32,
    SYSTEM_VECTOR = 33,
    KERNEL_GATE = 0x8e00,
    USER_GATE = 0xee00,
    PIT_DIVISOR = 119,
    INTERRUPTS_ON = 0x202,
    PAGE = 4096,
    LARGE_PAGE = 4 << 20,
    KERNEL_PAGE = 0x83, /* large, writable and present */
    USER_PAGE = 0x87,
    PROGRAM_BASE = 0x8000000,
    PROGRAMS_MAX = 4,
};

struct __attribute__((packed)) table {
    uint16_t limit;
    const void *base;
};

struct process {
    uint32_t directory[PAGE / sizeof(uint32_t)];
    uint8_t stack[PAGE - sizeof(struct frame)];
    struct frame first;
} __attribute__((aligned(PAGE)));

extern const char timer_entry[], system_entry[];

volatile uint32_t ticks;
static struct frame *(*on_tick)(struct frame *frame);
static uint32_t task_state[26] = {[2] = KERNEL_DATA};
static struct process processes[PROGRAMS_MAX];
static struct frame *saved[PROGRAMS_MAX]; /* nullptr once it has ended */
static unsigned current;

static uint64_t gate(const char *entry, uint64_t kind)
{
    const uint64_t address = (uintptr_t)entry;

    return (address & 0xffff) | KERNEL_CODE << 16 | kind << 32 | address >> 16 << 48;
}

static void load_tables(void)
{
    static uint64_t segments[] = {
        0, 0xcf9a000000ffff, 0xcf92000000ffff, 0xcffa000000ffff, 0xcff2000000ffff, 0x890000000067};
    static uint64_t gates[SYSTEM_VECTOR + 1];

    segments[TASK_STATE / sizeof *segments] |= (uint64_t)(uintptr_t)task_state << 16;
    gates[TIMER_VECTOR] = gate(timer_entry, KERNEL_GATE);
    gates[SYSTEM_VECTOR] = gate(system_entry, USER_GATE);
    __asm__ volatile("lgdt %0; lidt %1; ltr %w2; mov %3, %%ds; mov %3, %%es"
                     :
                     : "m"((struct table){sizeof segments - 1, segments}),
                       "m"((struct table){sizeof gates - 1, gates}), "r"(TASK_STATE), "r"(USER_DATA)
                     : "memory");
}

void start_timer(struct frame *(*tick)(struct frame *frame))
{
    static const uint8_t pic_words[] = {TIMER_VECTOR, 4, 1, 0xfe};

    on_tick = tick;
    out(PIC_COMMAND, 0x11);
    for (unsigned i = 0; i < sizeof pic_words; i++)
        out(PIC_DATA, pic_words[i]);
    out(PIT_MODE, 0x34);
    out(PIT_COUNTER, PIT_DIVISOR);
    out(PIT_COUNTER, 0);
    __asm__ volatile("sti");
}

struct frame *on_timer(struct frame *frame)
{
    ticks++;
    return on_tick ? on_tick(frame) : frame;
}

void print(const char *text)
{
    while (*text)
        out(SERIAL_DATA, *text++);
}

char read_char(void)
{
    while (!(in(SERIAL_STATUS) & 1))
        continue;
    return (char)in(SERIAL_DATA);
}

void power_off(uint8_t code)
{
    for (;;)
        out(DEBUG_EXIT, code);
}

void reboot(void)
{
    for (;;)
        out(KEYBOARD_COMMAND, 0xfe);
}

void triple_fault(void)
{
    for (;;)
        __asm__ volatile("lidt %0; int3" : : "m"((struct table){}));
}

static struct frame *next_process(void)
{
    for (unsigned tried = 0; tried < PROGRAMS_MAX; tried++) {
        current = (current + 1) % PROGRAMS_MAX;
        if (!saved[current])
            continue;
        task_state[1] = (uintptr_t)(&processes[current] + 1);
        __asm__ volatile("mov %0, %%cr3" : : "r"(processes[current].directory) : "memory");
        return saved[current];
    }
    power_off(0);
}

static struct frame *preempt(struct frame *frame)
{
    if (frame->cs != USER_CODE)
        return frame;
    saved[current] = frame;
    return next_process();
}

struct frame *on_system_call(void)
{
    saved[current] = 0;
    return next_process();
}

/* A program's file is its memory, from its ELF header on. */
static void load(unsigned index, const struct module *module)
{
    enum {
        ELF_ENTRY = 6
    };
    struct process *process = &processes[index];
    volatile uint8_t *memory = (uint8_t *)((index + 1) * LARGE_PAGE);

    process->directory[0] = KERNEL_PAGE;
    process->directory[PROGRAM_BASE / LARGE_PAGE] = (uintptr_t)memory | USER_PAGE;
    for (const uint8_t *byte = module->start; byte < module->end; byte++)
        *memory++ = *byte;
    process->first.eip = ((const uint32_t *)module->start)[ELF_ENTRY];
    process->first.cs = USER_CODE;
    process->first.eflags = INTERRUPTS_ON;
    process->first.esp = PROGRAM_BASE + LARGE_PAGE;
    process->first.ss = USER_DATA;
    saved[index] = &process->first;
}

void run_programs(const struct multiboot *boot)
{
    for (unsigned i = 0; i < boot->module_count && i < PROGRAMS_MAX; i++)
        load(i, &boot->modules[i]);

    struct frame *first = next_process();

    /* Large pages, and then paging. */
    __asm__ volatile("mov %0, %%cr4; mov %1, %%cr0" : : "r"(0x10), "r"(0x80000011) : "memory");
    start_timer(preempt);
    __asm__ volatile("cli");
    enter_user(first);
}

void guest_main(const struct multiboot *boot)
{
    const char *scene = boot->command_line;

    for (const char *at = scene; *at; at++)
        scene = *at == ' ' ? at + 1 : scene;
    load_tables();
    play(scene, boot);
    power_off(0);
}
