// Image codecs, a hash table and printf, compiled here by clang at -Os.
// packages: libstb-dev
// compiler: clang-19 --target={triple}
// flags: -Os -lm
#include "stb_workload.h"
