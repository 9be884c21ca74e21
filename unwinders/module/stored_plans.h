// Keeps a module's PlanTable in the cache. Every companion is written from it.
#pragma once

#include "unwinders/plans/plan_table.h"

#include <llvm/Support/MemoryBuffer.h>

namespace clew {

/// `key` is the module's.
std::optional<PlanTable> findStoredPlans(const std::string &key);
/// The same entry, read one function at a time. That spares most of the time that a large one
/// takes.
class StoredFunctions {
public:
  explicit StoredFunctions(const std::string &key);
  /// All the rules, and the function at `address` if there is one. Null if there is no entry. It
  /// lasts until the next call.
  const PlanTable *around(Address address);

private:
  std::unique_ptr<llvm::MemoryBuffer> file;
  /// Each function's end, and its bytes in the file.
  std::vector<std::pair<Address, llvm::StringRef>> index;
  PlanTable part;
};

/// If that fails, the next session is only slower.
void storePlans(const std::string &key, PlanTable &plans);

} // namespace clew
