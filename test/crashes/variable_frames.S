// Frames of a variable size that keep no frame pointer, only that size. `bt` is right at every step.
// TARGETS: x86_64 arm aarch64 mipsel
// RUN: %cc -fPIE -pie %s -o program
// RUN: %erase-unwind --strip-debug program
// RUN: %check-every-step

// clang-format off
#define FUNCTION(name) .globl name; .type name, %function; name:

#if defined(__x86_64__)
FUNCTION(main)
1:      call    outer
        jmp     1b
FUNCTION(outer)
        mov     $3, %edi
        call    adds_back
        ret
FUNCTION(adds_back)
        push    %rbx
        mov     %rdi, %rbx
        shl     $4, %rbx
        sub     %rbx, %rsp
        push    $0
        call    leaf
        pop     %rax
        add     %rbx, %rsp
        pop     %rbx
        ret
FUNCTION(leaf)
        test    %eax, %eax
        jz      1f
1:      ret

#elif defined(__arm__)
FUNCTION(main)
        push    {r4, lr}
1:      bl      outer
        b       1b
FUNCTION(outer)
        push    {r4, lr}
        mov     r0, #6
        bl      points_to_top
        pop     {r4, pc}
// The size becomes a pointer to the top of the buffer, which is all that is kept.
FUNCTION(points_to_top)
        push    {r4, lr}
        lsl     r0, r0, #2
        sub     sp, sp, r0
        sub     sp, sp, #4
        sub     r0, r0, #4
        add     r0, sp, r0
        mov     r4, sp
1:      mov     lr, #0
        str     lr, [r4], #4
        cmp     r4, r0
        bne     1b
        mov     sp, r0
        add     sp, sp, #8
        pop     {r4, pc}

#elif defined(__aarch64__)
FUNCTION(main)
        str     x30, [sp, #-16]!
1:      bl      outer
        b       1b
FUNCTION(outer)
        str     x30, [sp, #-16]!
        mov     x0, #3
        bl      adds_back
        ldr     x30, [sp], #16
        ret
FUNCTION(adds_back)
        stp     x19, x30, [sp, #-16]!
        lsl     x19, x0, #4
        sub     sp, sp, x19
        bl      leaf
        add     sp, sp, x19
        ldp     x19, x30, [sp], #16
        ret
FUNCTION(leaf)
        cbz     x0, 1f
1:      ret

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
        bal     adds_back
        li      $a0, 3
        lw      $ra, 4($sp)
        jr      $ra
        addiu   $sp, 8
FUNCTION(adds_back)
        addiu   $sp, -8
        sw      $ra, 4($sp)
        sll     $t0, $a0, 3
        subu    $sp, $t0
        move    $ra, $zero
        addu    $sp, $t0
        lw      $ra, 4($sp)
        jr      $ra
        addiu   $sp, 8
#endif
        .section .note.GNU-stack, "", %progbits
