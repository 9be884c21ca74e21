# On i386, the stack also settles the depth of an exception handler with no way out, as OCaml has.
# TARGETS: i386
# RUN: %gcc -no-pie %s -o program

# RUN: %qemu ./program -- %lldb program -O 'platform select remote-linux --sysroot %sysroot' %connect -o continue -k bt -k kill \
# RUN:   | FileCheck %s
# RUN: %qemu ./program -- %gdb program %remote -ex continue -ex bt -ex kill | FileCheck %s
# RUN: %dump-core %target core ./program && %clew bt program core | FileCheck %s --check-prefixes=CHECK,CLI
# CHECK:      #1{{.*}}handles
# CHECK-NEXT: #2{{.*}}main
# CLI-SAME:   (inferred: open-depth)

# Where no direct call tells the depth, the stale return address at the likely one is no frame.
# RUN: sed 's/^ *call handles/lea eax, handles; call eax/' %s > pointer.s && %gcc -no-pie pointer.s -o pointer
# RUN: %qemu ./pointer -- %lldb pointer -O 'platform select remote-linux --sysroot %sysroot' %connect -o continue -k bt -k kill \
# RUN:   | FileCheck %s --check-prefix=STOPS
# RUN: %qemu ./pointer -- %gdb pointer %remote -ex continue -ex bt -ex kill | FileCheck %s --check-prefix=STOPS
# RUN: %dump-core %target core ./pointer && %clew bt pointer core | FileCheck %s --check-prefix=STOPS

# The exports have no rule for the handler.
# RUN: (llvm-nm -n program && %clew recover program --format breakpad) | FileCheck %s --check-prefix=BREAKPAD -D#BASE=0x8048000
# BREAKPAD:     [[#%x,START:]] t handles
# BREAKPAD:     STACK CFI INIT [[#%x,START-BASE]] 20 .cfa
# BREAKPAD-NOT: STACK CFI INIT [[#%x,START-BASE+0x20]]
# BREAKPAD:     STACK CFI INIT [[#%x,START-BASE+0x28]]
# RUN: %clew embed --format standard program -o standard && %qemu ./standard -- %stock-gdb standard %remote -ex continue -ex bt -ex kill \
# RUN:   | FileCheck %s --check-prefix=STOPS
# STOPS:     #1{{.*}}handles
# STOPS-NOT: #2

        .intel_syntax noprefix
        .macro function name
        .type \name, @function
        .p2align 4
\name:
        .endm

        .data
callees: .long returns, raises, crashes

        .text
        .globl main
        function main
        sub esp, 12
        call handles
        add esp, 12
        ret

# Most of it runs 12 bytes deep, but its handler 28.
        function handles
        sub esp, 12
        call [callees]
        .fill 9, 1, 0x40 # inc eax
        sub esp, 16
        call [callees + 4]
1:      add esp, 16
        jmp 3f
2:      call [callees + 8]
        ud2
3:      add esp, 12
        ret
        .size handles, . - handles

        function raises
        add dword ptr [esp], 2b - 1b
        function returns
        ret
        function crashes
        mov eax, ds:0
        ret
        .section .note.GNU-stack
