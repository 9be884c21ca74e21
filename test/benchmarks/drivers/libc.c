// The C library alone: alloca, large frames, callbacks and hand-written string routines.
// flags: -lm
#define _GNU_SOURCE
#include <argz.h>
#include <fnmatch.h>
#include <getopt.h>
#include <math.h>
#include <regex.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wchar.h>

static int byVersion(const void *a, const void *b) { return strverscmp(a, b); }
static int byPointee(const void *a, const void *b) { return strcasecmp(*(char **)a, *(char **)b); }
static void keep(void *key) { puts(key); }

int main(void) {
  char *words[] = {"maze", "--depth=12", "-v", "gate10", "Gate9", "well", NULL};
  struct option options[] = {{"depth", required_argument, NULL, 'd'}, {0}};
  while (getopt_long(6, words, "v", options, NULL) != -1)
    printf("%#lx\n", optarg ? strtol(optarg, NULL, 0) : 0);
  qsort(words, 6, sizeof *words, byPointee);

  regex_t pattern;
  regmatch_t groups[3];
  void *tree = NULL;
  if (regcomp(&pattern, "^([gm]a[tz]e|w.l+)([[:digit:]]*)$", REG_EXTENDED | REG_ICASE))
    return 1;
  for (int i = 0; i < 6; i++)
    if (!regexec(&pattern, words[i], 3, groups, 0) || !fnmatch("-[!-]*", words[i], 0))
      tsearch(words[i], &tree, byVersion);
  regfree(&pattern);
  tdestroy(tree, keep);

  char *text, date[80];
  size_t size;
  struct tm when = {0};
  wchar_t wide[40];
  double number;
  FILE *stream = open_memstream(&text, &size);
  fprintf(stream, "%.25e:%s", exp(strtod("2.718281828459045", NULL)), "1987-06-05 04:03");
  fclose(stream);
  if (sscanf(text, "%lg:%79[^\n]", &number, date) != 2 || !strptime(date, "%F %R", &when))
    return 1;
  time_t seconds = timegm(&when);
  strftime(date, sizeof date, "%A %e %B %G, week %V", gmtime(&seconds));
  swprintf(wide, 40, L"%a %g", cbrt(number), atan2(lgamma(number), cos(number)));
  printf("%ls %s\n", wide, (char *)memmem(date, strlen(date), "June", 4));
  free(text);
  if (argz_create_sep(date, ' ', &text, &size))
    return 1;
  return argz_replace(&text, &size, "week", "W", NULL);
}
