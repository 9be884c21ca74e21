#include "walk.h"

#include "modules.h"
#include "steps.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)

/// The outcomes of a step, besides the ends of a trace.
enum { GoOn = -1, NeedsRegister = -2 };
enum { RecentTickets = 8 };

struct Walk {
  struct ClewRegisters registers;
  bool isInterrupted;
  struct ClewStack stack;
  /// Modules that were seen to be still loaded during this walk.
  uint32_t tickets[RecentTickets];
};

static uint32_t bit(unsigned reg) { return UINT32_C(1) << reg; }

CLEW_UNCHECKED static inline bool readStack(struct Walk *walk, uintptr_t address,
                                            uintptr_t *value) {
  if (address % sizeof *value != 0)
    return false;
  if (!LIKELY(address - walk->stack.start < walk->stack.size))
    return clewReadBeyond(&walk->stack, address, value);
  *value = *(const uintptr_t *)address;
  return true;
}

static bool isCurrent(struct Walk *walk, uint32_t ticket) {
  uint32_t *recent = &walk->tickets[ticket % RecentTickets];
  if (*recent != ticket && !clewIsCurrent(ticket))
    return false;
  *recent = ticket;
  return true;
}

void clewReadContext(const void *context, struct ClewRegisters *registers) {
  const char *bytes = context;
  for (unsigned reg = 0; reg < CpuRegisterCount; ++reg)
    memcpy(&registers->values[reg], bytes + cpuContextOffset(reg), sizeof(uintptr_t));
  memcpy(&registers->pc, bytes + CpuContextPc, sizeof(uintptr_t));
  registers->known = UINT32_MAX >> (32 - CpuRegisterCount);
}

static int crossSignalFrame(struct Walk *walk, struct ClewStep step) {
  struct ClewRegisters *registers = &walk->registers;
  const uintptr_t context = registers->values[CpuStackPointer] + (uintptr_t)step.offset;
  for (unsigned reg = 0; reg < CpuRegisterCount; ++reg)
    if (!readStack(walk, context + cpuContextOffset(reg), &registers->values[reg]))
      return ClewEndBadStack;
  registers->known = UINT32_MAX >> (32 - CpuRegisterCount);
  walk->isInterrupted = true;
  return readStack(walk, context + CpuContextPc, &registers->pc) ? GoOn : ClewEndBadStack;
}

/// A caller's frame is further up the stack, which rules out cycles. But a function may have no
/// frame, or may have been called on another stack from the thread's own.
static bool isProgress(const struct Walk *walk, uintptr_t cfa, uintptr_t pc) {
  const uintptr_t sp = walk->registers.values[CpuStackPointer];
  if (cfa >= sp)
    return cfa > sp || walk->isInterrupted || pc != walk->registers.pc;
  const struct ClewStack own = clewOwnStack();
  return cfa - own.start < own.size && sp - own.start >= own.size;
}

static int enterCaller(struct Walk *walk, uintptr_t cfa, uintptr_t returnAddress) {
  const uintptr_t pc = cpuStripSignature(returnAddress);
  if (!isProgress(walk, cfa, pc))
    return ClewEndBadStack;
  walk->registers.pc = pc;
  walk->registers.values[CpuStackPointer] = cfa;
  walk->registers.known = (walk->registers.known | bit(CpuStackPointer)) & ~bit(CpuLink);
  walk->isInterrupted = false;
  return GoOn;
}

static uint32_t quickRegisters(void) {
  uint32_t set = bit(CpuStackPointer);
  for (unsigned i = 0; i < CpuFramePointerCount; ++i)
    set |= bit(cpuFramePointers[i]);
  return set;
}

static int takeQuickStep(struct Walk *walk, struct ClewStep step) {
  struct ClewRegisters *registers = &walk->registers;
  const uint32_t needed = bit(step.cfaBase) | (step.returnOffset == 0 ? bit(CpuLink) : 0);
  if ((registers->known & needed) != needed)
    return NeedsRegister;
  const uintptr_t cfa = registers->values[step.cfaBase] + clewCfaOffsetOf(step);
  uintptr_t returnAddress = 0;
  if (step.returnOffset == 0)
    returnAddress = registers->values[CpuLink];
  else if (!readStack(walk, cfa + (uintptr_t)step.returnOffset, &returnAddress))
    return ClewEndBadStack;
  for (unsigned i = 0; i < CpuFramePointerCount; ++i) {
    const unsigned reg = cpuFramePointers[i];
    if (step.frameOffsets[i] == 0)
      continue;
    if (!readStack(walk, cfa + (uintptr_t)step.frameOffsets[i], &registers->values[reg]))
      return ClewEndBadStack;
    registers->known |= bit(reg);
  }
  registers->known &= quickRegisters();
  return enterCaller(walk, cfa, returnAddress);
}

static int locate(struct Walk *walk, struct ClewLocation location, uintptr_t cfa,
                  uintptr_t *value) {
  if (location.kind == ClewLost)
    return ClewEndNoRule;
  uintptr_t base = cfa;
  if (location.kind != ClewAtCfa) {
    if (!(walk->registers.known & bit(location.base)))
      return NeedsRegister;
    base = walk->registers.values[location.base];
  }
  *value = base + (uintptr_t)location.offset;
  return location.kind == ClewInRegister || readStack(walk, *value, value) ? GoOn : ClewEndBadStack;
}

static int followRule(struct Walk *walk, const struct ClewFullRule *full) {
  const struct ClewRule *rule = &full->rule;
  const struct ClewLocation frame = {rule->isIndirect ? ClewAtRegister : ClewInRegister, rule->base,
                                     rule->offset};
  uintptr_t cfa = 0;
  uintptr_t values[ClewMaxColumns] = {0};
  int outcome = locate(walk, frame, 0, &cfa);
  cfa += (uintptr_t)rule->addend;
  if (outcome == GoOn)
    outcome = locate(walk, rule->columns[0], cfa, values);
  if (outcome != GoOn)
    return outcome;
  uint32_t known = walk->registers.known;
  for (unsigned i = 1; i < full->columnCount; ++i) {
    known &= ~bit(full->columns[i]);
    if (locate(walk, rule->columns[i], cfa, &values[i]) == GoOn)
      known |= bit(full->columns[i]);
  }
  for (unsigned i = 1; i < full->columnCount; ++i)
    walk->registers.values[full->columns[i]] = values[i];
  walk->registers.known = known;
  return enterCaller(walk, cfa, values[0]);
}

/// Goes on from a pc that is in no module, if a call has only just led there. After a return to a
/// smashed address, what looks like the return address is stale.
static int leaveWildCall(struct Walk *walk) {
  struct ClewRegisters *registers = &walk->registers;
  const uintptr_t target = registers->pc;
  const uintptr_t sp = registers->values[CpuStackPointer];
  uintptr_t returnAddress = 0;
  if (CpuPushedByCall == 0)
    returnAddress = registers->values[CpuLink];
  else if (!readStack(walk, sp, &returnAddress))
    return ClewEndNoModule;
  if (returnAddress == target || enterCaller(walk, sp + CpuPushedByCall, returnAddress) != GoOn)
    return ClewEndNoModule;
  uint8_t code[2 * ClewCodeReach];
  clewReadCode(registers->pc & ~(uintptr_t)CpuModeBit, code);
  if (cpuCalled(code + ClewCodeReach, registers, target))
    return GoOn;
  // A tail call leaves no such proof, but nothing can have run at a null pointer.
  uintptr_t popped = 0;
  const bool mayHaveReturned = CpuReturnsByPop && (!readStack(walk, sp - sizeof sp, &popped) ||
                                                   (popped ^ target) <= CpuModeBit);
  return target < ClewPageSize && !mayHaveReturned ? GoOn : ClewEndNoModule;
}

/// Takes all the steps ahead that are quick, cached and on known stack. This is where the time
/// goes, so it keeps its state in locals and leaves anything unusual to `advance`.
CLEW_UNCHECKED __attribute__((noinline)) static void hurry(struct Walk *walk,
                                                           struct ClewTrace *trace) {
  struct ClewRegisters *registers = &walk->registers;
  uintptr_t sp = registers->values[CpuStackPointer];
  if (walk->isInterrupted || trace->kinds || trace->count < 0 || sp % sizeof sp != 0 ||
      sp - walk->stack.start >= walk->stack.size ||
      (registers->known & quickRegisters()) != quickRegisters())
    return;
  // Each step is to read only between the stack pointer and a CFA that is not above this.
  const uintptr_t top = walk->stack.start + walk->stack.size;
  void **next = trace->frames + trace->count;
  void **const last = trace->frames + trace->capacity - 1;
  uintptr_t pc = registers->pc;
  uintptr_t frames[CpuFramePointerCount];
  for (unsigned i = 0; i < CpuFramePointerCount; ++i)
    frames[i] = registers->values[cpuFramePointers[i]];

  struct ClewStep step;
  while (next < last && clewCachedStep(pc, false, &step) && step.kind == ClewStepOrdinary &&
         (LIKELY(step.ticket == 0) || walk->tickets[step.ticket % RecentTickets] == step.ticket)) {
    uintptr_t base = sp;
    if (step.cfaBase != CpuStackPointer) {
      base = frames[step.cfaBase == cpuFramePointers[0] ? 0 : CpuFramePointerCount - 1];
      const uintptr_t size = base + clewCfaOffsetOf(step) - sp;
      if (size % sizeof size != 0 || size < clewDepthOf(step))
        break;
    }
    const uintptr_t cfa = base + clewCfaOffsetOf(step);
    if (cfa - sp > top - sp)
      break;
    *next++ = (void *)(pc & ~(uintptr_t)CpuModeBit);
    pc = cpuStripSignature(*(const uintptr_t *)(base + (uintptr_t)step.offset));
    for (unsigned i = 0; i < CpuFramePointerCount; ++i)
      if (step.frameOffsets[i] != 0)
        frames[i] = *(const uintptr_t *)(cfa + (uintptr_t)step.frameOffsets[i]);
    sp = cfa;
  }

  if (next == trace->frames + trace->count)
    return;
  trace->count = (int)(next - trace->frames);
  registers->pc = pc;
  registers->values[CpuStackPointer] = sp;
  for (unsigned i = 0; i < CpuFramePointerCount; ++i)
    registers->values[cpuFramePointers[i]] = frames[i];
  registers->known = quickRegisters();
}

/// Adds the current frame to the trace. False if that fills it.
static bool report(const struct Walk *walk, struct ClewStep step, struct ClewTrace *trace) {
  if (trace->count >= 0) {
    trace->frames[trace->count] = (void *)(walk->registers.pc & ~(uintptr_t)CpuModeBit);
    if (trace->kinds)
      trace->kinds[trace->count] = step.kind == ClewStepSignal ? ClewFrameTrampoline
                                   : walk->isInterrupted       ? ClewFrameInterrupted
                                                               : ClewFrameReturn;
  }
  return ++trace->count < trace->capacity;
}

/// Reports the current frame, and moves to its caller.
static int advance(struct Walk *walk, bool isThorough, struct ClewTrace *trace) {
  const uintptr_t pc = walk->registers.pc;
  struct ClewStep step;
  struct ClewFullRule full;
  full.rule.status = ClewRuleUnknown;
  if (isThorough || !clewCachedStep(pc, walk->isInterrupted, &step) ||
      step.kind == ClewStepByRule || (step.ticket != 0 && !isCurrent(walk, step.ticket)))
    step = clewFindStep(pc, walk->isInterrupted, &full);
  if (step.kind == ClewStepImpossible)
    return pc == 0 ? ClewEndNullReturn : ClewEndBadReturn;
  if (!report(walk, step, trace))
    return ClewEndTooDeep;
  if (full.rule.status == ClewRuleKnown)
    return followRule(walk, &full);
  switch (step.kind) {
  case ClewStepOrdinary:
  case ClewStepQuick:
    return takeQuickStep(walk, step);
  case ClewStepSignal:
    return crossSignalFrame(walk, step);
  case ClewStepNoModule:
    return leaveWildCall(walk);
  case ClewStepOutermost:
    return ClewEndOutermost;
  case ClewStepNoTable:
    return ClewEndNoTable;
  default:
    return ClewEndNoRule;
  }
}

void clewWalk(const struct ClewRegisters *start, struct ClewTrace *trace) {
  const int firstCount = trace->count;
  struct Walk walk;
  walk.stack = clewOwnStack();
  memset(walk.tickets, 0, sizeof walk.tickets);
  // The cache follows only the frame pointers. The rare frame that hangs on another register sends
  // the walk back to the start, to follow them all.
  for (bool isThorough = false;; isThorough = true) {
    memcpy(walk.registers.values, start->values, CpuRegisterCount * sizeof(uintptr_t));
    walk.registers.pc = start->pc;
    walk.registers.known = start->known;
    walk.isInterrupted = true;
    trace->count = firstCount;
    int outcome;
    while ((outcome = advance(&walk, isThorough, trace)) == GoOn)
      if (!isThorough)
        hurry(&walk, trace);
    if (outcome != NeedsRegister || isThorough) {
      trace->end = outcome == NeedsRegister ? ClewEndNoRule : outcome;
      return;
    }
  }
}
