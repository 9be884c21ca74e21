// Image codecs as Thumb-1 from clang, calling a C library in ARM mode.
// targets: arm
// packages: libstb-dev
// compiler: clang-19 --target={triple}
// flags: -march=armv5te -mthumb -lm
#include "stb_workload.h"
