# Cases in which LLDB could stray from a correct plan, at each of which it must not.
#
# RUN: %cc %s -o %t
# RUN: %lldb %t -o 'b stop' -o run -o bt -o continue -o bt -o 'frame select 3' -o 'register read rbx' \
# RUN:   -o continue -k bt 2>&1 | FileCheck %s

        .text
        .globl  main
        .type   main, @function
main:
        push    %rbx
        mov     $0x77, %ebx
        call    loses_stack
        call    ends_in_call
        .size   main, . - main

        .type   stop, @function
stop:
        ret
        .size   stop, . - stop

# Where the rule is unknown the backtrace ends, although rbp leads to a plausible frame.
# CHECK:      (lldb) bt
# CHECK:      frame #0: {{.*}}`stop
# CHECK-NEXT: frame #1: {{.*}}`loses_stack
# CHECK-NEXT: (lldb) continue
        .type   loses_stack, @function
loses_stack:
        mov     %rsp, saved_sp(%rip)
        mov     %rbp, saved_bp(%rip)
        mov     other_stack(%rip), %rsp
        lea     decoy(%rip), %rbp
        call    stop
        mov     saved_bp(%rip), %rbp
        mov     saved_sp(%rip), %rsp
        ret
        .size   loses_stack, . - loses_stack

# A caller's registers are those of the rule before its return address. Here the rule at the return
# address is another block's, in which rbx was never saved.
# CHECK:      (lldb) bt
# CHECK:      frame #0: {{.*}}`stop
# CHECK-NEXT: frame #1: {{.*}}`never_returns
# CHECK-NEXT: frame #2: {{.*}}`ends_in_call
# CHECK-NEXT: frame #3: {{.*}}`main
# CHECK:      rbx = 0x{{0*}}77
        .type   ends_in_call, @function
ends_in_call:
        test    %ebx, %ebx
        je      1f
        push    %rbx
        mov     $0x88, %ebx
        call    never_returns
1:      ret
        .size   ends_in_call, . - ends_in_call

        .type   never_returns, @function
never_returns:
        push    %rbp
        call    stop
        mov     %rsp, %rbp
        push    %rax
        push    %rax
        jmp     never_returns.cold
        .size   never_returns, . - never_returns

# A part that is entered with a frame pointer opens just like LLDB's default plan.
# CHECK:      (lldb) bt
# CHECK:      frame #0: {{.*}}`never_returns.cold
# CHECK-NEXT: frame #1: {{.*}}`ends_in_call
        .type   never_returns.cold, @function
never_returns.cold:
        ud2
        .size   never_returns.cold, . - never_returns.cold

        .data
saved_sp:       .quad   0
saved_bp:       .quad   0
other_stack:    .quad   decoy
        .balign 16
        .skip   256
decoy:          .quad   0, main + 1, 0, 0
        .section .note.GNU-stack, "", @progbits
