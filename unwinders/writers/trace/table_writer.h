// Writes the compact table that libclew-trace reads. docs/table-format.md is the specification.
#pragma once

#include "plugin/trace/table.h"
#include "unwinders/module/module.h"
#include "unwinders/writers/trace/table_rows.h"

namespace clew {

/// What a table says of its module, besides the rules.
struct TableSubject {
  std::uint16_t machine = 0;
  bool isBigEndian = false;
  /// All that is loaded. It has every row in it, and is smaller than 4 GiB.
  AddressRange extent;
  ClewIdentity identity{};
};

Bytes encodeTable(const Architecture &abi, const TableSubject &subject,
                  llvm::ArrayRef<TableRow> rows);

/// Analyses the module, and encodes the result.
llvm::Expected<Bytes> writeTable(const Module &files);

/// The hash that a ClewIdentity has.
inline std::uint64_t identityHash(llvm::ArrayRef<std::uint8_t> bytes) {
  return clewHash(CLEW_HASH_SEED, bytes.data(), bytes.size());
}

} // namespace clew
