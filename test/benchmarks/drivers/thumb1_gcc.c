// Image codecs as Thumb-1 from GCC, calling a C library in ARM mode.
// targets: arm
// packages: libstb-dev
// flags: -Os -mthumb -lm
#include "stb_workload.h"
