// With -DIFUNC, resolvers pick the functions. With -DFAR, they are in a section of their own.
#ifdef IFUNC
#define DEFINE(type, name, parameters)                                                             \
  static type name##_chosen parameters;                                                            \
  static void *name##_resolver(void) { return name##_chosen; }                                     \
  type name parameters __attribute__((ifunc(#name "_resolver")));                                  \
  static type name##_chosen parameters
#elif defined(FAR)
#define DEFINE(type, name, parameters) __attribute__((section(".far"))) type name parameters
#else
#define DEFINE(type, name, parameters) type name parameters
#endif

static volatile int calls;

// First, since LLDB finds no prologue in a function that comes before one with none.
DEFINE(void, bare, (void)) {
  ++calls; // in bare
}

DEFINE(int, callee, (int number)) {
  return number * 2; // in callee
}

DEFINE(int, pointed, (int number)) {
  return number * 2; // in pointed
}
