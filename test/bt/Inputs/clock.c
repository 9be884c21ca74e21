// Crashes in the vDSO, which writes the result.
#include <time.h>

int main(void) { return clock_getres(CLOCK_MONOTONIC, (struct timespec *)8) + 1; }
