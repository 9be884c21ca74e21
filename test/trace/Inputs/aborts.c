#include <clew/trace.h>
#include <stdlib.h>

__attribute__((noipa)) int fail(void) { abort(); }

int main(void) {
  clew_install_crash_handler(2);
  return fail() + 1;
}
