// Image codecs, a hash table and printf, compiled here by clang at -O0.
// packages: libstb-dev
// compiler: clang-19 --target={triple}
// flags: -O0 -lm
#include "stb_workload.h"
