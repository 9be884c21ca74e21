// Where nothing can be proved, a frame pointer is followed if its chain checks out.
//
// RUN: %cc -O1 %s %S/Inputs/interpreter.c -o program
// RUN: chains() { \
// RUN:   %gdb program -ex "run $1" -ex bt -ex 'gcore core'; %clew bt program core | tee report; \
// RUN:   %lldb program -o "run $1" -k bt -k kill; }
// DEFINE: %{names} = 2>&1 | python3 %S/../firmware/Inputs/chains.py | sed 's/code_[0-9a-f]*/?/g; s/ __libc.*//' | tail -3

// Generated code, whose inner return address was pushed and follows no call.
// RUN: chains generated %{names} | FileCheck %s --check-prefix=GENERATED && grep -q 'enter.*frame-pointer' report
// GENERATED-COUNT-3: {{^callback \? \? enter main$}}

// The same in a file.
// RUN: chains file %{names} | FileCheck %s --check-prefix=FILE && grep -q 'enter.*frame-pointer' report
// FILE-COUNT-3: {{^callback obscure enter main$}}

// The register is left over from an outer function, so following it would skip a frame.
// RUN: chains stale %{names} | FileCheck %s --check-prefix=STALE
// STALE-COUNT-3: {{^callback frameless$}}

// V8's callees pop their arguments, so a handler's frame is found from rbp and not from rsp.
// RUN: chains popped %{names} | FileCheck %s --check-prefix=POPPED
// POPPED-COUNT-3: {{^callback handler enter main$}}

        .section .rodata
        .globl  generated, generated_end
generated:
        push    %rbp
        mov     %rsp, %rbp
        lea     1f(%rip), %rax
        push    %rax
        lea     2f(%rip), %rax
        not     %rax
        not     %rax
        jmp     *%rax
        .fill   16, 1, 0xf4
1:      jmp     *(%rbx)
        .fill   20000, 1, 0xf4
2:      pushq   $0
        mov     %rbp, (%rsp)
        lea     1(%rsp), %rbp
        dec     %rbp
        not     %rsp
        not     %rsp
        call    *%rdi
        jmp     *(%rbx)
generated_end:

        .text
        .globl  obscure, frameless, handler
        .type   obscure, @function
obscure:
        push    %rbp
        not     %rsp
        not     %rsp
        mov     %rsp, %rbp
        push    $0
        push    $0
        call    *%rdi
        ret
        .size   obscure, . - obscure

        .type   frameless, @function
frameless:
        push    $0
        not     %rsp
        not     %rsp
        call    *%rdi
        ret
        .size   frameless, . - frameless

        .type   handler, @function
handler:
        push    %rbp
        mov     %rsp, %rbp
        push    %rdi
        push    $0
        call    *%rsi
        push    $0
        call    *-8(%rbp)
        mov     (%rbp), %rbp
        jmp     *(%rbx)
        .size   handler, . - handler

        .globl  pops
pops:   ret     $8
        .section .note.GNU-stack, "", @progbits
