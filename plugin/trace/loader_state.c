// glibc counts the libraries that it has ever added, and those that it has now. `dl_iterate_phdr`
// reports both, but takes a lock, and where they are kept is private. They are in the loader's own
// data, though, which is never unmapped. So every word there that has one of the reported values is
// watched. The counters are among them, and a word that only happens to match costs no more than a
// needless check when it changes.
#include "loader_state.h"

#if defined(__GLIBC__) && !defined(__UCLIBC__)
#include <sys/auxv.h>

enum { MaxWatched = 32 };

static const uint32_t *watched[MaxWatched];
/// Over the limit if there were too many.
static size_t watchedCount;

void clewWatchLoader(const struct dl_phdr_info *module) {
  if (module->dlpi_addr == 0 || module->dlpi_addr != getauxval(AT_BASE))
    return;
  const uint32_t added = (uint32_t)module->dlpi_adds;
  const uint32_t present = added - (uint32_t)module->dlpi_subs;
  for (unsigned i = 0; i < module->dlpi_phnum; ++i) {
    const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
      continue;
    const uintptr_t start = module->dlpi_addr + segment->p_vaddr;
    for (uintptr_t at = start & ~(uintptr_t)3; at < start + segment->p_memsz; at += 4) {
      const uint32_t *word = (const uint32_t *)at;
      if (*word == added || *word == present)
        watched[watchedCount++ % MaxWatched] = word;
    }
  }
}

uintptr_t clewLoaderState(void) {
  uintptr_t digest = 0;
  for (size_t i = 0; watchedCount <= MaxWatched && i < watchedCount; ++i)
    digest = (digest + __atomic_load_n(watched[i], __ATOMIC_ACQUIRE)) * UINT32_C(0x9e3779b1);
  return digest;
}

#else

void clewWatchLoader(const struct dl_phdr_info *module) { (void)module; }

uintptr_t clewLoaderState(void) { return 0; }

#endif
