// Thirty-two different functions, each with a frame, that call one another and then `innermost`.
static volatile long sink;
typedef long Innermost(void *);

#define LEVEL(name, next, size)                                                                    \
  __attribute__((noipa)) static long name(Innermost *innermost, void *argument) {                  \
    volatile long locals[size];                                                                    \
    const long kept = locals[0] = sink;                                                            \
    return next + kept + locals[0];                                                                \
  }
#define FOUR(name, next)                                                                           \
  LEVEL(name##a, next, 1)                                                                          \
  LEVEL(name##b, name##a(innermost, argument), 6)                                                  \
  LEVEL(name##c, name##b(innermost, argument), 3)                                                  \
  LEVEL(name, name##c(innermost, argument), 20)

FOUR(level1, innermost(argument))
FOUR(level2, level1(innermost, argument))
FOUR(level3, level2(innermost, argument))
FOUR(level4, level3(innermost, argument))
FOUR(level5, level4(innermost, argument))
FOUR(level6, level5(innermost, argument))
FOUR(level7, level6(innermost, argument))
FOUR(level8, level7(innermost, argument))

long nest(Innermost *innermost, void *argument) { return level8(innermost, argument); }
