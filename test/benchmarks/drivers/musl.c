// musl in place of glibc: its system call stubs, cancellation points and string routines.
// targets: x86_64
// compiler: musl-gcc
// flags: -lm
#include <fcntl.h>
#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int compare(const void *left, const void *right) { return memcmp(left, right, 16); }

int main(void) {
  static char words[64][16];
  regex_t pattern;
  int matches = regcomp(&pattern, "^[0-9]+\\.[1-5]", REG_EXTENDED);
  for (int i = 0; i < 64; ++i) {
    (void)snprintf(words[i], sizeof *words, "%Lg", expl(i % 9) + sqrt(i));
    matches += regexec(&pattern, words[i], 0, NULL, 0) == 0;
    const int file = open("/dev/null", O_RDWR);
    matches +=
        (int)write(file, words[i], strlen(words[i])) + nanosleep(&(struct timespec){0}, NULL);
    close(file);
  }
  qsort(words, 64, sizeof *words, compare);
  return matches == 0;
}
