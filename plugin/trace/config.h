// Comes before the C library's headers in each source that uses Linux's interfaces, so that the
// build needs no options.
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT(readability-identifier-naming)
#endif

// Without this, a 32-bit program cannot list a folder on some file systems.
#ifndef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64 // NOLINT(readability-identifier-naming)
#endif

/// Marks code that runs once, so that it is compiled for size.
#define CLEW_ONCE __attribute__((cold))
