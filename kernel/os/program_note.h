/*
 * The ELF note that marks a program for the reference kernel. `bareperf cc` puts it in a PT_NOTE
 * segment. Its four bytes of data hold the version of the system calls that the program makes.
 */
#ifndef KERNEL_OS_PROGRAM_NOTE_H
#define KERNEL_OS_PROGRAM_NOTE_H

#define PROGRAM_NOTE_NAME "bareperf"
#define PROGRAM_NOTE_TYPE 0x6270
#define PROGRAM_ABI_VERSION 1

#endif
