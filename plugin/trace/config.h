// Comes first in each source that uses Linux's interfaces, so that the build needs no options.
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT(readability-identifier-naming)
#endif
