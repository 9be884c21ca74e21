// Clew watches every indirect call and jump of a line. Where none enters a thunk, the steps are
// LLDB's own: the same stops for the same reasons, also when a step ends with the transfer itself.

// RUN: %cc -g %s -o %t
// DEFINE: %{steps} = %t -o 'b main' -o run -o s -o s -o s -o s -o s -o s -o s -o s -o s -o s
// DEFINE: %{stops} = grep -oE 'stop reason = .*|`.* at no_thunk.c:[0-9]+'
// RUN: %stock-lldb %{steps} | %{stops} > stock
// RUN: %lldb %{steps} | %{stops} | tee clew | FileCheck %s
// RUN: diff stock clew

volatile int choice = 3;
__attribute__((optimize("O2"))) int withoutPrologue(void) { return choice; }
int (*volatile pointer)(void) = withoutPrologue;

int main(void) {
  choice = choice + 0 * pointer();
  // CHECK: `withoutPrologue
  void *volatile label = &&there;
  choice += 1, ({ goto *label; });
  choice = 0;
there:
  // CHECK: `main at no_thunk.c:[[@LINE+1]]
  choice = 1;
  choice = 2;
  choice = 3;
  choice = 4;
  choice = 5;
  return 0;
}
