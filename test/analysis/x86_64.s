# The directives state the true rule at each instruction; the analysis must find it in the stripped code.
# RUN: %gcc -nostdlib -static -s %s -o %t
# RUN: %clew verify --json %t | python3 %S/Inputs/agree.py 119

        .intel_syntax noprefix
        .macro save reg
        push \reg
        .cfi_adjust_cfa_offset 8
        .cfi_rel_offset \reg, 0
        .endm
        .macro restore reg
        pop \reg
        .cfi_adjust_cfa_offset -8
        .cfi_restore \reg
        .endm
        .macro grow bytes
        sub rsp, \bytes
        .cfi_adjust_cfa_offset \bytes
        .endm
        .macro function name
        .p2align 4
\name:  .cfi_startproc
        .endm

        .text
        .globl _start
        function _start
        .cfi_undefined rip
        call shrink_wrapped
        call switch
        call realigned
        call probed
        call doubtful
        call has_landing_pad
        call keeps_stack_in_scratch
        call moves_stack_in_loop
        call first_table
        call second_table
        call spawns
        call retpoline
        hlt
        .cfi_endproc

        function leaf
        test edi, edi
        je 1f
        inc edx
1:      ret
        .cfi_endproc

        function die
        grow 8
        call leaf
        ud2
        .cfi_endproc

# Two epilogues, a tail call, a fence on the return address, and a cold part that comes back.
        function shrink_wrapped
        lock or qword ptr [rsp], 0
        test edi, edi
        je 2f
        save rbx
        mov ebx, edi
        js cold_part
warm:   call leaf
        test eax, eax
        je 1f
        .cfi_remember_state
        restore rbx
        jmp leaf
1:      .cfi_restore_state
        restore rbx
2:      ret
        .cfi_endproc

        .section .text.unlikely, "ax"
cold_part:
        .cfi_startproc
        .cfi_def_cfa_offset 16
        .cfi_offset rbx, -16
        call leaf
        jmp warm
        .cfi_endproc
        .text

# The table is followed by one that belongs to another function.
        function switch
        grow 24
        cmp edi, 1
        ja 3f
        lea rdx, [rip + table]
        movsxd rax, dword ptr [rdx + rdi * 4]
        add rax, rdx
        jmp rax
1:      call die
2:      call leaf
3:      grow -24
        ret
        .cfi_endproc
        .section .rodata
table:  .long 1b - table, 2b - table, leaf - table
        .text

        function realigned
        save rbp
        mov rbp, rsp
        .cfi_def_cfa_register rbp
        and rsp, -64
        sub rsp, rdi
        call leaf
        leave
        .cfi_def_cfa rsp, 8
        .cfi_restore rbp
        ret
        .cfi_endproc

        function probed
        lea r11, [rsp - 0x10000]
        .cfi_def_cfa r11, 0x10008
1:      sub rsp, 0x1000
        or qword ptr [rsp], 0
        cmp rsp, r11
        jne 1b
        .cfi_def_cfa_register rsp
        grow 8
        call leaf
        grow -0x10008
        ret
        .cfi_endproc

# Nothing says that these indirect calls do not return, but what follows each has another frame.
        function doubtful
        test edi, edi
        je 1f
        .cfi_remember_state
        grow 8
        call rsi
1:      .cfi_restore_state
        test edx, edx
        jne 2f
        ret
2:      grow 8
        call rdx
        .cfi_endproc

        function only_pointed_to
        save rbx
        call leaf
        restore rbx
        ret
        .cfi_endproc

# No edge leads to either pad. The first rejoins the function; the second never leaves.
        function has_landing_pad
        save rbx
        grow 32
        mov ebx, edi
        call rsi
1:      .cfi_remember_state
        grow -32
        restore rbx
        ret
        .cfi_restore_state
        call rsi
        jmp 1b
        mov rbx, rax
        call rsi
        call die
        .cfi_endproc

        function keeps_stack_in_scratch
        mov rax, rsp
        .cfi_def_cfa_register rax
        and rsp, -64
        call leaf
        sub rsp, 64
        mov [rsp + 8], rax
        .cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8  # cfa = [rsp+8] + 8
        xor eax, eax
        call rsi
        mov rsp, [rsp + 8]
        .cfi_def_cfa rsp, 8
        ret
        .cfi_endproc

        # As OpenSSL's AVX2 SHA-2 does: a copy of the old stack pointer goes along in the red zone.
        .macro cfa_in_slot offset
        .cfi_escape 0x0f, 5, 0x77, \offset & 0x7f, 0x06, 0x23, 8
        .endm
        function moves_stack_in_loop
        mov rax, rsp
        .cfi_def_cfa_register rax
        and rsp, -256
        mov [rsp + 8], rax
        cfa_in_slot 8
        xor eax, eax
1:      mov rdi, [rsp + 8]
        mov [rsp - 8], rdi
        cfa_in_slot -8
        xor edi, edi
2:      lea rsp, [rsp - 32]
        cfa_in_slot 24
        push [rsp + 24]
        cfa_in_slot 0
        lea rsp, [rsp + 8]
        cfa_in_slot -8
        dec ecx
        jne 2b
        mov rsi, [rsp - 8]
        lea rsp, [rsp + 96]
        .cfi_def_cfa rsi, 8
        dec edx
        jne 1b
        mov rsp, rsi
        ret
        .cfi_endproc

        # With no range check, only the start of the second table shows where the first ends. Counted
        # from the first, the second's entry would lead to an epilogue that has already popped.
        function first_table
        save rbx
        lea rdx, [rip + .Lfirst]
        movsxd rax, dword ptr [rdx + 4 * rdi]
        add rax, rdx
        jmp rax
1:      restore rbx
.Lpopped:
        nop
        nop
        ret
        .cfi_endproc

second_table:
        .cfi_startproc
        nop
.Lagain: lea rdx, [rip + .Lsecond]
        movsxd rax, dword ptr [rdx + 4 * rdi]
        add rax, rdx
        jmp rax
        .cfi_endproc
        .section .rodata
.Lfirst: .long 1b - .Lfirst
.Lsecond: .long .Lagain - .Lsecond
        .text

        function spawns
        mov eax, 56
        syscall
        test rax, rax
        je 1f
        ret
1:      .cfi_undefined rip
        pop rax
        call rax
        mov eax, 60
        syscall
        .cfi_endproc

        function retpoline
        call 2f
        .cfi_endproc
1:      pause
        jmp 1b
2:      .cfi_startproc
        .cfi_adjust_cfa_offset 8
        mov [rsp], rax
        ret
        .cfi_endproc

# Entered from a lazy binding stub, which has pushed two words.
        function resolver
        .cfi_adjust_cfa_offset 16
        grow 24
        mov [rsp], rdi
        call leaf
        mov r11, rax
        mov rdi, [rsp]
        grow -40
        jmp r11
        .cfi_endproc

# Capstone 4 cannot decode the first two.
        function newer
        save rbx
        vpternlogd zmm0, zmm1, zmm2, 0x96
        kmovq rbx, k1
        enter 16, 0
        .cfi_adjust_cfa_offset 24
        .cfi_offset rbp, -24
        leave
        .cfi_adjust_cfa_offset -24
        .cfi_restore rbp
        restore rbx
        ret
        .cfi_endproc

# Nothing refers to it, and data is more likely to decode as port I/O than code is. Its frame vouches for it.
        .text
        function drives_hardware
        save rbx
        out dx, al
        in al, dx
        restore rbx
        ret
        .cfi_endproc
