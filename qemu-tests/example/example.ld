/* A Multiboot image at 1 MiB, whose header must come first. */
ENTRY(start)
SECTIONS
{
    . = 1M;
    .text : { KEEP(*(.multiboot)) *(.text .text.*) }
    .rodata : { *(.rodata .rodata.*) }
    .note.gnu.build-id : { build_id = . + 16; KEEP(*(.note.gnu.build-id)) } /* past its header */
    .eh_frame : { KEEP(*(.eh_frame)) }
    . = ALIGN(4K);
    .data : { *(.data .data.*) }
    .bss : { *(.bss .bss.*) }
}
