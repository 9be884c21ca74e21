#include "eh_frame.h"

#ifndef CLEW_TRACE_NO_EH_FRAME

/// DWARF's call frame instructions. The first three have an operand in their low six bits.
enum { AdvanceShort = 1, OffsetShort, RestoreShort };
enum {
  Nop,
  Advance1 = 2,
  Advance2,
  Advance4,
  Offset,
  Restore,
  Undefined,
  SameValue,
  InRegister,
  RememberState,
  RestoreState,
  DefineCfa,
  DefineCfaRegister,
  DefineCfaOffset,
  CfaExpression,
  Expression,
  SignedOffset,
  ValueExpression = 0x16,
  /// AArch64's. Signatures are stripped in any case.
  NegateSigning = 0x2d,
  ArgumentsSize,
};
enum { Deref = 0x06, FirstBaseRegister = 0x70 };
enum { ReadAhead = 128, MaxRecordSize = 1 << 20, MaxRemembered = 2 };

struct Reader {
  uintptr_t at;
  /// What `window` holds. It stays within a page, so that it is there if its first byte is.
  uintptr_t windowStart;
  uint8_t window[ReadAhead];
  bool isGood;

  uintptr_t address;
  uintptr_t reached;
  uint32_t codeUnit;
  int32_t dataUnit;
  unsigned returnColumn;
  struct ClewFullRule *full;
  struct ClewRule initial;
  struct ClewRule remembered[MaxRemembered];
  unsigned rememberedCount;
};

static uint8_t readByte(struct Reader *reader) {
  const uintptr_t start = reader->at - (reader->at % ReadAhead);
  if (reader->isGood && start != reader->windowStart)
    reader->isGood = clewCopy(reader->window, (const void *)start, ReadAhead);
  reader->windowStart = start;
  return reader->isGood ? reader->window[reader->at++ - start] : 0;
}

static uint32_t readFixed(struct Reader *reader, unsigned size) {
  uint32_t value = 0;
  for (unsigned i = 0; i < size; ++i)
    value |= (uint32_t)readByte(reader) << 8 * (CLEW_IS_BIG_ENDIAN ? size - 1 - i : i);
  return value;
}

static uint32_t wordAt(struct Reader *reader, uintptr_t address) {
  reader->at = address;
  return readFixed(reader, 4);
}

static uint32_t readNumber(struct Reader *reader, bool isSigned) {
  uint32_t value = 0;
  for (unsigned shift = 0; shift < 32; shift += 7) {
    const uint8_t byte = readByte(reader);
    value |= (uint32_t)(byte & 0x7f) << shift;
    if (byte < 0x80)
      return isSigned && byte >= 0x40 && shift < 25 ? value | UINT32_MAX << (shift + 7) : value;
  }
  return reader->isGood = false;
}

/// Null is the place that the CIE gave it.
static void locate(struct Reader *reader, unsigned reg, const struct ClewLocation *location) {
  struct ClewFullRule *full = reader->full;
  for (unsigned i = 0; i < full->columnCount; ++i)
    if ((i == 0 ? reader->returnColumn : full->columns[i]) == reg)
      full->rule.columns[i] = location ? *location : reader->initial.columns[i];
}

static void saveAt(struct Reader *reader, unsigned reg, bool isSigned) {
  const uint32_t offset = readNumber(reader, isSigned) * (uint32_t)reader->dataUnit;
  locate(reader, reg, &(struct ClewLocation){ClewAtCfa, 0, (int32_t)offset});
}

/// Only a register plus an offset, perhaps with a load, as in a frame that is realigned.
static struct ClewLocation readExpression(struct Reader *reader, bool endsWithLoad) {
  const uint32_t size = readNumber(reader, false);
  const uintptr_t end = reader->at + size;
  struct ClewLocation location = {ClewAtRegister, (uint8_t)(readByte(reader) - FirstBaseRegister),
                                  0};
  if (location.base < CpuRegisterCount)
    location.offset = (int32_t)readNumber(reader, true);
  if (location.base >= CpuRegisterCount || (endsWithLoad && readByte(reader) != Deref) ||
      reader->at != end)
    location = (struct ClewLocation){ClewLost, 0, 0};
  reader->isGood = reader->isGood && size < MaxRecordSize;
  reader->at = end;
  return location;
}

/// One expression serves all of an x86 PLT's entries, in each of which a push ends at some byte N:
///
///     sp + word + (((pc & 15) >= N) << log2(word))
static bool readPltExpression(struct Reader *reader) {
  enum { Size = 11, Threshold = 7, FirstLiteral = 0x30 };
  // breg sp, breg pc, lit15, and, litN, ge, lit, shl, plus
  static const uint8_t form[] = {Size,
                                 FirstBaseRegister + CpuStackPointer,
                                 CpuPushedByCall,
                                 FirstBaseRegister + CpuLink,
                                 0,
                                 0x3f,
                                 0x1a,
                                 0,
                                 0x2a,
                                 CpuPushedByCall == 8 ? 0x33 : 0x32,
                                 0x24,
                                 0x22};
  const uintptr_t start = reader->at;
  unsigned pushEnd = 0;
  for (unsigned i = 0; i <= Size; ++i) {
    const uint8_t byte = readByte(reader);
    if (i == Threshold) {
      pushEnd = byte - FirstLiteral;
    } else if (byte != form[i]) {
      reader->at = start;
      return false;
    }
  }
  reader->full->rule.base = CpuStackPointer;
  reader->full->rule.offset = CpuPushedByCall * (reader->address % 16 >= pushEnd ? 2 : 1);
  return true;
}

static void defineCfa(struct Reader *reader, uint8_t code) {
  struct ClewRule *rule = &reader->full->rule;
  if (CpuPushedByCall != 0 && code == CfaExpression && readPltExpression(reader))
    return;
  if (code == CfaExpression) {
    const struct ClewLocation place = readExpression(reader, true);
    rule->base = place.kind == ClewLost ? ClewMaxRegisters : place.base;
    rule->offset = place.offset;
  } else if (code != DefineCfaOffset) {
    const uint32_t base = readNumber(reader, false);
    rule->base = base < CpuRegisterCount ? (uint8_t)base : ClewMaxRegisters;
  }
  if (code == DefineCfa || code == DefineCfaOffset)
    rule->offset = (int32_t)readNumber(reader, false);
  rule->isIndirect = code == CfaExpression;
}

static void locateByCode(struct Reader *reader, uint8_t code) {
  const uint32_t reg = readNumber(reader, false);
  struct ClewLocation location = {ClewLost, 0, 0};
  if (code == Offset || code == SignedOffset) {
    saveAt(reader, reg, code == SignedOffset);
    return;
  }
  if (code == SameValue || code == InRegister) {
    const uint32_t holder = code == SameValue ? reg : readNumber(reader, false);
    if (holder < CpuRegisterCount)
      location = (struct ClewLocation){ClewInRegister, (uint8_t)holder, 0};
  } else if (code == Expression || code == ValueExpression) {
    location = readExpression(reader, code == ValueExpression);
  } else if (code == Undefined && reg == reader->returnColumn) {
    reader->full->rule.status = ClewRuleOutermost;
  }
  locate(reader, reg, code == Restore ? NULL : &location);
}

static bool runLongInstruction(struct Reader *reader, uint8_t code) {
  if (code >= Advance1 && code <= Advance4) {
    reader->reached += (uintptr_t)readFixed(reader, 1U << (code - Advance1)) * reader->codeUnit;
  } else if ((code >= Offset && code <= InRegister) || code == Expression || code == SignedOffset ||
             code == ValueExpression) {
    locateByCode(reader, code);
  } else if (code >= DefineCfa && code <= CfaExpression) {
    defineCfa(reader, code);
  } else if (code == RememberState && reader->rememberedCount < MaxRemembered) {
    reader->remembered[reader->rememberedCount++] = reader->full->rule;
  } else if (code == RestoreState && reader->rememberedCount > 0) {
    reader->full->rule = reader->remembered[--reader->rememberedCount];
  } else if (code == ArgumentsSize) {
    readNumber(reader, false);
  } else {
    return code == Nop || code == NegateSigning;
  }
  return true;
}

/// Runs the rest of the CIE or FDE at `record`, from its augmentation's size on.
static bool run(struct Reader *reader, uintptr_t record) {
  const uint32_t augmentationSize = readNumber(reader, false);
  const uintptr_t first = reader->at + augmentationSize;
  const uint32_t size = wordAt(reader, record);
  reader->at = first;
  while (reader->isGood && size < MaxRecordSize && reader->at - record < 4 + size &&
         reader->reached <= reader->address) {
    const uint8_t code = readByte(reader);
    const unsigned operand = code & 0x3f;
    if (code >> 6 == AdvanceShort)
      reader->reached += (uintptr_t)operand * reader->codeUnit;
    else if (code >> 6 == OffsetShort)
      saveAt(reader, operand, false);
    else if (code >> 6 == RestoreShort)
      locate(reader, operand, NULL);
    else if (!runLongInstruction(reader, code))
      return false;
  }
  return reader->isGood && size < MaxRecordSize;
}

/// Zero if there is none. Sets `reached` to where its code starts.
static uintptr_t findFde(struct Reader *reader, uintptr_t index, uintptr_t address) {
  // Version 1, with a sorted table of signed 32-bit offsets.
  static const uint8_t usualForm[] = {1, 0x1b, 0x03, 0x3b};
  if (wordAt(reader, index) != clewWordAt(usualForm))
    return 0;
  uintptr_t fde = 0;
  for (uint32_t low = 0, high = wordAt(reader, index + 8); low < high;) {
    const uint32_t middle = low + ((high - low) / 2);
    const uintptr_t start =
        index + (uintptr_t)(int32_t)wordAt(reader, index + 12 + ((uintptr_t)8 * middle));
    if ((start & ~(uintptr_t)CpuModeBit) > address) {
      high = middle;
      continue;
    }
    reader->reached = start & ~(uintptr_t)CpuModeBit;
    fde = index + (uintptr_t)(int32_t)readFixed(reader, 4);
    low = middle + 1;
  }
  // The index agrees only with an FDE that has its start as 32 bits from its own place.
  const uintptr_t start = fde == 0 ? 0 : fde + 8 + (uintptr_t)(int32_t)wordAt(reader, fde + 8);
  return (start & ~(uintptr_t)CpuModeBit) == reader->reached &&
                 address - reader->reached < readFixed(reader, 4)
             ? fde
             : 0;
}

/// Stops before the size of the augmentation's data.
static bool readCie(struct Reader *reader, uintptr_t cie) {
  reader->at = cie + 8;
  const uint8_t version = readByte(reader);
  if ((version != 1 && version != 3) || readByte(reader) != 'z')
    return false;
  // Signal frames are known by their code.
  for (uint8_t letter = readByte(reader); letter != 0; letter = readByte(reader))
    if (letter == 'S' || reader->at - cie > ReadAhead)
      return false;
  reader->codeUnit = readNumber(reader, false);
  reader->dataUnit = (int32_t)readNumber(reader, true);
  reader->returnColumn = readByte(reader);
  return reader->returnColumn == CpuLink;
}

void clewFindCompilerRule(uintptr_t index, uintptr_t address, struct ClewFullRule *full) {
  struct Reader reader = {.windowStart = 1, .isGood = true, .address = address, .full = full};
  const uintptr_t fde = findFde(&reader, index, address);
  const uintptr_t cie = fde + 4 - wordAt(&reader, fde + 4);
  if (fde == 0 || !readCie(&reader, cie))
    return;
  *full = (struct ClewFullRule){{.status = ClewRuleKnown}, 1, {CpuLink}};
  for (unsigned reg = 0; reg < CpuRegisterCount; ++reg)
    if (CpuCalleeSaved >> reg & 1)
      full->columns[full->columnCount++] = (uint8_t)reg;
  for (unsigned i = 0; i < full->columnCount; ++i)
    full->rule.columns[i] = (struct ClewLocation){ClewInRegister, full->columns[i], 0};
  const bool hasCie = run(&reader, cie);
  reader.initial = full->rule;
  reader.at = fde + 16;
  if (!hasCie || !run(&reader, fde) || full->rule.base >= ClewMaxRegisters)
    full->rule.status = ClewRuleUnknown;
}

#endif
