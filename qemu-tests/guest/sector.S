/*
 * A boot sector: the test guest in real mode. It reads its disk through the firmware, says so on
 * the screen, and switches the machine off.
 */
#define READS 40
#define BUFFER 0x8000
#define READ_TWO_SECTORS 0x0202
#define TELETYPE 0x0e
#define DEBUG_EXIT 0xf4

#define FUNCTION(name) .globl name; .type name, @function; name:
#define END(name) .size name, . - name

	.code16
	.text
FUNCTION(start)
	xor %ax, %ax
	mov %ax, %ds
	mov %ax, %es
	mov %ax, %ss
	mov $start, %sp
	call read_disk
	call announce
	call count_down
	xor %al, %al
	out %al, $DEBUG_EXIT
END(start)

/* The firmware has left the disk's number in DL. */
FUNCTION(read_disk)
	mov $READS, %si
1:	mov $READ_TWO_SECTORS, %ax
	mov $BUFFER, %bx
	mov $1, %cx
	xor %dh, %dh
	int $0x13
	jc .
	dec %si
	jnz 1b
	ret
END(read_disk)

FUNCTION(announce)
	mov $text, %si
1:	lodsb
	mov $TELETYPE, %ah
	xor %bx, %bx
	int $0x10
	cmp $text_end, %si
	jne 1b
	ret
END(announce)

/* 2 + 50,000 instructions. */
FUNCTION(count_down)
	mov $50000, %cx
	loop .
	ret
END(count_down)

text:	.ascii "disk read"
text_end:

	.org 510
	.word 0xaa55

	.section .note.GNU-stack, "", @progbits
