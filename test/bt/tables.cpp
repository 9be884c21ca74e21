// The compiler's own tables are used where they hold: DWARF's expressions for a realigned frame,
// and ARM's index at calls. Names are demangled, and inlined calls are listed.
//
// TARGETS: i386 thumb arm
// RUN: %cxx -O2 -g -static %s -o program && %dump-core %target dump ./program
// RUN: %clew bt program dump | FileCheck %s --check-prefix LINES
// LINES:      #0 {{.*}} space::crash(int) + {{[0-9]+}} at {{.*}}tables.cpp:[[#@LINE+22]]
// LINES-NEXT: #1 {{.*}} space::guarded(double) + {{[0-9]+}} at {{.*}}tables.cpp:[[#@LINE+31]]
// LINES-NEXT: in inlined space::forward(int) at {{.*}}tables.cpp:[[#@LINE+22]]
//
// Names that dwz has moved to another file are as good as missing.
// RUN: echo > blank && "%triple"-objcopy --update-section .debug_str=blank program
// RUN: %clew bt program dump | grep 'in inlined code at .*tables.cpp:'
//
// RUN: "%triple"-objcopy --strip-debug program
// RUN: %clew bt program dump --json | %stacks function,found_by | FileCheck %s --check-prefix %family
// x86: :registers space::guarded(double):eh-frame space::aligned(int):eh-frame main:eh-frame
// arm32: :registers space::guarded(double):recovered space::aligned(int):arm-exidx main:arm-exidx
// x86-SAME: (outermost)
// arm32-SAME: (outermost)

#define KEEP __attribute__((noipa))

namespace space {

int *volatile nowhere;
int (*volatile target)(int);

KEEP int crash(int n) { return *nowhere + n; }

inline int forward(int n) { return target(n) + 1; }

struct Guard {
  ~Guard() { nowhere = nullptr; }
};

KEEP double guarded(double x) {
  const Guard guard;
  return forward(1) * x;
}

KEEP int aligned(int n) {
  alignas(64) volatile char block[2000];
  volatile char sized[n];
  block[n] = sized[0] = 1;
  return static_cast<int>(guarded(n)) + block[1] + sized[0];
}

} // namespace space

int main(int argc, char **) {
  space::target = space::crash;
  return space::aligned(argc) + 1;
}
