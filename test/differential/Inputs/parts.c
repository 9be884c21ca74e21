#include "parts.h"

static int local(int count) { return count + 1; }

int relay(int (*callee)(int, double), int count) { return callee(local(count), 2.5) + 1; }
