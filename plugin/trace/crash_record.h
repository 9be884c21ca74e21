// Writes the text that `clew bt --log` reads. docs/crash-record.md is the specification.
#pragma once

#include "config.h"
#include <signal.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

/// Safe in a signal handler. Returns zero, or the error number of a write that failed.
int clewWriteCrashRecord(int fd, const siginfo_t *signal, const void *context);

#pragma GCC visibility pop
