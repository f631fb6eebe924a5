/* The parts of the test guest that C cannot give: its entry, stubs, and code of a known length. */
#define MULTIBOOT_MAGIC 0x1BADB002
#define NOP 0x90
#define PIC_COMMAND 0x20
#define END_OF_INTERRUPT 0x20

#define FUNCTION(name) .globl name; .type name, @function; name:
#define END(name) .size name, . - name

	.section .boot, "a"
	.long MULTIBOOT_MAGIC, 0, -MULTIBOOT_MAGIC

	.text
FUNCTION(start)
	mov $boot_stack_top, %esp
	push %ebx
	call guest_main
END(start)

/* known(rounds) runs 3 + 2 x rounds instructions, of which rounds + 1 are branches. */
FUNCTION(known)
	mov 4(%esp), %ecx
	nop
1:	dec %ecx
	jnz 1b
	ret
END(known)

/* sparse(rounds) has as many branches as known(rounds), but each among 400 other instructions. */
FUNCTION(sparse)
	mov 4(%esp), %ecx
1:	.fill 399, 1, NOP
	dec %ecx
	jnz 1b
	ret
END(sparse)

FUNCTION(timer_entry)
	pusha
	mov $END_OF_INTERRUPT, %al
	out %al, $PIC_COMMAND
	push %esp
	call on_timer
	mov %eax, %esp
	popa
	iret
END(timer_entry)

FUNCTION(system_entry)
	pusha
	call on_system_call
	mov %eax, %esp
	popa
	iret
END(system_entry)

/* switch_stacks(&saved, next) */
FUNCTION(switch_stacks)
	mov 4(%esp), %eax
	mov 8(%esp), %edx
	pusha
	mov %esp, (%eax)
	mov %edx, %esp
	popa
	ret
END(switch_stacks)

/* enter_user(frame) goes on from a frame as timer_entry saves it. */
FUNCTION(enter_user)
	mov 4(%esp), %esp
	popa
	iret
END(enter_user)

	.bss
	.space 65536
	.globl boot_stack_top
boot_stack_top:

	.section .note.GNU-stack, "", @progbits
