/*
 * The hold: how a guest on the virtual PMU waits for the host without running an instruction.
 *
 * When the plugin has the argument hold=FD, with FD a socket, the instruction `out %al, $0xeb`
 * makes it write AL to the socket and stop every CPU until one byte comes back. If the host closes
 * its end instead, QEMU exits. The guest cannot tell how long it was held, so a run repeats.
 * Anywhere else the write does nothing: port 0xeb is unused on a PC.
 */
#ifndef BOARDS_QEMU_HOLD_H
#define BOARDS_QEMU_HOLD_H

constexpr int BP_HOLD_PORT = 0xeb;

static inline void bp_hold_machine(void)
{
    __asm__ volatile("outb %%al, %0" : : "N"(BP_HOLD_PORT), "a"(0) : "memory");
}

#endif
