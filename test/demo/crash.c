// The program behind `./dev demo`: it follows a list into a null pointer.
// RUN: %cc -s -O2 -fomit-frame-pointer -fno-asynchronous-unwind-tables %s -o %t
// DEFINE: %{crash} = -O 'settings set target.disable-aslr false' %t -o run -k bt -k kill
// RUN: %lldb %{crash} | FileCheck %s
// RUN: %stock-lldb %{crash} | FileCheck %s --check-prefix=STOCK --implicit-check-not='frame #5'
// CHECK:      (lldb) bt
// CHECK:      frame #0: {{.*}}`sub_
// CHECK-NEXT: frame #1: {{.*}}`[[VISIT:sub_[0-9a-f]+]] +
// CHECK-NEXT: frame #2: {{.*}}`[[VISIT]] +
// CHECK-NEXT: frame #3: {{.*}}`[[VISIT]] +
// CHECK-NEXT: frame #4: {{.*}}`sub_
// CHECK-NEXT: frame #5: {{.*}}`main
// STOCK: frame #1

#include <stdio.h>
#include <stdlib.h>

struct Room {
  struct Room *next;
  const int *treasure;
};

__attribute__((noipa)) int weigh(const struct Room *room) { return *room->treasure; }

__attribute__((noipa)) int visit(const struct Room *room, int depth) {
  char label[depth * 16];
  snprintf(label, sizeof label, "room %d", depth);
  int found = room->next ? visit(room->next, depth + 1) : weigh(room);
  return printf("%s: %d\n", label, found);
}

__attribute__((noipa)) int explore(int rooms) {
  struct Room *first = NULL;
  for (int i = 0; i < rooms; i++) {
    struct Room *room = calloc(1, sizeof *room);
    room->next = first;
    first = room;
  }
  return visit(first, 1) + rooms;
}

int main(void) { return explore(3) < 0; }
