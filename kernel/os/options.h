/* The kernel's command line. Other words are ignored: a loader may add the kernel's own path. */
#ifndef KERNEL_OS_OPTIONS_H
#define KERNEL_OS_OPTIONS_H

#include <stddef.h>

struct options {
    size_t ring_size; /* ring=BYTES, for each CPU; rounded up to a power of two */
    const char *link; /* link=com1, com2 or usb: where a host can attach; nullptr for nowhere */
    bool shell;       /* start `sh` on the console */
    bool load;        /* the host may send programs, and run them */
    bool probe;       /* test the PMU at boot, and print the result */
    bool hold;        /* wait for the host after each block, so that a run repeats */
    bool x2apic;      /* use that mode if the CPU has it, though the firmware did not choose it */
};

/* Set once, at boot. */
extern struct options options;

/* Cuts the line into words, in place. */
void options_parse(char *line);

#endif
