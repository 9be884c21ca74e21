@ The directives state the true rule at each instruction; the analysis must find it in the stripped code.
@ TARGETS: thumb
@ RUN: %gcc -nostdlib -static -s %s -o %t
@ RUN: %clew verify --json %t | python3 %S/Inputs/agree.py 81

        .syntax unified
        .macro function name, mode
        .\mode
        .p2align 2
        .type \name, %function
\name:  .cfi_startproc
        .endm
        .macro save_r4_and_lr
        push {r4, lr}
        .cfi_def_cfa_offset 8
        .cfi_offset r4, -8
        .cfi_offset lr, -4
        .endm

        .text
        .globl _start
        function _start, thumb
        .cfi_undefined lr
        bl conditional_returns
        bl table_of_bytes
        bl table_of_branches
        bl helper_switch
        bl far_jump
        bl runs_into_pool
        bl newer_instructions
        bl large_frame
        bl computed_goto
        udf #0
        .cfi_endproc

        function leaf, arm
        cmp r0, #0
        bxeq lr
        bx lr
        .cfi_endproc

        function conditional_returns, thumb
        save_r4_and_lr
        mov r4, r0
        cmp r0, #1
        itt eq
        moveq r0, #2
        popeq {r4, pc}
        vpush {d8}
        .cfi_adjust_cfa_offset 8
        .cfi_offset d8, -16
        vmov s17, r0
        bl leaf
        vpop {d8}
        .cfi_adjust_cfa_offset -8
        .cfi_restore d8
        pop {r4, pc}
        .cfi_endproc

        function table_of_bytes, thumb
        save_r4_and_lr
        cmp r0, #2
        bhi 3f
        tbb [pc, r0]
0:      .byte (1f - 0b) / 2, (2f - 0b) / 2, (3f - 0b) / 2
        .p2align 1
1:      bl leaf
2:      movs r4, #1
3:      pop {r4, pc}
        .cfi_endproc

        function table_of_branches, arm
        str lr, [sp, #-8]!
        .cfi_def_cfa_offset 8
        .cfi_offset lr, -8
        cmp r0, #1
        addls pc, pc, r0, lsl #2
        b 2f
        b 1f
        b 2f
1:      mov lr, pc
        bx r1
2:      ldr pc, [sp], #8
        .cfi_endproc

@ Only the table leads to the arms, and they have no way out that could show their frame.
        function computed_goto, thumb
        save_r4_and_lr
        ldr r3, 3f
        ldr r3, [r3, r0, lsl #2]
        sub sp, #8
        .cfi_adjust_cfa_offset 8
        orr r3, r3, #1
        bx r3
1:      udf #1
2:      udf #2
        .p2align 2
3:      .word labels
        .cfi_endproc
        .section .rodata
labels: .word 1b, 2b, 0
        .text

@ Thumb-1 has no table branch. A helper reads the table that follows its call.
        function helper_switch, thumb
        save_r4_and_lr
        cmp r0, #1
        bhi 2f
        bl case_helper
0:      .byte (1f - 0b) / 2, (2f - 0b) / 2
1:      movs r4, #1
2:      pop {r4, pc}
        .cfi_endproc

        .type case_helper, %function
case_helper:
        push {r1}
        mov r1, lr
        lsrs r1, r1, #1
        lsls r1, r1, #1
        ldrb r1, [r1, r0]
        lsls r1, r1, #1
        add lr, lr, r1
        pop {r1}
        bx lr

@ Thumb-1 also uses `bl` for a branch that is too long for `b`.
        function far_jump, thumb
        save_r4_and_lr
        cbz r0, 1f
        bl 2f
1:      movs r4, #1
2:      cbz r1, 3f
        bl leaf
3:      pop {r4, pc}
        .cfi_endproc

@ The literals, which follow a call that does not return, would decode as pushes.
        function runs_into_pool, thumb
        save_r4_and_lr
        ldr r0, 1f
        vldr d0, 2f
        blx r1
        .p2align 2
1:      .word 0xb5f0b5f0
2:      .word 0xb5f0b5f0, 0xb5f0b5f0
        .cfi_endproc

        .arch armv8-a
        .arch_extension crc
        .fpu crypto-neon-fp-armv8
        function newer_instructions, thumb
        save_r4_and_lr
        sha256h.32 q0, q1, q12
        aese.8 q0, q1
        crc32w r4, r0, r1
        lda r4, [r0]
        stlex r4, r1, [r0]
        vselgt.f32 s0, s1, s2
        pop {r4, pc}
        .cfi_endproc

        function large_frame, thumb
        save_r4_and_lr
        ldr r4, 1f
        add sp, r4
        .cfi_adjust_cfa_offset 0x12340
        bl leaf
        movw r3, #0x2340
        movt r3, #1
        add sp, r3
        .cfi_def_cfa_offset 8
        pop {r4, pc}
        .p2align 2
1:      .word -0x12340
        .cfi_endproc

@ Nothing refers to this one, which has no way out. Its pool would pass for the start of the next.
        function never_returns, thumb
        push {r4, lr}
        .cfi_def_cfa_offset 8
        .cfi_offset r4, -8
        .cfi_offset lr, -4
        ldr r0, 1f
        nop
        blx r1
1:      cbz r0, 2f
        sub sp, #216
        .cfi_endproc

        function follows_pool, thumb
        save_r4_and_lr
        bl leaf
        udf #0
        .cfi_endproc

        function only_returns, thumb
2:      bx lr
        .cfi_endproc

@ Nothing refers to these two, so their modes must be found by trial.
        function lone_arm, arm
        save_r4_and_lr
        add r4, r0, r1
        bl leaf
        pop {r4, pc}
        .cfi_endproc

        function lone_thumb, thumb
        strd r4, lr, [sp, #-8]!
        .cfi_def_cfa_offset 8
        .cfi_offset r4, -8
        .cfi_offset lr, -4
        adds r4, r0, r1
        bl leaf
        ldrd r4, lr, [sp], #8
        .cfi_def_cfa_offset 0
        .cfi_restore r4
        .cfi_restore lr
        b.w large_frame
        .cfi_endproc
