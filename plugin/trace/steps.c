#include "steps.h"

#include "eh_frame.h"
#include "modules.h"

enum { CodeSize = 2 * ClewCodeReach };

struct ClewCacheSlot clewCache[1 << ClewCacheBits];

static void addToCache(uintptr_t pc, struct ClewStep step) {
  union ClewCacheEntry entry;
  // Entries are never emptied, so the one that was written least is empty, or else due.
  struct ClewCacheSlot *chosen = clewCacheSlot(pc, 0);
  uintptr_t leastWritten = UINTPTR_MAX;
  for (unsigned way = 0; way < ClewCacheWays; ++way) {
    struct ClewCacheSlot *slot = clewCacheSlot(pc, way);
    const uintptr_t written = __atomic_load_n(&slot->sequence, __ATOMIC_RELAXED);
    if (clewReadCache(slot, pc, step.isInterrupted, &entry)) {
      // Writing it again would take the line from other cores.
      if (entry.step.ticket == step.ticket)
        return;
      chosen = slot;
      break;
    }
    if (written < leastWritten && written % 2 == 0) {
      chosen = slot;
      leastWritten = written;
    }
  }
  entry.pc = pc;
  entry.step = step;
  clewWriteSlot(&chosen->sequence, chosen->words, entry.words, ClewEntryWords);
}

void clewReadCode(uintptr_t address, uint8_t *code) {
  const uintptr_t start = address - ClewCodeReach;
  memset(code, 0, CodeSize);
  if (clewCopy(code, (const void *)start, CodeSize))
    return;
  const size_t inFirstPage = ClewPageSize - (start % ClewPageSize);
  if (inFirstPage < CodeSize && !clewCopy(code, (const void *)start, inFirstPage))
    clewCopy(code + inFirstPage, (const void *)(start + inFirstPage), CodeSize - inFirstPage);
}

CLEW_UNCHECKED static void readCodeOf(const struct ClewModule *module, uintptr_t address,
                                      uint8_t *code) {
  if (!module || !module->isCodeReadable) {
    clewReadCode(address, code);
    return;
  }
  for (unsigned i = 0; i < CodeSize; ++i) {
    const uintptr_t at = address - ClewCodeReach + i;
    code[i] = at >= module->codeStart && at < module->codeEnd ? *(const uint8_t *)at : 0;
  }
}

static bool startsWith(const uint8_t *code, const struct ClewTrampoline *trampoline) {
  for (unsigned i = 0; i < trampoline->size; ++i)
    if (code[i] != trampoline->bytes[i])
      return false;
  return true;
}

static const struct ClewTrampoline *trampolineAt(const uint8_t *here, bool isInterrupted) {
  for (unsigned i = 0; i < sizeof cpuTrampolines / sizeof *cpuTrampolines; ++i) {
    const unsigned stops = isInterrupted ? cpuTrampolines[i].stops : 1;
    for (unsigned offset = 0; stops >> offset != 0; ++offset)
      if ((stops >> offset & 1) && startsWith(here - offset, &cpuTrampolines[i]))
        return &cpuTrampolines[i];
  }
  return NULL;
}

/// False if the register is neither unchanged nor close to the CFA.
static bool shorten(const struct ClewFullRule *full, unsigned reg, int16_t *offset) {
  for (unsigned i = 0; i < full->columnCount; ++i) {
    if (full->columns[i] != reg)
      continue;
    const struct ClewLocation *location = &full->rule.columns[i];
    if (location->kind != ClewAtCfa)
      return location->kind == ClewInRegister && location->base == reg;
    *offset = (int16_t)location->offset;
    return *offset != 0 && *offset == location->offset && *offset % (int)sizeof(uintptr_t) == 0;
  }
  return false;
}

static bool isOrdinary(struct ClewStep step) {
  bool isBaseUsable = step.cfaBase == CpuStackPointer && step.offset >= 0 &&
                      step.offset % (int)sizeof(uintptr_t) == 0 &&
                      clewCfaOffsetOf(step) >= clewDepthOf(step);
  for (unsigned i = 0; i < CpuFramePointerCount; ++i) {
    if (step.frameOffsets[i] > 0)
      return false;
    isBaseUsable |= step.cfaBase == cpuFramePointers[i];
  }
  return isBaseUsable && step.returnOffset < 0;
}

static uint8_t consultTable(const struct ClewModule *module, uintptr_t address,
                            struct ClewFullRule *full, struct ClewStep *step) {
  struct ClewTable table;
  if (module->table.start && clewOpenTable(&table, module->table)) {
    clewFindRule(&table, address - module->bias, &full->rule);
    full->columnCount = table.columnCount;
    memcpy(full->columns, table.columns, sizeof full->columns);
#ifndef CLEW_TRACE_NO_EH_FRAME
  } else if (module->frameIndex != 0) {
    clewFindCompilerRule(module->frameIndex, address, full);
    if (full->rule.status == ClewRuleUnknown)
      return ClewStepNoTable;
#endif
  } else {
    return ClewStepNoTable;
  }
  if (full->rule.status != ClewRuleKnown)
    return full->rule.status == ClewRuleOutermost ? ClewStepOutermost : ClewStepNoRule;
  step->cfaBase = full->rule.base;
  bool isQuick = !full->rule.isIndirect && shorten(full, CpuLink, &step->returnOffset);
  for (unsigned i = 0; i < CpuFramePointerCount; ++i)
    isQuick = isQuick && shorten(full, cpuFramePointers[i], &step->frameOffsets[i]);
  if (!isQuick || __builtin_add_overflow(full->rule.offset, step->returnOffset, &step->offset))
    return ClewStepByRule;
  return isOrdinary(*step) ? ClewStepOrdinary : ClewStepQuick;
}

struct ClewStep clewFindStep(uintptr_t pc, bool isInterrupted, struct ClewFullRule *full) {
  struct ClewStep step = {.cfaBase = CpuStackPointer, .isInterrupted = isInterrupted};
  full->rule.status = ClewRuleUnknown;
  // Some stacks always end so, and should not pay for a search.
  if (pc == 0 && !isInterrupted)
    return step;
  const uintptr_t address = pc & ~(uintptr_t)CpuModeBit;
  // A call may be the last instruction of its function.
  const uintptr_t inside = address - !isInterrupted;
  struct ClewModule module;
  const bool isInModule = clewFindModule(inside, &module);
  uint8_t code[CodeSize];
  readCodeOf(isInModule ? &module : NULL, address, code);

  const struct ClewTrampoline *trampoline = trampolineAt(code + ClewCodeReach, isInterrupted);
  if (trampoline) {
    step.kind = ClewStepSignal;
    step.offset = trampoline->context;
  } else if (!isInterrupted && !(isInModule && cpuFollowsCall(code + ClewCodeReach, pc))) {
    step.kind = ClewStepImpossible;
  } else if (CPU_IS_FRAMELESS(pc)) {
    step.kind = ClewStepQuick;
  } else {
    step.kind = isInModule ? consultTable(&module, inside, full, &step) : ClewStepNoModule;
  }
  // A module that went away meanwhile may come back, and must not find what was misread of it.
  if (isInModule && (module.isPermanent ||
                     (module.ticket != 0 && step.kind != ClewStepImpossible &&
                      step.kind <= ClewStepOutermost && clewIsStillLoaded(module.ticket)))) {
    step.ticket = module.ticket;
    addToCache(pc, step);
  }
  return step;
}
