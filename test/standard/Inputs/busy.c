#include <stdio.h>
#include <stdlib.h>

static int compare(const void *left, const void *right) {
  char text[32];
  snprintf(text, sizeof text, "%d", *(const int *)left);
  return atoi(text) - *(const int *)right;
}

int main(void) {
  static int numbers[1000];
  for (int round = 0; round < 200; ++round) {
    for (int i = 0; i < 1000; ++i)
      numbers[i] = rand();
    qsort(numbers, 1000, sizeof(int), compare);
  }
  return numbers[0] < 0;
}
