// The stack overflows inside a probe loop, called from assembly that keeps its entry stack pointer
// only in its own frame.
// RUN: %cc -O2 -fstack-clash-protection %s -o hard && %erase-unwind --strip-debug hard
// RUN: ulimit -s 8192 && %lldb hard -o run -k bt -k kill | FileCheck %s

// CHECK:      (lldb) bt
// CHECK:      frame #0: {{.*}}`huge
// CHECK-NEXT: frame #1: {{.*}}`aligner
// CHECK-NEXT: frame #2: {{.*}}`main

int huge(int n) {
  volatile char buffer[64 << 20];
  buffer[n] = 1;
  return buffer[2];
}

int aligner(int);
__asm__(".text; .type aligner, @function; aligner:"
        "mov %rsp, %rax; sub $100, %rsp; and $-64, %rsp; mov %rax, 24(%rsp); xor %eax, %eax;"
        "call huge; mov 24(%rsp), %rsp; ret; .size aligner, . - aligner");

int main(int argc, char **argv) { return aligner(argc) + 1; }
