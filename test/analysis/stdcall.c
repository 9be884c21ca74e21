// On i386 Linux, functions of another module that pop their arguments.
//
// TARGETS: i386
// RUN: for level in -O1 -O2 -Os; do %gcc $level -fomit-frame-pointer -fPIC -shared -s %s -o %t && \
// RUN:   %clew verify %t | FileCheck %s && %clew verify --strict %t || exit; done

// CHECK: 100.000%  agree

__attribute__((fastcall)) int popsThree(int, int, int, int, int);
__attribute__((stdcall)) int popsFour(int, int, int, int);
int popsNone(int);

int once(int a) { return popsThree(a, 1, 2, 3, 4) + popsNone(a) + 1; }

int inLoop(int a) {
  for (int i = 0; i < a; ++i) {
    a += popsFour(a, i, 2, 3);
    popsNone(a);
  }
  return a;
}

int twice(int a) {
  a = popsFour(a, 1, 2, 3);
  a = popsFour(a, a, 2, 3);
  popsNone(a);
  return a;
}
