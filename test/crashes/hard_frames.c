// The stack overflows inside a probe loop, called from assembly that keeps its entry stack pointer
// only in its own frame. Then a leaf crashes under a frame that is realigned and of variable size.
// RUN: %cc -O2 -fstack-clash-protection %s -o hard && %erase-unwind --strip-debug hard
// RUN: ulimit -s 8192 && %lldb hard -o run -k bt -k kill | FileCheck %s

// CHECK:      (lldb) bt
// CHECK:      frame #0: {{.*}}`huge
// CHECK-NEXT: frame #1: {{.*}}`aligner
// CHECK-NEXT: frame #2: {{.*}}`main

// RUN: %lldb hard -o 'run realigned' -k bt -k kill | FileCheck %s --check-prefix=REALIGNED
// REALIGNED:      (lldb) bt
// REALIGNED:      frame #1: {{.*}}`realigned
// REALIGNED-NEXT: frame #2: {{.*}}`main

int huge(int n) {
  volatile char buffer[64 << 20];
  buffer[n] = 1;
  return buffer[2];
}

int aligner(int);
__asm__(".text; .type aligner, @function; aligner:"
        "mov %rsp, %rax; sub $100, %rsp; and $-64, %rsp; mov %rax, 24(%rsp); xor %eax, %eax;"
        "call huge; mov 24(%rsp), %rsp; ret; .size aligner, . - aligner");

int *volatile nowhere;

__attribute__((noipa)) void touch(char *a, char *b) { *nowhere = *a + *b; }

__attribute__((noipa)) int realigned(int n) {
  _Alignas(128) char block[256] = {1};
  char row[n * 90];
  row[0] = 1;
  touch(block, row);
  return block[3];
}

int main(int argc, char **argv) { return (argc == 1 ? aligner(argc) : realigned(argc)) + 1; }
