# At the first instruction of a part that was split off, LLDB must not assume that it was called.
#
# TARGETS: mipsel
# RUN: %cc -static %s -o %t
# RUN: %qemu %t -- %lldb %t -o 'b part.cold' %connect -o continue -o bt -o stepi -o bt 2>&1 | FileCheck %s
#
# CHECK:      (lldb) bt
# CHECK:      frame #0: {{.*}}`part.cold
# CHECK-NEXT: frame #1: {{.*}}`main
# CHECK:      (lldb) bt
# CHECK:      frame #0: {{.*}}`part.cold
# CHECK-NEXT: frame #1: {{.*}}`main

        .text
        .set    noreorder
        .globl  main
        .type   main, @function
main:
        addiu   $sp, $sp, -32
        sw      $ra, 28($sp)
        bal     part
        nop
        lw      $ra, 28($sp)
        jr      $ra
        addiu   $sp, $sp, 32
        .size   main, . - main

        .type   part, @function
part:
        addiu   $sp, $sp, -16
        sw      $ra, 12($sp)
        b       part.cold
        move    $ra, $zero
        .size   part, . - part

        .type   part.cold, @function
part.cold:
        move    $v0, $zero
        lw      $ra, 12($sp)
        jr      $ra
        addiu   $sp, $sp, 16
        .size   part.cold, . - part.cold
