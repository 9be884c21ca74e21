#include "modules.h"

#include "cpu.h"
#include "loader_state.h"
#include "safe_memory.h"
#include "shared_slot.h"
#include "side_tables.h"
#include "startup.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
  TransientSlots = 64,
  ModuleWords = sizeof(struct ClewModule) / sizeof(uintptr_t),
  MaxSegments = 256,
  MaxNotes = 64,
  MaxListLength = 1 << 14,
  MaxListReadings = 16,
};

typedef ElfW(Phdr) Segment;

union ModuleWords {
  struct ClewModule module;
  uintptr_t words[ModuleWords];
};

/// Constant once `isReady`.
static struct {
  struct ClewModule *permanent;
  size_t permanentCount;
  const struct link_map *list;
  const struct ClewSideTable *sideTables;
} process;
static int isReady;

/// Modules from `dlopen` that backtraces have met, each in the slot that its ticket gives.
static struct {
  uintptr_t sequence;
  uintptr_t words[ModuleWords];
  /// The sum of a ticket and of the loader's state before that module was last seen.
  uintptr_t lastSeen;
} transient[TransientSlots];
static uint32_t lastTicket;

static bool readSegment(const struct ClewModule *module, unsigned index, Segment *segment) {
  return index < module->segmentCount &&
         clewCopy(segment, (const Segment *)module->segments + index, sizeof *segment);
}

static bool isForThisCpu(const struct ClewTable *table) {
  return table->machine == CpuMachine && table->wordSize == sizeof(uintptr_t) &&
         table->isBigEndian == CLEW_IS_BIG_ENDIAN;
}

/// An embedded table is the last thing in a segment.
static void lookForTable(struct ClewModule *module, const Segment *segment) {
  const uintptr_t end = module->bias + segment->p_vaddr + segment->p_filesz;
  uint32_t trailer[2];
  if (end % sizeof *trailer != 0 || segment->p_filesz < sizeof trailer ||
      !clewCopy(trailer, (const void *)(end - sizeof trailer), sizeof trailer))
    return;
  const size_t size = (size_t)clewLittleEndian((const uint8_t *)&trailer[1], sizeof *trailer);
  const struct ClewBytes bytes = {(const uint8_t *)(end - size), size, clewCopy};
  struct ClewTable table;
  if (size > segment->p_filesz || !clewOpenTable(&table, bytes) || !isForThisCpu(&table))
    return;
  module->table = bytes;
  if (module->isPermanent)
    module->table.copy = NULL;
  module->markAddress = end - sizeof trailer;
  module->markHash = trailer[0];
}

/// A program carries the tables of its libraries just before its own.
static bool addCarriedTables(const struct ClewModule *program) {
  uint32_t trailer[2];
  for (const uint8_t *end = program->table.start;
       end && clewCopy(trailer, end - sizeof trailer, sizeof trailer);) {
    const size_t size = (size_t)clewLittleEndian((const uint8_t *)&trailer[1], sizeof *trailer);
    struct ClewTable table;
    if (!clewOpenTable(&table, (struct ClewBytes){end - size, size, clewCopy}))
      break;
    struct ClewSideTable *side = malloc(sizeof *side);
    if (!side)
      return false;
    table.bytes.copy = NULL;
    *side = (struct ClewSideTable){table, process.sideTables};
    process.sideTables = side;
    end -= size;
  }
  return true;
}

/// `end` is the module's highest address as linked, which rules out most tables cheaply.
static void lookForSideTable(struct ClewModule *module, uintptr_t end) {
  for (const struct ClewSideTable *side = process.sideTables; side; side = side->next) {
    const struct ClewTable *table = &side->table;
    const uintptr_t mark = module->bias + (uintptr_t)table->identity.address;
    if (isForThisCpu(table) && table->base + table->moduleSize == end &&
        table->identity.size != 0 && clewHashIs(mark, table->identity.size, table->identity.hash)) {
      module->table = table->bytes;
      module->markAddress = mark;
      module->markSize = table->identity.size;
      module->markHash = table->identity.hash;
      return;
    }
  }
}

/// Fills in what the program headers lead to.
static void describe(struct ClewModule *module) {
  uintptr_t end = 0;
  Segment segment;
  for (unsigned i = 0; readSegment(module, i, &segment); ++i) {
    if (segment.p_type == PT_GNU_EH_FRAME)
      module->frameIndex = module->bias + segment.p_vaddr;
    if (segment.p_type != PT_LOAD)
      continue;
    end = segment.p_vaddr + segment.p_memsz;
    if (segment.p_flags & PF_X) {
      const bool isFirst = module->codeEnd == 0;
      module->isCodeReadable = isFirst && module->isPermanent && (segment.p_flags & PF_R);
      if (isFirst)
        module->codeStart = module->bias + segment.p_vaddr;
      module->codeEnd = module->bias + end;
    }
    lookForTable(module, &segment);
  }
  if (!module->table.start)
    lookForSideTable(module, end);
}

CLEW_ONCE static bool addPermanent(const struct dl_phdr_info *info) {
  struct ClewModule *all = realloc(process.permanent, (process.permanentCount + 1) * sizeof *all);
  if (!all)
    return false;
  process.permanent = all;
  all[process.permanentCount] = (struct ClewModule){.bias = info->dlpi_addr,
                                                    .segments = (uintptr_t)info->dlpi_phdr,
                                                    .name = (uintptr_t)info->dlpi_name,
                                                    .segmentCount = info->dlpi_phnum,
                                                    .isProgram = process.permanentCount == 0,
                                                    .isPermanent = true};
  describe(&all[process.permanentCount++]);
  return process.permanentCount != 1 || addCarriedTables(all);
}

int clewInitModules(void) {
  process.sideTables = clewLoadSideTables();
  if (!clewVisitPermanentModules(addPermanent, &process.list))
    return ENOMEM;
  __atomic_store_n(&isReady, 1, __ATOMIC_RELEASE);
  return 0;
}

bool clewKnowsModules(void) { return __atomic_load_n(&isReady, __ATOMIC_ACQUIRE); }

static bool hasCode(const struct ClewModule *module, uintptr_t code) {
  return code >= module->codeStart && code < module->codeEnd;
}

static bool readTransient(unsigned slot, union ModuleWords *copy) {
  return clewReadSlot(&transient[slot].sequence, transient[slot].words, copy->words, ModuleWords);
}

static bool hasItsMark(const struct ClewModule *module) {
  return module->markSize == 0
             ? clewWordIs(module->markAddress, (uint32_t)module->markHash)
             : clewHashIs(module->markAddress, module->markSize, module->markHash);
}

bool clewIsStillLoaded(uint32_t ticket) {
  union ModuleWords copy = {0};
  return readTransient(ticket % TransientSlots, &copy) && copy.module.ticket == ticket &&
         hasItsMark(&copy.module);
}

bool clewIsCurrent(uint32_t ticket) {
  uintptr_t *lastSeen = &transient[ticket % TransientSlots].lastSeen;
  const uintptr_t state = clewLoaderState();
  if (state != 0 && __atomic_load_n(lastSeen, __ATOMIC_RELAXED) == state + ticket)
    return true;
  if (!clewIsStillLoaded(ticket))
    return false;
  if (state != 0)
    __atomic_store_n(lastSeen, state + ticket, __ATOMIC_RELAXED);
  return true;
}

static void remember(struct ClewModule *module) {
  while (module->ticket == 0)
    module->ticket = __sync_add_and_fetch(&lastTicket, 1);
  const union ModuleWords copy = {*module};
  const unsigned slot = module->ticket % TransientSlots;
  clewWriteSlot(&transient[slot].sequence, transient[slot].words, copy.words, ModuleWords);
}

/// The start of the loader's `link_map`, which is the same in every C library.
struct Link {
  uintptr_t bias;
  uintptr_t name;
  uintptr_t dynamic;
  const struct Link *next;
  const struct Link *previous;
};

/// Whether `link` is a library with `code` in it. Its ELF header is at its bias.
static bool describeLinked(const struct Link *link, uintptr_t code, struct ClewModule *module) {
  ElfW(Ehdr) header;
  if (!clewCopy(&header, (const void *)link->bias, sizeof header) ||
      memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MaxSegments)
    return false;
  *module = (struct ClewModule){.bias = link->bias,
                                .segments = link->bias + header.e_phoff,
                                .name = link->name,
                                .segmentCount = header.e_phnum};
  describe(module);
  return hasCode(module, code);
}

/// Other threads change the list, and free its links, while it is read. So what it says is checked
/// against the module itself, and a miss is believed only from two sound readings that agree.
static bool searchLoadersList(uintptr_t code, struct ClewModule *module) {
  uintptr_t lastDigest = 0;
  for (unsigned reading = 0; reading < MaxListReadings; ++reading) {
    struct Link nearest = {0};
    struct Link link;
    const struct Link *previous = NULL;
    const struct Link *at = (const struct Link *)process.list;
    uintptr_t digest = 1;
    for (unsigned count = 0; at && count < MaxListLength && clewCopy(&link, at, sizeof link);
         ++count) {
      if (link.previous != previous)
        digest += reading;
      if (link.bias <= code && link.bias > nearest.bias)
        nearest = link;
      digest = (digest * 31) + link.bias;
      previous = at;
      at = link.next;
    }
    if (digest == lastDigest)
      break;
    if (describeLinked(&nearest, code, module))
      return true;
    lastDigest = digest;
  }
  return false;
}

/// Returns its size, or zero.
static size_t findBuildId(const struct ClewModule *module, uintptr_t *address) {
  Segment segment;
  for (unsigned i = 0; readSegment(module, i, &segment); ++i) {
    if (segment.p_type != PT_NOTE)
      continue;
    const uintptr_t start = module->bias + segment.p_vaddr;
    const uintptr_t padding = segment.p_align == 8 ? 7 : 3;
    struct {
      ElfW(Nhdr) header;
      char owner[4];
    } note;
    for (uintptr_t at = 0, count = 0; at < segment.p_filesz && count < MaxNotes &&
                                      clewCopy(&note, (const void *)(start + at), sizeof note);
         ++count) {
      at = (at + sizeof note.header + note.header.n_namesz + padding) & ~padding;
      *address = start + at;
      if (note.header.n_type == NT_GNU_BUILD_ID && memcmp(note.owner, "GNU", 4) == 0)
        return note.header.n_descsz;
      at = (at + note.header.n_descsz + padding) & ~padding;
    }
  }
  return 0;
}

bool clewFindModule(uintptr_t code, struct ClewModule *module) {
  if (!clewKnowsModules())
    return false;
  for (size_t i = 0; i < process.permanentCount; ++i)
    if (hasCode(&process.permanent[i], code)) {
      *module = process.permanent[i];
      return true;
    }
  // The latest first, since an earlier one at the same address has most likely gone.
  const uint32_t latest = __atomic_load_n(&lastTicket, __ATOMIC_RELAXED);
  for (uint32_t age = 0; age < TransientSlots && age < latest; ++age) {
    union ModuleWords copy = {0};
    if (readTransient((latest - age) % TransientSlots, &copy) && hasCode(&copy.module, code) &&
        hasItsMark(&copy.module)) {
      *module = copy.module;
      return true;
    }
  }
  if (!searchLoadersList(code, module))
    return false;
  // A word of its build ID stands in for the checksum of a table. A library that came or went
  // meanwhile may only seem to have none, so it is described again.
  uint32_t word = 0;
  uintptr_t mark = 0;
  if (!module->table.start && findBuildId(module, &mark) >= sizeof word &&
      clewCopy(&word, (const void *)mark, sizeof word) && !searchLoadersList(code, module))
    return false;
  if (!module->table.start) {
    module->markAddress = mark;
    module->markHash = word;
  }
  if (module->table.start || (word != 0 && module->frameIndex != 0))
    remember(module);
  return true;
}

size_t clewReadBuildId(const struct ClewModule *module, uint8_t *id, size_t capacity) {
  uintptr_t address = 0;
  const size_t whole = findBuildId(module, &address);
  const size_t size = whole < capacity ? whole : capacity;
  return clewCopy(id, (const void *)address, size) ? size : 0;
}
