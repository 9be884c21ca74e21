# Tables that the code proves wrong are overruled everywhere, and right ones are left alone.
#
# OLDER-LLDB: x86_64
# RUN: %cc %s -o %t && not %clew verify --strict %t 2>&1 | FileCheck %s --check-prefix=STRICT
# STRICT:     in forgets_push: the CFI is wrong
# STRICT:     in empty_entry: the CFI is wrong
# STRICT-NOT: in main
# STRICT:     error: {{.*}} the CFI of 2 functions is wrong
# RUN: %cc -O2 %S/../bt/Inputs/threads.c %S/../bt/Inputs/relay.c -o right && %clew verify --strict right
#
# RUN: %clew explain %t $(llvm-nm %t | awk '/ fault$/ { print $1 }') | FileCheck %s --check-prefix=EXPLAIN
# EXPLAIN-DAG: cfa=rsp+24
# EXPLAIN-DAG: cfa=rsp+8
# EXPLAIN-DAG: push
#
# RUN: %gdb %t -ex run -ex bt -ex 'gcore dump' -ex 'clew status' | FileCheck %s --check-prefixes=STACK,STATUS
# RUN: %lldb %t -o 'settings set target.disable-aslr false' -o run -k bt -k 'clew status' -k quit \
# RUN:   | FileCheck %s --check-prefixes=STACK,STATUS
# RUN: %clew bt %t dump | FileCheck %s --check-prefix=STACK
# STACK:      #1{{.*}}empty_entry
# STACK-NEXT: #2{{.*}}main
# STATUS:     wrong CFI corrected in 2
#
# RUN: %clew recover %t --format breakpad | grep -q '.cfa: $rsp 24 +'

        .text
        .type forgets_push, @function
forgets_push:
        .cfi_startproc
        push %rbx
        push %rbp
fault:  mov 0, %eax
        pop %rbp
        pop %rbx
        ret
        .cfi_endproc
        .size forgets_push, . - forgets_push

        .type empty_entry, @function
empty_entry:
        .cfi_startproc
        sub $40, %rsp
        call forgets_push
        add $40, %rsp
        ret
        .cfi_endproc
        .size empty_entry, . - empty_entry

        .globl main
        .type main, @function
main:
        .cfi_startproc
        push %rax
        .cfi_adjust_cfa_offset 8
        call empty_entry
        pop %rcx
        .cfi_adjust_cfa_offset -8
        ret
        .cfi_endproc
        .size main, . - main
        .section .note.GNU-stack, "", @progbits
