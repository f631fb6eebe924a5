/*
 * The self-test's sequences, each with its counts as a sum in the order of its code. guest.S gives
 * each handler's share. A sequence starts with ESI at `source`, EDI at `target` and EDX zero.
 */

/* The WRMSR that starts the counters is counted, and so are the three moves before the last. */
#define BRACKET 4

.macro ROW name, i, b=0, taken=0, returns=0, loads=0, stores=0, modes=SELECT_BOTH
    .pushsection .data, 1
.Lrow\@:
    .if bits == 16
    .long .Lentry\@ - code_16_base, CODE_16, \modes
    .ascii "16-bit \name"
    .elseif bits == 32
    .long .Lentry\@, CODE_32, \modes
    .ascii "32-bit \name"
    .else
    .long .Lentry\@, CODE_64, \modes
    .ascii "64-bit \name"
    .endif
    .org .Lrow\@ + ROW_EXPECTED
    .if \modes == SELECT_USER
    .long \i
    .else
    .long \i + BRACKET
    .endif
    .long \b, \taken, \returns, \loads, \stores
    .popsection
.Lentry\@:
    mov $MSR_GLOBAL_CONTROL, %ecx
    mov $(1 << SELFTEST_EVENTS) - 1, %eax
    xor %edx, %edx
    wrmsr
.endm

.macro END
    mov $MSR_GLOBAL_CONTROL, %ecx
    mov $0, %eax
    mov $0, %edx
    wrmsr
    lretl
.endm

.macro TABLE label
    .pushsection .data, 1
    .skip ROW_SIZE /* ends the table before */
\label:
    .popsection
.endm

/* Makes the next access to a page fault: 5 instructions, 1 load, 1 store. */
.macro UNMAP page
    mov $\page, %ebp
    invlpg (%ebp)
    shr $9, %ebp
    add $page_table, %ebp
    andl $~PAGE_PRESENT, (%ebp)
.endm

/* Jumps to `before` bytes short of a page's end: 1 instruction, 1 branch. */
.macro AT_PAGE_END before
    jmp .Lend\@
    .balign 4096
    .skip 4096 - \before
.Lend\@:
.endm

/* Conditional branches, each to the address after it. */
.macro TO_NEXT branches:vararg
    .irp branch, \branches
    \branch 8f
8:
    .endr
.endm

/* `base` is what CS adds to an offset. */
.macro COMMON_ROWS base, ax, sp
    ROW "nothing", i=0
    END

    ROW "loop", i=1+2*20000, b=20000, taken=19999
    mov $20000, %ecx
1:  dec %ecx
    jnz 1b
    END

    ROW "branch every other time", i=1+4*1000+500, b=2*1000, taken=500+999
    mov $1000, %ecx
1:  test $1, %cl
    jz 2f
    nop
2:  dec %ecx
    jnz 1b
    END

    ROW "jump to the next address", i=3, b=2, taken=2, loads=1, stores=1
    jmp 1f
1:  call 1f
1:  pop \ax
    END

    ROW "jcc to the next address", i=2+8+3+1+3+3, b=8+3+3+3, taken=8+0+3+2
    mov $1, %al
    cmp $2, %al /* 0xFF, with a borrow */
    TO_NEXT jno, jb, jne, jbe, js, jp, jl, jle
    TO_NEXT jo, je, jg
    sub $0x80, %al /* 0x81, with a borrow and an overflow */
    TO_NEXT jo, jge, jg
    TO_NEXT js, jb, jl
    END

    ROW "loop to the next address", i=2+2+2+1, b=2+2+1, taken=2+0+1
    mov $4, %ecx
    test %ecx, %ecx
    TO_NEXT loop, loopne
    TO_NEXT loope, loop
    TO_NEXT jecxz
    END

    ROW "calls", i=1+3*100+1, b=3*100+1, taken=2*100+99+1, returns=100, loads=100, stores=100
    mov $100, %ecx
1:  call 2f
    loop 1b
    jmp 3f
2:  ret
3:  END

    ROW "indirect branches", i=5, b=3, taken=3, returns=1, loads=1, stores=1
    mov $1f - \base, %eax
    call *\ax
    mov $2f - \base, %eax
    jmp *\ax
1:  ret
2:  END

    ROW "long block", i=1500, loads=1500
    .rept 1500
    mov (%esi), %eax
    .endr
    END

    ROW "operands", i=9, loads=6, stores=6
    mov (%esi), %eax
    mov %eax, (%edi)
    add %eax, (%edi)
    lock cmpxchg %eax, (%edi)
    xchg %eax, (%edi)
    push (%esi)
    pop \ax
    lea 4(%esi), %eax
    sete (%edi)
    END

    ROW "hints", i=3
    nopl (%esi)
    prefetcht0 (%esi)
    pause
    END

    ROW "wide operands", i=6, loads=3, stores=3
    movups 56(%esi), %xmm0
    movups %xmm0, (%edi)
    fldl (%esi)
    fstpt (%edi)
    fxsave (%edi)
    fxrstor (%edi)
    END

    ROW "rep movs", i=2, loads=1000, stores=1000
    mov $1000, %ecx
    rep movsb (%esi), %es:(%edi)
    END

    ROW "rep with no elements", i=3
    xor %ecx, %ecx
    rep stos %al, %es:(%edi)
    repe cmpsb %es:(%edi), (%esi)
    END

    ROW "rep cmps to the end", i=3, loads=2*300
    mov %esi, %edi
    mov $300, %ecx
    repe cmpsb %es:(%edi), (%esi)
    END

    ROW "rep scas that finds", i=5, loads=8, stores=2
    movl $0, (%edi)
    movl $0x3f000000, 4(%edi)
    mov $0x3f, %al
    mov $100, %ecx
    repne scas %es:(%edi), %al
    END

    ROW "rep into a fault", i=5+3+3, b=1, taken=1, loads=1+2, stores=1+100+1
    UNMAP spare_page
    mov $spare_page - 50, %edi
    mov $100, %ecx
    rep stos %al, %es:(%edi)
    END

    ROW "page fault", i=5+5+3, b=1, taken=1, loads=1+2+2, stores=1+1+1
    UNMAP spare_page
    mov $spare_page, %edi
    mov (%esi), %eax
    mov %eax, (%edi)
    mov (%esi), %eax
    nop
    END

    ROW "divide error", i=4+2, b=1, taken=1, loads=2, stores=1
    mov $2f - 1f, %ebx
    xor %ecx, %ecx
1:  div %ecx
2:  nop
    nop
    END

    ROW "invalid opcode", i=2+2, b=1, taken=1, loads=2, stores=1
    mov $2f - 1f, %ebx
1:  ud2
2:  nop
    END

    ROW "rdpmc of no counter", i=3+3, b=1, taken=1, loads=2, stores=1
    mov $2f - 1f, %ebx
    mov $SELFTEST_EVENTS, %ecx
1:  rdpmc
2:  nop
    END

    ROW "int", i=3+2, b=2+2, taken=2+2, loads=2
    int $VECTOR_RETURN
    nop
    int3
    END

    ROW "int that faults", i=2+3, b=1, taken=1, loads=2, stores=1
    mov $2f - 1f, %ebx
1:  int $0xff
2:  nop
    END

    /* The trap follows each of the four instructions after the first POPF. */
    ROW "single steps", i=7+4, b=4, taken=4, loads=4+4, stores=4
    pushf
    orw $FLAG_TRAP, (\sp)
    popf
    nop
    pushf
    andw $~FLAG_TRAP, (\sp)
    popf
    END

    /* The trap follows each of the three rounds, and each of the three instructions after them. */
    ROW "single steps of a loop", i=4+3+3+6, b=3+6, taken=2+6, loads=4+6, stores=4
    mov $3, %ecx
    pushf
    orw $FLAG_TRAP, (\sp)
    popf
1:  loop 1b
    pushf
    andw $~FLAG_TRAP, (\sp)
    popf
    END

    ROW "interrupt", i=8+2, b=1, taken=1, loads=1, stores=1+1
    mov $APIC_EOI, %eax
    mov $APIC_COMMAND, %edi
    sti
    nop
    movl $APIC_TO_SELF | VECTOR_IPI, (%edi)
    nop
    nop
    cli
    END

    ROW "halt", i=6+2, b=1, taken=1, loads=1, stores=1+1
    mov $APIC_EOI, %eax
    mov $APIC_COMMAND, %edi
    movl $APIC_TO_SELF | VECTOR_IPI, (%edi)
    sti
    hlt
    cli
    END

    ROW "devices", i=2+6*3000, b=3000, taken=2999, loads=3*3000, stores=2*3000
    mov $APIC_LVT_ERROR, %esi
    mov $3000, %ecx
1:  mov (%esi), %eax
    mov %eax, (%edi)
    orl $APIC_MASKED, (%esi)
    mov (%edi), %eax
    dec %ecx
    jnz 1b
    END

    ROW "rep on a device", i=7, loads=4+4
    nop
    mov $APIC_VERSION, %esi
    mov %esi, %edi
    mov $4, %ecx
    rep lods (%esi), %eax
    mov $4, %ecx
    repe scas %es:(%edi), %eax
    END

    ROW "store into running code", i=2+5*20, b=20, taken=19, loads=20, stores=20
    mov $2f + 1, %edi
    mov $20, %ecx
1:  nop
    incb (%edi)
2:  mov $0, %al
    dec %ecx
    jnz 1b
    END

    ROW "instructions of the PMU", i=7
    mov $CPUID_EXTENDED, %eax
    cpuid
    xor %ecx, %ecx
    rdpmc
    mov $MSR_SELECT, %ecx
    rdmsr
    nop
    END

    ROW "across a page", i=1+4, b=1, taken=1, loads=1
    AT_PAGE_END 4
    nop
    nop
    mov 0x1000 - 4(%esi), %eax
    nop
    END

    ROW "fetch into a fault", i=5+1+4+3, b=1+1, taken=1+1, loads=1+2, stores=1+1
    UNMAP 1f+4
    AT_PAGE_END 4
1:  nop
    nop
    mov $0x12345678, %eax
    nop
    END
.endm

/*
 * Enters ring 3, and comes back at the next label 9. With the way back, the kernel's share is
 * 9+4 instructions, 1+1 branches, 1+1 loads and 7 stores.
 */
.macro ENTER_USER code, stack_segment, iret
    mov %esp, kernel_stack
    movl $\stack_segment, kernel_stack_segment
    mov $9f, %esi
    push $USER_DATA
    push $user_stack_top
    pushf
    push $\code
    push $8f
    \iret
8:
.endm

.macro USER_ROWS code, stack_segment, iret
    ROW "user's share", i=1+3*5000+1, b=2*5000+1, taken=5000+4999+1, modes=SELECT_USER
    ENTER_USER \code, \stack_segment, \iret
    mov $5000, %ecx
1:  int $VECTOR_RETURN
    dec %ecx
    jnz 1b
    int $VECTOR_LEAVE_USER
9:  END

    ROW "kernel's share", i=9+500+4, b=1+500+1, taken=1+500+1, loads=1+500+1, stores=7, \
        modes=SELECT_KERNEL
    ENTER_USER \code, \stack_segment, \iret
    mov $500, %ecx
1:  int $VECTOR_RETURN
    loop 1b
    int $VECTOR_LEAVE_USER
9:  END

    ROW "user's faults", i=5, b=1, taken=1, stores=1, modes=SELECT_USER
    UNMAP spare_page
    ENTER_USER \code, \stack_segment, \iret
    mov $2f - 1f, %ebx
    mov $MSR_SELECT, %ecx
1:  rdmsr
2:  mov $spare_page, %edi
    mov %eax, (%edi)
    int $VECTOR_LEAVE_USER
9:  END
.endm

    TABLE rows_32
    .balign 4096
code_16_base:
    .code16
    bits = 16
    COMMON_ROWS code_16_base, %ax, %esp

    .code32
    bits = 32
    COMMON_ROWS 0, %eax, %esp
    USER_ROWS USER_CODE_32, KERNEL_DATA, iretl

    ROW "into", i=5+1, b=1+1, taken=1+1, loads=1
    mov $0x7f, %al
    into
    inc %al
    into
    nop
    END

    /* Real mode has no handler for the NMI. */
    ROW "into real mode", i=2+1008, b=1+1002, taken=1+1001, stores=1
    movl $APIC_MASKED, APIC_LVT_IBS
    ljmp $CODE_LOW, $LOW(real_mode_loop)
real_mode_return:
    END

    TABLE rows_64
    .code64
    bits = 64
    COMMON_ROWS 0, %rax, %rsp
    USER_ROWS USER_CODE_64, 0, iretq

    ROW "system calls", i=1+3*1000+1, b=2*1000+1, taken=1000+999+1, modes=SELECT_USER
    ENTER_USER USER_CODE_64, 0, iretq
    mov $1000, %ebx
1:  syscall
    dec %ebx
    jnz 1b
    int $VECTOR_LEAVE_USER
9:  END

    ROW "rep stosq", i=2, stores=512
    mov $512, %ecx
    rep stosq
    END

    TABLE rows_end
