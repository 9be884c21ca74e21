// Which module an address is in, and where its table is, found without the loader's lock.
#pragma once

#include "config.h"
#include "table.h"

#pragma GCC visibility push(hidden)

struct ClewModule {
  /// What was added to the addresses that it was linked at.
  uintptr_t bias;
  /// From its first executable byte to its last.
  uintptr_t codeStart;
  uintptr_t codeEnd;
  /// The addresses of its program headers and of its path. Read them with clewCopy.
  uintptr_t segments;
  uintptr_t name;
  /// The start is null if it has no table.
  struct ClewBytes table;
  /// The `.eh_frame_hdr`, or zero.
  uintptr_t frameIndex;
  /// While these bytes have this hash, the module is still there. A size of zero stands for one
  /// word, whose value is `markHash`.
  uintptr_t markAddress;
  uint64_t markHash;
  uint32_t markSize;
  /// Names a module that may be unloaded, for clewIsStillLoaded. Zero if it is permanent, or if it
  /// has neither a table nor a build ID, and so cannot be recognised.
  uint32_t ticket;
  uint16_t segmentCount;
  bool isProgram;
  bool isPermanent;
  /// Whether all of its code can be read directly, at any time.
  bool isCodeReadable;
};

/// Not safe in a signal handler. Returns an error number.
CLEW_ONCE int clewInitModules(void);

/// Whether clewInitModules has finished. Until then no module is found.
bool clewKnowsModules(void);

bool clewFindModule(uintptr_t code, struct ClewModule *module);

/// Asks the kernel.
bool clewIsStillLoaded(uint32_t ticket);

/// Whether what was learnt of a module holds for a frame at its addresses. That asks the kernel
/// only once after each change that the loader makes. It does not make the module safe to read.
bool clewIsCurrent(uint32_t ticket);

/// Copies up to `capacity` bytes of the build ID. Returns how many, or zero if there is none.
size_t clewReadBuildId(const struct ClewModule *module, uint8_t *id, size_t capacity);

#pragma GCC visibility pop
