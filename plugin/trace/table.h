// The table's format, and its reader, which trusts no byte and depends on no CPU or system.
// docs/table-format.md is the specification. The writer, in unwinders/writers/trace/, shares this
// file.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(hidden)

#define CLEW_TABLE_MAGIC "CLEW"
#define CLEW_HASH_SEED UINT64_C(0xcbf29ce484222325)

enum {
  /// Version 2 only adds columns, so a table that needs no more is written as version 1.
  ClewTableVersion = 2,
  ClewHeaderSize = 60,
  ClewIndexEntrySize = 8,
  /// A checksum, then the table's size.
  ClewTrailerSize = 8,
  /// The return address is column 0. The others are the callee-saved general registers.
  ClewMaxColumns = 16,
  /// Those that version 1 has, and that have operations of their own.
  ClewShortColumns = 12,
  /// Registers have their DWARF numbers, which are below this.
  ClewMaxRegisters = 32,
  ClewMaxBlockSize = 4096,
};

/// An operation is a byte: an advance in the high bits, and one of these in the low bits.
enum {
  ClewOpPush = 0,
  ClewOpSave = ClewOpPush + ClewShortColumns,
  ClewOpEntry = ClewOpSave + ClewShortColumns,
  ClewOpUnknown,
  ClewOpRecall,
  ClewOpPop,
  ClewOpShrink,
  ClewOpGrow,
  ClewOpCfa,
  ClewOpExtended,
  ClewOpBits = 5,
  /// This advance has the rest of the distance in a number after it.
  ClewLongAdvance = 7,
};

enum { ClewExtendedSkip, ClewExtendedOutermost, ClewExtendedIndirectCfa, ClewExtendedLocate };
enum { ClewRuleUnknown, ClewRuleKnown, ClewRuleOutermost };
enum { ClewLost, ClewInRegister, ClewAtCfa, ClewAtRegister };

struct ClewLocation {
  uint8_t kind;
  uint8_t base;
  int32_t offset;
};

struct ClewRule {
  /// Unless it is ClewRuleKnown, the other fields mean nothing.
  uint8_t status;
  /// The CFA is `base + offset`, or if indirect `[base + offset] + addend`.
  uint8_t base;
  bool isIndirect;
  int32_t offset;
  int32_t addend;
  struct ClewLocation columns[ClewMaxColumns];
};

/// The bytes of a table.
struct ClewBytes {
  const uint8_t *start;
  size_t size;
  /// Null for a plain buffer. Otherwise all reading goes through it, and it may fail.
  bool (*copy)(void *to, const void *from, size_t size);
};

/// Bytes of a module that tell it from any other: its build ID, or else its code.
struct ClewIdentity {
  uint64_t address;
  uint64_t hash;
  uint32_t size;
};

struct ClewTable {
  struct ClewBytes bytes;
  /// The module's lowest address as it was linked, and the distance to its highest.
  uint64_t base;
  uint32_t moduleSize;
  struct ClewIdentity identity;
  uint32_t headerSize;
  uint32_t blockCount;
  uint16_t machine;
  uint8_t wordSize;
  bool isBigEndian;
  uint8_t advanceUnit;
  uint8_t stackPointer;
  uint8_t pushedByCall;
  uint8_t columnCount;
  uint8_t columns[ClewMaxColumns];
};

/// What operations act on. A block starts with all of it zero.
struct ClewMachine {
  struct ClewRule rule;
  struct ClewRule remembered;
  /// Whether the last operation took a frame down.
  bool isLeaving;
};

/// False if the header is damaged or of a later version.
bool clewOpenTable(struct ClewTable *table, struct ClewBytes bytes);

/// `address` is as linked. Where the table is damaged, the rule is unknown.
void clewFindRule(const struct ClewTable *table, uint64_t address, struct ClewRule *rule);

/// Runs the operations that take effect within `distance` bytes. False if one is damaged.
bool clewRunOperations(const struct ClewTable *table, struct ClewBytes operations,
                       uint32_t distance, struct ClewMachine *machine);

/// Reads the whole of a plain buffer.
bool clewHasRightChecksum(const uint8_t *table, size_t size);

/// A little-endian integer of up to 8 bytes.
uint64_t clewLittleEndian(const uint8_t *bytes, unsigned size);

/// 64-bit FNV-1a. `hash` is CLEW_HASH_SEED, or the hash of the bytes before these.
uint64_t clewHash(uint64_t hash, const uint8_t *bytes, size_t size);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
