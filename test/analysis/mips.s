# The directives state the true rule at each instruction; the analysis must find it in the stripped code.
# TARGETS: mipsel mips
# RUN: %gcc -nostdlib -static -mno-abicalls -fno-pic -s %s -o %t
# RUN: %clew verify --json %t | python3 %S/Inputs/agree.py 55

        .set noreorder
        .macro function name
\name:  .cfi_startproc
        .endm
        .macro grow bytes
        addiu $sp, $sp, -(\bytes)
        .cfi_adjust_cfa_offset \bytes
        .endm
        .macro save reg, offset
        sw \reg, \offset($sp)
        .cfi_rel_offset \reg, \offset
        .endm

        .text
        .globl __start
        function __start
        .cfi_undefined $ra
        jal slots
        nop
        jal switch
        nop
        jal large_frame
        nop
1:      b 1b
        nop
        .cfi_endproc

        function leaf
        beqz $a0, 1f
        nop
1:      jr $ra
        nop
        .cfi_endproc

# Slots that run on both paths, on one path only, and after the return.
        function slots
        beqz $a0, 1f
        grow 32
        save $ra, 28
        jal leaf
        save $s0, 24
        .cfi_remember_state
        lw $ra, 28($sp)
        beql $v0, $zero, 2f
        grow -32
        .cfi_restore_state
        li $s0, 1
        lw $s0, 24($sp)
1:      .cfi_restore $s0
        .cfi_restore $ra
        grow -32
2:      jr $ra
        nop
        .cfi_endproc

        function switch
        grow 32
        save $ra, 28
        sltiu $v0, $a0, 2
        beqz $v0, 2f
        sll $a0, $a0, 2
        lui $v0, %hi(table)
        addu $v0, $v0, $a0
        lw $v0, %lo(table)($v0)
        jr $v0
        nop
1:      jal leaf
        nop
2:      lw $ra, 28($sp)
        jr $ra
        grow -32
        .cfi_endproc
        .section .rodata
table:  .word 1b, 2b, leaf
        .text

        function large_frame
        grow 32
        save $ra, 28
        lui $v1, 1
        ori $v1, $v1, 0x2340
        subu $sp, $sp, $v1
        .cfi_adjust_cfa_offset 0x12340
        bal 1f
        nop
1:      jal leaf
        nop
        lui $v1, 1
        ori $v1, $v1, 0x2340
        addu $sp, $sp, $v1
        .cfi_adjust_cfa_offset -0x12340
        lw $ra, 28($sp)
        j leaf
        grow -32
        .cfi_endproc
