// Loops that move the stack pointer and keep no copy of it. `bt` is right in every round.
// TARGETS: x86_64 i386 arm thumb aarch64 mipsel
// RUN: %cc -fPIE -pie %s -o program
// RUN: %erase-unwind --strip-debug program
// RUN: %check-every-step

// clang-format off
#define FUNCTION(name) .globl name; .type name, %function; name:

#if defined(__x86_64__) || defined(__i386__)
#ifdef __x86_64__
#define SP %rsp
#define BX %rbx
#define WORD 8
#else
#define SP %esp
#define BX %ebx
#define WORD 4
#endif
FUNCTION(main)
1:      call    outer
        jmp     1b
FUNCTION(outer)
        call    by_loop
        call    with_call
        call    upwards
        ret
FUNCTION(by_loop)
        mov     $4, %ecx
1:      push    $0
        loop    1b
        add     $4 * WORD, SP
        ret
FUNCTION(with_call)
        push    BX
        mov     $3, %ebx
1:      push    $0
        call    leaf
        dec     %ebx
        jns     1b
        add     $4 * WORD, SP
        pop     BX
        ret
FUNCTION(upwards)
        sub     $48, SP
        xor     %eax, %eax
1:      add     $16, SP
        add     $2, %eax
        cmp     $6, %eax
        jl      1b
        ret
FUNCTION(leaf)
        test    %eax, %eax
        jz      1f
1:      ret

#elif defined(__arm__)
        .syntax unified
#ifdef __thumb__
        .thumb
#endif
FUNCTION(main)
        push    {r4, lr}
1:      bl      outer
        b       1b
FUNCTION(outer)
        push    {r4, lr}
        bl      counted
        bl      by_table
        bl      shared
        pop     {r4, pc}
FUNCTION(counted)
        push    {r4, lr}
        mov     r4, #3
1:      sub     sp, #8
        subs    r4, #1
        bgt     1b
        add     sp, #24
        pop     {r4, pc}
// A pointer walks a table until it has read a certain word, and then gets a flag in its low bit.
        .balign 4
table:  .word   0x1101, 0x2202, 0x3303, 0x4404
FUNCTION(by_table)
        push    {r4, lr}
        adr     lr, table
1:      ldr     r0, [lr]
        and     r0, #0xff
        teq     r0, #4
        it      eq
        orreq   lr, #1
        sub     sp, #8
        tst     lr, #1
        add     lr, #4
        beq     1b
        add     sp, #32
        pop     {r4, pc}
// One loop runs at two depths, and the carry says which.
FUNCTION(shared)
        push    {r4, lr}
        ldr     r4, =0x6ed9eba1
        mov     r0, sp
        sub     sp, #8
        cmn     sp, #0
1:      str     r4, [r0, #-4]!
        mov     r1, sp
        teq     r0, r1
        bne     1b
        bcs     2f
        ldr     r4, =0xca62c1d6
        sub     sp, #16
        cmp     sp, #0
        b       1b
2:      add     sp, #24
        pop     {r4, pc}
        .ltorg

#elif defined(__aarch64__)
FUNCTION(main)
        str     x30, [sp, #-16]!
1:      bl      outer
        b       1b
FUNCTION(outer)
        str     x30, [sp, #-16]!
        bl      by_flags
        bl      by_test
        ldr     x30, [sp], #16
        ret
FUNCTION(by_flags)
        str     x30, [sp, #-16]!
        mov     w30, #4
1:      stp     xzr, xzr, [sp, #-16]!
        subs    w30, w30, #1
        b.ne    1b
        add     sp, sp, #64
        ldr     x30, [sp], #16
        ret
FUNCTION(by_test)
        mov     x9, #3
1:      sub     sp, sp, #32
        sub     x9, x9, #1
        cbnz    x9, 1b
        add     sp, sp, #96
        ret

#else
        .set    noreorder
FUNCTION(main)
        addiu   $sp, -8
        sw      $ra, 4($sp)
1:      bal     outer
        nop
        b       1b
        nop
FUNCTION(outer)
        addiu   $sp, -8
        sw      $ra, 4($sp)
        bal     counted
        nop
        lw      $ra, 4($sp)
        jr      $ra
        addiu   $sp, 8
FUNCTION(counted)
        addiu   $sp, -8
        sw      $ra, 4($sp)
        li      $ra, 4
1:      addiu   $ra, -1
        bnez    $ra, 1b
        addiu   $sp, -8
        lw      $ra, 36($sp)
        jr      $ra
        addiu   $sp, 40
#endif
        .section .note.GNU-stack, "", %progbits
