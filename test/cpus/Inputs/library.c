#include "report.h"

KEEP static int inner(int (*callback)(int), int size) {
  volatile char bytes[size];
  REPORT();
  bytes[0] = 1;
  return callback(bytes[0]) + bytes[0];
}

KEEP int outer(int (*callback)(int), int size) {
  REPORT();
  return inner(callback, size) * 3 + inner(callback, size + 1);
}
