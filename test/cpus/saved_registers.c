// `register read` in an outer frame gives what that frame held, though inner ones have reused the
// register and the frame between never touched it.
// TARGETS: all
// COMPILERS: gcc clang
// RUN: %cc -O2 -fomit-frame-pointer -static %s -o %t && %erase-unwind --strip %t
// RUN: names="%if x86_64 %{rbx r15%} %if i386 %{esi edi%} %if arm32 %{r4 r6%} %if thumb %{d8%} \
// RUN:   %if aarch64 %{x19 x28%} %if anymips %{s0 s7 f24%} %if riscv64 %{s1 s11%}"
// DEFINE: %{read} = -k "register read $names"
// RUN: %qemu %t -- %lldb %t -o 'process handle -p false SIGSEGV' %connect -o continue -k 'frame select 1' %{read} \
// RUN:   -k 'frame select 3' %{read} -k kill \
// RUN:   | FileCheck %s --check-prefixes=CHECK%if thumb || anymips %{,FLOAT%}

// CHECK:      (lldb) register read
// CHECK-NEXT: = 0x{{0*}}2222{{ *$}}
// CHECK-NEXT: = 0x{{0*}}2223{{ *$}}
// FLOAT-NEXT: = {{2\.5$|0x4004000000000000}}
// CHECK:      (lldb) register read
// CHECK-NEXT: = 0x{{0*}}1111{{ *$}}
// CHECK-NEXT: = 0x{{0*}}1112{{ *$}}
// FLOAT-NEXT: = {{1\.25$|0x3ff4000000000000}}

#if defined(__x86_64__)
#define FIRST "rbx"
#define SECOND "r15"
#elif defined(__i386__)
#define FIRST "esi"
#define SECOND "edi"
#elif defined(__arm__)
#define FIRST "r4"
#define SECOND "r6"
#elif defined(__aarch64__)
#define FIRST "x19"
#define SECOND "x28"
#elif defined(__riscv)
#define FIRST "s1"
#define SECOND "s11"
#else
#define FIRST "$16"
#define SECOND "$23"
#endif

#if defined(__ARM_PCS_VFP)
#define DECLARE_FLOAT(value) register double real __asm__("d8") = value
#define FLOAT_OPERAND , "+w"(real)
#elif defined(__mips64)
#define DECLARE_FLOAT(value) register double real __asm__("$f24") = value
#define FLOAT_OPERAND , "+f"(real)
#elif defined(__mips__)
// The stub shows 32 bits of each register.
#define DECLARE_FLOAT(value) register float real __asm__("$f24") = value
#define FLOAT_OPERAND , "+f"(real)
#else
#define DECLARE_FLOAT(value)
#define FLOAT_OPERAND
#endif

#define HOLDING(integer, floating, statement)                                                      \
  register long first __asm__(FIRST) = integer;                                                    \
  register long second __asm__(SECOND) = integer + 1;                                              \
  DECLARE_FLOAT(floating);                                                                         \
  __asm__ volatile("" : "+r"(first), "+r"(second)FLOAT_OPERAND : : "memory");                      \
  statement;                                                                                       \
  __asm__ volatile("" : "+r"(first), "+r"(second)FLOAT_OPERAND : : "memory")

#define KEEP __attribute__((noinline))

int *volatile nowhere;

KEEP void crash(void) { HOLDING(0x3333, 3.75, *nowhere = 1); }
KEEP void inner(void) { HOLDING(0x2222, 2.5, crash()); }
KEEP void between(void) {
  inner();
  nowhere = 0;
}
KEEP void outer(void) { HOLDING(0x1111, 1.25, between()); }

int main(void) {
  outer();
  return 0;
}
