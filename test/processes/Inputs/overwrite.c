// Copies ./small over ./program just as the analysis ends, when Clew puts an entry into its cache.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

int rename(const char *from, const char *to) {
  if (strstr(to, ".companion"))
    system("cp small program");
  return ((int (*)(const char *, const char *))dlsym(RTLD_NEXT, "rename"))(from, to);
}
