// The text of `clew status`, which is the same in every debugger.
#pragma once

#include "unwinders/module/cache.h"

namespace clew {

struct ModuleStatus {
  std::string name;
  /// Why the module is left to the debugger, or empty.
  std::string failure;
  bool isOnlyInMemory = false;
  /// Empty until the module has been analysed.
  std::optional<PlanSummary> summary;
  /// Until then, the share of its code that the compiler's CFI covers, from 0 to 1.
  double compilerShare = 0;
};

std::string describeStatus(llvm::StringRef debugger, bool isOn,
                           llvm::ArrayRef<ModuleStatus> modules);

} // namespace clew
