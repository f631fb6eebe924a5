/* A program for the reference kernel: static, with code and data on pages of their own. */
ENTRY(_start)

SECTIONS
{
    . = 0x400000 + SIZEOF_HEADERS;
    .note.bareperf : { KEEP(*(.note.bareperf)) }
    .note.gnu.build-id : { *(.note.gnu.build-id) }
    .text : { *(.text.unlikely .text.unlikely.*) *(.text.startup .text.startup.*) *(.text .text.*) }
    .rodata : { *(.rodata .rodata.*) }
    .eh_frame_hdr : { *(.eh_frame_hdr) }
    .eh_frame : { KEEP(*(.eh_frame)) }

    . = ALIGN(4096);
    /* Each thread gets a copy of these two. */
    .tdata : { *(.tdata .tdata.*) }
    .tbss : { *(.tbss .tbss.* .tcommon) }
    .data : ALIGN(8) {
        /* struct tls_layout, of kernel/os/libc/thread.c */
        __tls_layout = .;
        QUAD(ADDR(.tdata))
        QUAD(SIZEOF(.tdata))
        QUAD(SIZEOF(.tbss) ? ADDR(.tbss) + SIZEOF(.tbss) - ADDR(.tdata) : SIZEOF(.tdata))
        QUAD(MAX(ALIGNOF(.tdata), ALIGNOF(.tbss)))
        *(.data .data.*)
    }
    .init_array : {
        __init_array_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
        __init_array_end = .;
    }
    .fini_array : {
        __fini_array_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*) .fini_array))
        __fini_array_end = .;
    }
    .got : { *(.got .got.plt) }
    .bss : { *(.bss .bss.* COMMON) }

    /DISCARD/ : { *(.note.gnu.property) }
}
