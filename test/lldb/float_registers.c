// Callee-saved floating-point registers can be read in callers, whether the callee saved them or
// left them alone.
//
// TARGETS: thumb mips64el
// RUN: kept=%if thumb %{d8%} %else %{f24%}
// DEFINE: %{read} = -o up -o "register read --format float64[] $kept"
// RUN: %cc -O2 -static %s -o %t && %erase-unwind --strip-debug %t
// RUN: %qemu %t -- %lldb %t -o 'b stop' %connect -o continue -o stepi %{read} %{read} 2>&1 | FileCheck %s
//
// CHECK: frame #1: {{.*}}`inner
// CHECK: = {2.5}
// CHECK: frame #2: {{.*}}`main
// CHECK: = {7.25}

#ifdef __arm__
#define KEPT "d8"
#define FLOAT "w"
#else
#define KEPT "$f24"
#define FLOAT "f"
#endif

#define CALL_KEEPING(function, value)                                                              \
  register double kept __asm__(KEPT) = (value);                                                    \
  __asm__ volatile("" : "+" FLOAT(kept));                                                          \
  function();                                                                                      \
  __asm__ volatile("" : : FLOAT(kept))

static volatile int sink;

__attribute__((noinline)) static void stop(void) { sink = 1; }

__attribute__((noinline)) static void inner(void) { CALL_KEEPING(stop, 2.5); }

int main(void) { CALL_KEEPING(inner, 7.25); }
