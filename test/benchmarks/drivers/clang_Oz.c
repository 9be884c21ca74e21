// Image codecs, a hash table and printf, compiled here by clang at -Oz.
// packages: libstb-dev
// compiler: clang-19 --target={triple}
// flags: -Oz -lm
#include "stb_workload.h"
