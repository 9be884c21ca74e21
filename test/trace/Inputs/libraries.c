// Takes a backtrace through each library that is named in turn, and says how far it got. `-` is
// the one that the program was linked with, and `!` before a name crashes there instead.
#define _GNU_SOURCE
#include "chain.h"
#include <clew/trace.h>
#include <dlfcn.h>

typedef void Callback(uintptr_t returnAddress);
__attribute__((weak)) int enter(Callback *callback);

static int (*volatile entrance)(Callback *);
static const char *verdict;
static void *inLibrary;
static int *volatile nowhere;
static int crashes;

static OPAQUE void look(uintptr_t returnAddress) {
  if (crashes)
    *nowhere = 1;
  void *frames[Capacity];
  const int count = clew_backtrace(frames, Capacity);
  inLibrary = frames[1];
  if (count == 1)
    verdict = "only the caller";
  else if ((uintptr_t)frames[1] != plain(__builtin_return_address(0)))
    verdict = "wrong";
  else if (count == 2)
    verdict = "ends in the library";
  else if ((uintptr_t)frames[2] == plain(returnAddress) && isExact(frames + 3, count - 3))
    verdict = "exact";
  else
    verdict = "wrong";
}

static OPAQUE void callLibrary(void) { sink = entrance(look); }

int main(int argc, char **argv) {
  // A library that is there before the set-up may still be unloaded.
  void *early = argc > 1 && argv[1][0] == '.' ? dlopen(argv[1], RTLD_NOW) : NULL;
  EXPECT(clew_install_crash_handler(2) == 0);
  action = callLibrary;
  for (int i = 1; i < argc; ++i) {
    crashes = argv[i][0] == '!';
    const char *name = argv[i] + crashes;
    void *library = i == 1 && early ? early : name[0] == '-' ? NULL : dlopen(name, RTLD_LAZY);
    entrance = library ? (int (*)(Callback *))dlsym(library, "enter") : enter;
    EXPECT(entrance && (library || name[0] == '-'));
    const void *before = inLibrary;
    chain(1);
    const char *cold = verdict;
    chain(1);
    EXPECT(verdict == cold);
    printf("%s: %s%s\n", name, verdict, inLibrary == before ? ", at the same address" : "");
    if (library)
      dlclose(library);
  }
}
