# Nothing runs after `teq $0, $0`. The next function would start there with another's address in $t9.
# The directives state the true rule at each instruction; the analysis must find it in the stripped code.
# TARGETS: mipsel
# RUN: %gcc -nostdlib -static -mno-abicalls -fno-pic -s %s -o %t
# RUN: %clew verify --json %t | python3 %S/Inputs/agree.py 19

        .set noreorder
        .macro enter name
\name:  .cfi_startproc
        addiu $sp, $sp, -8
        .cfi_adjust_cfa_offset 8
        sw $ra, 4($sp)
        .cfi_rel_offset $ra, 4
        .endm
        .macro leave
        lw $ra, 4($sp)
        jr $ra
        addiu $sp, $sp, 8
        .cfi_endproc
        .endm

        .text
        .globl __start
__start:
        jal aborts
        nop
1:      b 1b
        nop

aborts: beqz $a0, 1f
        nop
        jr $ra
        nop
1:      teq $zero, $zero

        enter counts_from_its_address
        addiu $t9, $t9, leaf - counts_from_its_address
        jalr $t9
        nop
        leave

        enter bystander
        .rept 3
        jalr $a0
        nop
        .endr
        leave

leaf:   jr $ra
        nop
