// A return address is overwritten with one that follows a call of some other function. Each
// debugger may show that address, and nothing after it.
//
// RUN: %cc -O2 -fno-stack-protector -fno-omit-frame-pointer %s -o %t
// RUN: %gdb %t -ex run -ex bt -ex 'gcore dump' | FileCheck %s
// RUN: %lldb %t -o 'settings set target.disable-aslr false' -o run -k bt -k quit | FileCheck %s
// CHECK:     #1{{.*}}bystander
// CHECK-NOT: #2
//
// RUN: %clew bt %t dump | FileCheck %s --check-prefix=OWN
// OWN:      #0 {{.*}} victim
// OWN-NEXT: End: the call before the return address {{.*}} cannot have led to this frame

#define KEEP __attribute__((noipa))

void *stolen;
int *volatile nowhere;

KEEP void steal(void) { stolen = __builtin_return_address(0); }

KEEP int bystander(void) {
  steal();
  return 1;
}

KEEP int victim(void) {
  ((void *volatile *)__builtin_frame_address(0))[1] = stolen;
  return *nowhere;
}

int main(void) { return bystander() + victim(); }
