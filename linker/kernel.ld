/* The reference kernel: loaded low, run high. This goes through the C preprocessor. */
#include "boards/layout.h"

/* A loader jumps to where it has put this, with paging off. */
ENTRY(boot_entry)

PHDRS
{
    text PT_LOAD FLAGS(5);
    data PT_LOAD FLAGS(6);
    note PT_NOTE;
}

SECTIONS
{
    . = KERNEL_BASE + KERNEL_LOAD_ADDRESS;
    kernel_start = .;

    /* A loader looks for these headers only near the start of the file. */
    .multiboot : AT(KERNEL_LOAD_ADDRESS) { KEEP(*(.multiboot)) } :text
    .note.gnu.build-id : { kernel_notes = .; *(.note.gnu.build-id) kernel_notes_end = .; } :text :note
    .text : { *(.text .text.*) } :text
    .rodata : { *(.rodata .rodata.*) }
    .eh_frame_hdr : { *(.eh_frame_hdr) }
    .eh_frame : { KEEP(*(.eh_frame)) }

    .data : ALIGN(PAGE_SIZE) { *(.data .data.*) } :data
    .bss : { *(.bss .bss.* COMMON) }
    kernel_end = .;

    /DISCARD/ : { *(.note.gnu.property) }
}
