// Links MinGW's start-up code and its printf, and has a frame that needs a stack probe.
#define __USE_MINGW_ANSI_STDIO 1
#include <stdio.h>

int main(int count, char **words) {
  char line[20000];
  snprintf(line, sizeof line, "%d %s", count, words[0]);
  return puts(line);
}
