// On MIPS, a function with no DWARF keeps its parameters, and a stop in it shows its instructions.
//
// TARGETS: mipsel
// RUN: %cxx -O2 -static %s -o %t
// RUN: %qemu %t -- %lldb %t -o 'b space::leaf' %connect -o continue -o bt | FileCheck %s
// CHECK: -> 0x{{[0-9a-f]+}} <+0>:
// CHECK: frame #0: {{.*}}`space::leaf(int, char*){{$}}
// CHECK: frame #1: {{.*}}`space::middle(int, double) +

namespace space {
__attribute__((noipa)) int leaf(int count, char *) { return count; }
__attribute__((noipa)) int middle(int count, double) { return leaf(count, nullptr) * 3; }
} // namespace space

int main(int argc, char **) { return space::middle(argc, 1) + 1; }
