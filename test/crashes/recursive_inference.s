# A function that calls itself through a pointer has a true return address inside itself, also where its depth is an inference.
# TARGETS: i386
# RUN: %gcc -no-pie %s -o program
# RUN: %dump-core %target core ./program && %clew bt program core | FileCheck %s
# CHECK:      #1{{.*}}recurses
# CHECK-NEXT: #2{{.*}}recurses{{.*}}(inferred: pop-by-alignment)
# CHECK-NEXT: #3{{.*}}main

        .intel_syntax noprefix
        .data
popper: .long pops
next:   .long recurses

        .text
        .globl main
        .irp name, main, recurses, pops, crashes
        .type \name, @function
        .endr
main:   sub esp, 12
        call recurses
        add esp, 12
        ret

recurses:
        sub esp, 8
        push eax
        call [popper]
        mov eax, [next]
        mov dword ptr [next], offset crashes
        push eax
        call eax
        add esp, 12
        ret

pops:   ret 4
crashes:
        mov eax, ds:0
        ret
        .section .note.GNU-stack
