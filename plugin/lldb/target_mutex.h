// A target's API lock, as far as the SB API of this LLDB offers it: from 21 on, and `try_lock` from
// 22 on. Without the lock no thread of Clew's may touch a target; see EventWatcher.
#pragma once

#include <lldb/API/SBTarget.h>
#include <llvm/Config/llvm-config.h>

#if LLVM_VERSION_MAJOR >= 21
#include <lldb/API/SBMutex.h>
#endif

namespace clew {

// NOLINTBEGIN(readability-identifier-naming): std::unique_lock calls `try_lock`.
#if LLVM_VERSION_MAJOR >= 21
class TargetMutex : public lldb::SBMutex {
public:
  static constexpr bool exists = true;
  static constexpr bool canBeTried = LLVM_VERSION_MAJOR >= 22;
  explicit TargetMutex(const lldb::SBTarget &target) : SBMutex(target.GetAPIMutex()) {}
#if LLVM_VERSION_MAJOR == 21
  static bool try_lock() { return false; }
#endif
};
#else
class TargetMutex {
public:
  static constexpr bool exists = false;
  static constexpr bool canBeTried = false;
  explicit TargetMutex(const lldb::SBTarget & /*target*/) {}
  static void lock() {}
  static void unlock() {}
  static bool try_lock() { return false; }
};
#endif
// NOLINTEND(readability-identifier-naming)

} // namespace clew
