#include "table.h"

#include <string.h>

enum { WindowSize = 128 };

/// Reads bytes in order. Past the end it yields zeros, and is no longer good.
struct Cursor {
  const uint8_t *next;
  const uint8_t *end;
  /// What is yet to come into `next`.
  struct ClewBytes rest;
  bool isGood;
  uint8_t window[WindowSize];
};

uint64_t clewLittleEndian(const uint8_t *bytes, unsigned size) {
  uint64_t value = 0;
  while (size-- > 0)
    value = value << 8 | bytes[size];
  return value;
}

static uint32_t word32(const uint8_t *bytes) {
  return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

uint64_t clewHash(uint64_t hash, const uint8_t *bytes, size_t size) {
  for (size_t i = 0; i < size; ++i)
    hash = (hash ^ bytes[i]) * UINT64_C(0x100000001b3);
  return hash;
}

bool clewHasRightChecksum(const uint8_t *table, size_t size) {
  return size >= ClewTrailerSize && word32(table + size - 4) == size &&
         word32(table + size - ClewTrailerSize) ==
             (uint32_t)clewHash(CLEW_HASH_SEED, table, size - ClewTrailerSize);
}

/// The bytes at `offset`, in place or in `buffer`. Null if they are not all there.
static const uint8_t *fetch(const struct ClewBytes *bytes, size_t offset, size_t size,
                            uint8_t *buffer) {
  if (offset > bytes->size || size > bytes->size - offset)
    return NULL;
  if (!bytes->copy)
    return bytes->start + offset;
  return bytes->copy(buffer, bytes->start + offset, size) ? buffer : NULL;
}

static bool refill(struct Cursor *cursor) {
  struct ClewBytes *rest = &cursor->rest;
  const size_t size = rest->copy && rest->size > WindowSize ? WindowSize : rest->size;
  const uint8_t *bytes = size == 0 ? NULL : fetch(rest, 0, size, cursor->window);
  if (!bytes)
    return cursor->isGood = false;
  cursor->next = bytes;
  cursor->end = bytes + size;
  rest->start += size;
  rest->size -= size;
  return true;
}

static uint8_t readByte(struct Cursor *cursor) {
  return cursor->next != cursor->end || refill(cursor) ? *cursor->next++ : 0;
}

static uint8_t readBelow(struct Cursor *cursor, unsigned limit) {
  const uint8_t value = readByte(cursor);
  if (value < limit)
    return value;
  cursor->isGood = false;
  return 0;
}

static uint32_t readNumber(struct Cursor *cursor) {
  uint32_t value = 0;
  for (unsigned shift = 0; shift < 32; shift += 7) {
    const uint8_t byte = readByte(cursor);
    value |= (uint32_t)(byte & 0x7f) << shift;
    if (byte < 0x80)
      return value;
  }
  cursor->isGood = false;
  return 0;
}

static int32_t readSigned(struct Cursor *cursor) {
  const uint32_t zigzag = readNumber(cursor);
  return (int32_t)((zigzag >> 1) ^ (0 - (zigzag & 1)));
}

bool clewOpenTable(struct ClewTable *table, struct ClewBytes bytes) {
  // Even a table with no blocks has this much, with its trailer.
  uint8_t buffer[ClewHeaderSize + ClewMaxColumns - ClewShortColumns];
  const uint8_t *header = fetch(&bytes, 0, sizeof buffer, buffer);
  if (!header || word32(header) != word32((const uint8_t *)CLEW_TABLE_MAGIC))
    return false;
  const uint64_t version = clewLittleEndian(header + 4, 2);
  if (version < 1 || version > ClewTableVersion ||
      header[15] > (version == 1 ? ClewShortColumns : ClewMaxColumns))
    return false;
  table->bytes = bytes;
  table->headerSize = (uint32_t)clewLittleEndian(header + 6, 2);
  table->machine = (uint16_t)clewLittleEndian(header + 8, 2);
  table->wordSize = header[10];
  table->isBigEndian = header[11] != 0;
  table->advanceUnit = header[12];
  table->stackPointer = header[13];
  table->pushedByCall = header[14];
  table->columnCount = header[15];
  unsigned allRegisters = table->stackPointer;
  for (unsigned i = 0; i < ClewMaxColumns; ++i)
    allRegisters |= table->columns[i] = i < ClewShortColumns ? header[16 + i]
                                        : i < table->columnCount
                                            ? header[ClewHeaderSize + i - ClewShortColumns]
                                            : 0;
  table->blockCount = word32(header + 28);
  table->base = clewLittleEndian(header + 32, 8);
  table->moduleSize = word32(header + 40);
  table->identity.address = table->base + word32(header + 44);
  table->identity.size = word32(header + 48);
  table->identity.hash = clewLittleEndian(header + 52, 8);
  return table->headerSize >= ClewHeaderSize && table->columnCount >= 1 &&
         allRegisters < ClewMaxRegisters &&
         table->headerSize + ((uint64_t)table->blockCount * ClewIndexEntrySize) + ClewTrailerSize <=
             bytes.size;
}

static struct ClewLocation atCfa(uint32_t depth) {
  return (struct ClewLocation){ClewAtCfa, 0, (int32_t)(0 - depth)};
}

static struct ClewLocation onEntry(const struct ClewTable *table, unsigned column) {
  if (column == 0 && table->pushedByCall != 0)
    return atCfa(table->pushedByCall);
  return (struct ClewLocation){ClewInRegister, table->columns[column], 0};
}

static void setCfa(struct ClewRule *rule, uint8_t base, int32_t offset) {
  rule->base = base;
  rule->offset = offset;
  rule->isIndirect = false;
  rule->addend = 0;
}

static void grow(struct ClewRule *rule, uint32_t size) {
  rule->offset = (int32_t)((uint32_t)rule->offset + size);
}

static void shrink(const struct ClewTable *table, struct ClewRule *rule, uint32_t size) {
  grow(rule, 0 - size);
  for (unsigned i = 0; i < table->columnCount; ++i)
    if (rule->columns[i].kind == ClewAtCfa && (int64_t)rule->columns[i].offset + rule->offset < 0)
      rule->columns[i] = onEntry(table, i);
}

static void locate(const struct ClewTable *table, struct Cursor *cursor, struct ClewRule *rule) {
  const uint8_t column = readBelow(cursor, table->columnCount);
  struct ClewLocation *location = &rule->columns[column];
  location->kind = readBelow(cursor, ClewAtRegister + 1);
  location->base = readBelow(cursor, ClewMaxRegisters);
  location->offset = readSigned(cursor);
  const uint8_t last = location->base;
  const int32_t run = location->kind == ClewLost ? location->offset : 0;
  if (run > column + 1 || run > last + 1)
    cursor->isGood = false;
  for (int32_t i = 0; i < run && cursor->isGood; ++i)
    rule->columns[column - i] = (struct ClewLocation){ClewInRegister, (uint8_t)(last - i), 0};
}

/// Returns how many bytes it skips.
static uint32_t runExtended(const struct ClewTable *table, struct Cursor *cursor,
                            struct ClewRule *rule) {
  switch (readByte(cursor)) {
  case ClewExtendedSkip:
    return readNumber(cursor);
  case ClewExtendedOutermost:
    rule->status = ClewRuleOutermost;
    break;
  case ClewExtendedIndirectCfa:
    rule->isIndirect = true;
    rule->addend = readSigned(cursor);
    break;
  case ClewExtendedLocate:
    locate(table, cursor, rule);
    break;
  default:
    cursor->isGood = false;
  }
  return 0;
}

/// Returns how many bytes it skips.
static uint32_t runOperation(const struct ClewTable *table, struct Cursor *cursor, unsigned code,
                             struct ClewMachine *machine) {
  struct ClewRule *rule = &machine->rule;
  const bool leaves =
      code == ClewOpEntry || code == ClewOpUnknown || code == ClewOpPop || code == ClewOpShrink;
  if (leaves && !machine->isLeaving)
    machine->remembered = *rule;
  machine->isLeaving = leaves;
  switch (code) {
  case ClewOpEntry:
    rule->status = ClewRuleKnown;
    setCfa(rule, table->stackPointer, table->pushedByCall);
    for (unsigned i = 0; i < table->columnCount; ++i)
      rule->columns[i] = onEntry(table, i);
    break;
  case ClewOpUnknown:
    rule->status = ClewRuleUnknown;
    break;
  case ClewOpRecall:
    *rule = machine->remembered;
    break;
  case ClewOpPop:
  case ClewOpShrink:
    shrink(table, rule, (code == ClewOpPop ? 1 : readNumber(cursor)) * table->wordSize);
    break;
  case ClewOpGrow:
    grow(rule, readNumber(cursor) * table->wordSize);
    break;
  case ClewOpCfa: {
    const uint8_t base = readBelow(cursor, ClewMaxRegisters);
    setCfa(rule, base, readSigned(cursor));
    break;
  }
  case ClewOpExtended:
    return runExtended(table, cursor, rule);
  default:
    if (code >= ClewOpSave) {
      rule->columns[code - ClewOpSave] = atCfa(readNumber(cursor) * table->wordSize);
    } else {
      grow(rule, table->wordSize);
      rule->columns[code - ClewOpPush] = atCfa((uint32_t)rule->offset);
    }
  }
  return 0;
}

bool clewRunOperations(const struct ClewTable *table, struct ClewBytes operations,
                       uint32_t distance, struct ClewMachine *machine) {
  struct Cursor cursor;
  cursor.next = cursor.end = NULL;
  cursor.rest = operations;
  cursor.isGood = true;
  uint64_t reached = 0;
  while (cursor.isGood && (cursor.next != cursor.end || cursor.rest.size != 0)) {
    const uint8_t byte = readByte(&cursor);
    uint64_t advance = byte >> ClewOpBits;
    if (advance == ClewLongAdvance)
      advance += readNumber(&cursor);
    reached += advance * table->advanceUnit;
    if (reached > distance)
      break;
    reached += runOperation(table, &cursor, byte & ((1U << ClewOpBits) - 1), machine);
  }
  return cursor.isGood;
}

void clewFindRule(const struct ClewTable *table, uint64_t address, struct ClewRule *rule) {
  rule->status = ClewRuleUnknown;
  if (address - table->base >= table->moduleSize)
    return;
  const uint32_t wanted = (uint32_t)(address - table->base);
  const size_t limit = table->bytes.size - ClewTrailerSize;
  uint32_t blockAddress = 0;
  size_t start = limit;
  size_t end = limit;
  for (uint32_t low = 0, high = table->blockCount; low < high;) {
    const uint32_t middle = low + ((high - low) / 2);
    uint8_t buffer[ClewIndexEntrySize];
    const uint8_t *entry =
        fetch(&table->bytes, table->headerSize + (middle * sizeof buffer), sizeof buffer, buffer);
    if (!entry)
      return;
    if (word32(entry) <= wanted) {
      blockAddress = word32(entry);
      start = word32(entry + 4);
      low = middle + 1;
    } else {
      end = word32(entry + 4);
      high = middle;
    }
  }
  if (start > end || end > limit || end - start > ClewMaxBlockSize)
    return;
  const struct ClewBytes block = {table->bytes.start + start, end - start, table->bytes.copy};
  struct ClewMachine machine;
  memset(&machine, 0, sizeof machine);
  if (clewRunOperations(table, block, wanted - blockAddress, &machine))
    *rule = machine.rule;
}
