/* The test guest, at 1 MiB, with no unwind tables and no build id. */
ENTRY(start)

SECTIONS
{
	. = 0x100000;
	.boot : { KEEP(*(.boot)) }
	.text : { *(.text .text.*) }
	.rodata : { *(.rodata .rodata.*) }
	. = ALIGN(4096);
	.data : { *(.data .data.*) }
	.bss : { *(.bss .bss.* COMMON) }
	guest_end = .;
	/DISCARD/ : { *(.eh_frame .note.*) }
}
