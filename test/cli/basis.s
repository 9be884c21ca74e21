# Proofs and guesses differ in every front end, and all of them share one analysis.
#
# RUN: %cc -no-pie %s -o program && %erase-unwind program && %dump-core x86_64 core ./program
# RUN: at() { llvm-nm program | awk -v name=$1 '$3 == name { print $1 }'; }
# RUN: entries() { mkdir -p -m 700 $CLEW_CACHE_DIR && find $CLEW_CACHE_DIR -name '*-plans.*' | wc -l; }

# A function with bounds is analysed alone, and nothing is stored.
# RUN: %clew explain program $(at main) | FileCheck %s --check-prefix=PROVED && test $(entries) = 0
# PROVED: Basis: proved.

# RUN: %clew explain --trace program $(at joined) | FileCheck %s --check-prefix=TRACE
# RUN: %lldb program -o 'clew explain --trace joined' | FileCheck %s --check-prefix=TRACE
# RUN: %gdb program -ex 'clew explain --trace &joined' | FileCheck %s --check-prefix=TRACE
# TRACE:      Basis: inferred, since two paths disagreed
# TRACE-NEXT: What was tried:
# TRACE-NEXT:   From 0x{{.*}}, as a function:
# TRACE-NEXT:     dropped that the call at 0x{{.*}} returns, since paths meet at 0x{{.*}} (a guess)
# TRACE-NEXT:     confirmed by a way out

# RUN: %clew thunks program > /dev/null && test $(entries) = 1
# RUN: stat -c %%i $CLEW_CACHE_DIR/*-plans.* > stored
# RUN: %lldb program -o 'clew status' | FileCheck %s --check-prefix=STATUS
# RUN: %gdb program -ex 'break main' -ex 'clew status' -ex 'clew thunks' | FileCheck %s --check-prefix=STATUS
# RUN: stat -c %%i $CLEW_CACHE_DIR/*-plans.* | diff stored -
# STATUS: program {{.*}}; proved {{[0-9.]+}}%, inferred {{[1-9][0-9.]*}}%

# RUN: %clew bt program core | FileCheck %s --check-prefix=BT
# BT:      guessed {{.*}} [recovered]{{$}}
# BT-NEXT: main {{.*}} [recovered] (inferred: dead-call)
# RUN: %clew bt --json program core | %stacks basis | FileCheck %s --check-prefix=JSON
# JSON: given proved inferred proved

        .text
        .globl  main
        .type   main, @function
main:   push    %rax
        xor     %eax, %eax
        call    guessed
        pop     %rcx
        ret
        .size   main, . - main

        .type   guessed, @function
guessed:
        push    %rbx
        test    %eax, %eax
        je      joined
        push    %rax
        push    %rax
        call    *%rbx
        xor     %eax, %eax
joined: call    crash
        pop     %rbx
        ret
        .size   guessed, . - guessed

        .type   crash, @function
crash:  mov     (%rax), %eax
        ret
        .size   crash, . - crash
        .section .note.GNU-stack, "", @progbits
