#include "disasm/support/crash_guard.h"

#include <llvm/Support/CrashRecoveryContext.h>

#include <mutex>

namespace clew {

bool survives(llvm::function_ref<void()> read) {
  // Signal handlers are the host's, so they are only borrowed, and by one thread at a time.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  llvm::CrashRecoveryContext::Enable();
  const bool hasSurvived = llvm::CrashRecoveryContext().RunSafely(read);
  llvm::CrashRecoveryContext::Disable();
  return hasSurvived;
}

} // namespace clew
