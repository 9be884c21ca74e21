#include "plugin/lldb/versions.h"

#include <lldb/API/SBMutex.h>
#include <lldb/API/SBProgress.h>
#include <llvm/ADT/StringRef.h>

#include <utility>

// The calls that LLDB 19 lacks. Weak, they let the plugin load where they are missing.
asm(R"(
  .weak _ZN4lldb12SBBreakpoint13SetIsHardwareEb
  .weak _ZN4lldb10SBProgressC1EPKcS2_mRNS_10SBDebuggerE
  .weak _ZN4lldb10SBProgressD1Ev
  .weak _ZN4lldb10SBProgress9IncrementEmPKc
  .weak _ZNK4lldb8SBTarget11GetAPIMutexEv
  .weak _ZN4lldb7SBMutexC1ERKS0_
  .weak _ZN4lldb7SBMutexD1Ev
  .weak _ZNK4lldb7SBMutex4lockEv
  .weak _ZNK4lldb7SBMutex6unlockEv
  .weak _ZNK4lldb7SBMutex8try_lockEv
)");

namespace clew {
namespace {

unsigned hostVersion() {
  static const unsigned major = [] {
    unsigned number = 0;
    llvm::StringRef(lldb::SBDebugger::GetVersionString())
        .split("version ")
        .second.consumeInteger(10, number);
    return number;
  }();
  return major;
}

} // namespace

bool keepsSectionsUnderSymbolFile() { return hostVersion() >= 22; }

bool forgetsPlansOnSymbolFile() { return hostVersion() >= 21; }
bool unwindsSplitFunctions() { return hostVersion() >= 21; }
bool followsEveryPlan() { return hostVersion() >= 21; }
bool followsLinkAboveSignal() { return hostVersion() >= 21; }

void makeHardware(lldb::SBBreakpoint breakpoint) {
  if (hostVersion() >= 21)
    breakpoint.SetIsHardware(true);
}

std::function<void(unsigned)> progressReporter(const lldb::SBDebugger &debugger, const char *title,
                                               const std::string &details) {
  if (hostVersion() < 21)
    return {};
  return [owner = debugger, title, details, bar = std::shared_ptr<lldb::SBProgress>(),
          shown = 0U](unsigned percent) mutable {
    if (!bar)
      bar = std::make_shared<lldb::SBProgress>(title, details.c_str(), 100, owner);
    if (percent > shown)
      bar->Increment(percent - std::exchange(shown, percent));
  };
}

// That of LLDB 21 cannot be tried, which makes it of no use in a stop hook.
bool TargetMutex::exists() { return hostVersion() >= 22; }

TargetMutex::TargetMutex(const lldb::SBTarget &target)
    : mutex(exists() ? std::make_shared<lldb::SBMutex>(target.GetAPIMutex()) : nullptr) {}

void TargetMutex::lock() const {
  if (mutex)
    mutex->lock();
}

void TargetMutex::unlock() const {
  if (mutex)
    mutex->unlock();
}

bool TargetMutex::try_lock() const { return !mutex || mutex->try_lock(); }

} // namespace clew
