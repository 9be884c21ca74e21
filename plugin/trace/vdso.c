#include "vdso.h"

/// DWARF's call frame instructions. The first three have an operand in their low six bits.
enum {
  AdvanceShort = 1,
  Offset = 2,
  Restore = 3,
  Nop = 0,
  Advance1 = 2,
  Advance2 = 3,
  RememberState = 10,
  RestoreState = 11,
  DefineCfa = 12,
  DefineCfaRegister = 13,
  DefineCfaOffset = 14,
  /// AArch64's. Signatures are stripped in any case.
  NegateSigning = 0x2d,
  ArgumentsSize = 0x2e,
};

struct Reader {
  const uint8_t *at;
  uintptr_t reached;
  uint32_t codeUnit;
  int32_t dataUnit;
  struct ClewFullRule *full;
  struct ClewRule initial;
  struct ClewRule remembered;
  bool remembers;
};

static uint32_t readNumber(struct Reader *reader) {
  uint32_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    const uint8_t byte = *reader->at++;
    value |= (uint32_t)(byte & 0x7f) << (shift % 32);
    if (byte < 0x80)
      return value;
  }
}

static void locate(struct Reader *reader, unsigned reg, const struct ClewLocation *location) {
  struct ClewFullRule *full = reader->full;
  for (unsigned i = 0; i < full->columnCount; ++i)
    if (full->columns[i] == reg)
      full->rule.columns[i] = location ? *location : reader->initial.columns[i];
}

static bool runLongInstruction(struct Reader *reader, uint8_t code) {
  struct ClewRule *rule = &reader->full->rule;
  switch (code) {
  case Advance1:
    reader->reached += *reader->at++ * reader->codeUnit;
    return true;
  case Advance2:
    reader->reached += (uintptr_t)clewLittleEndian(reader->at, 2) * reader->codeUnit;
    reader->at += 2;
    return !CLEW_IS_BIG_ENDIAN;
  case RememberState:
    reader->remembered = *rule;
    return (reader->remembers = !reader->remembers);
  case RestoreState:
    *rule = reader->remembered;
    return !(reader->remembers = !reader->remembers);
  case DefineCfa:
  case DefineCfaRegister:
    rule->base = (uint8_t)readNumber(reader);
    if (code == DefineCfa)
      rule->offset = (int32_t)readNumber(reader);
    return rule->base < CpuRegisterCount;
  case DefineCfaOffset:
    rule->offset = (int32_t)readNumber(reader);
    return true;
  case ArgumentsSize:
    readNumber(reader);
    return true;
  default:
    return code == Nop || code == NegateSigning;
  }
}

/// Runs the rest of the CIE or FDE at `record`.
static bool run(struct Reader *reader, const uint8_t *record, uintptr_t address) {
  const uint32_t augmentationSize = readNumber(reader);
  reader->at += augmentationSize;
  while (reader->at < record + 4 + clewWordAt(record) && reader->reached <= address) {
    const uint8_t code = *reader->at++;
    const unsigned operand = code & 0x3f;
    if (code >> 6 == AdvanceShort) {
      reader->reached += operand * reader->codeUnit;
    } else if (code >> 6 == Offset) {
      const int32_t offset = (int32_t)readNumber(reader) * reader->dataUnit;
      locate(reader, operand, &(struct ClewLocation){ClewAtCfa, 0, offset});
    } else if (code >> 6 == Restore) {
      locate(reader, operand, NULL);
    } else if (!runLongInstruction(reader, code)) {
      return false;
    }
  }
  return true;
}

static const uint8_t *findFde(const uint8_t *index, uintptr_t address, uintptr_t *start) {
  // Version 1, with a sorted table of signed 32-bit offsets.
  static const uint8_t usualForm[] = {1, 0x1b, 0x03, 0x3b};
  if (clewWordAt(index) != clewWordAt(usualForm))
    return NULL;
  const uint8_t *entry = index + 12;
  for (uint32_t count = clewWordAt(index + 8); count > 0; --count, entry += 8) {
    const uint8_t *fde = index + (int32_t)clewWordAt(entry + 4);
    *start = (uintptr_t)index + (uintptr_t)(int32_t)clewWordAt(entry);
    if (address - *start < clewWordAt(fde + 12))
      return fde;
  }
  return NULL;
}

void clewFindVdsoRule(const uint8_t *index, uintptr_t address, struct ClewFullRule *full) {
  struct Reader reader = {.full = full};
  const uint8_t *fde = findFde(index, address, &reader.reached);
  const uint8_t *cie = fde ? fde + 4 - clewWordAt(fde + 4) : NULL;
  // Version 1, with only the encoding of addresses added, and units that fit a byte each.
  static const uint8_t usualForm[] = {1, 'z', 'R', 0};
  if (!cie || clewWordAt(cie + 8) != clewWordAt(usualForm) || cie[14] != CpuLink || cie[16] != 0x1b)
    return;
  reader.codeUnit = cie[12];
  reader.dataUnit = (cie[13] ^ 0x40) - 0x40;

  *full = (struct ClewFullRule){.columnCount = 1, .columns = {CpuLink}};
  for (unsigned reg = 0; reg < CpuRegisterCount; ++reg)
    if (CpuCalleeSaved >> reg & 1)
      full->columns[full->columnCount++] = (uint8_t)reg;
  for (unsigned i = 0; i < full->columnCount; ++i)
    full->rule.columns[i] = (struct ClewLocation){ClewInRegister, full->columns[i], 0};
  reader.at = cie + 15;
  if (!run(&reader, cie, address))
    return;
  reader.initial = full->rule;
  reader.at = fde + 16;
  if (run(&reader, fde, address))
    full->rule.status = ClewRuleKnown;
}
