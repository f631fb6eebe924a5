/* A Multiboot guest that writes VALUE to PORT in its 2,004th instruction, and then spins. */
#define MULTIBOOT_MAGIC 0x1badb002

    .text
    .long MULTIBOOT_MAGIC, 0, -MULTIBOOT_MAGIC

    .globl _start
_start:
    mov $1000, %ecx
1:  dec %ecx
    jnz 1b
    mov $PORT, %edx
    mov $VALUE, %eax
    out %ax, %dx
1:  jmp 1b
    .size _start, . - _start

    .section .note.GNU-stack, "", @progbits
