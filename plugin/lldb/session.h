// Keeps the companions of one debugger's modules in step with its targets.
#pragma once

#include "plugin/lldb/background_analysis.h"
#include "plugin/lldb/memory/memory_modules.h"
#include "plugin/lldb/process_files.h"
#include "plugin/lldb/tracked_module.h"
#include "unwinders/module/return_address.h"

#include <lldb/API/SBDebugger.h>
#include <lldb/API/SBFrame.h>

#include <atomic>
#include <mutex>
#include <set>

namespace clew {

/// How much of the stacks LLDB is about to unwind.
struct StackReach {
  std::uint32_t frames = 0;
  bool allThreads = false;
};

/// A step looks at the frame and its caller. Unwinding more would cost as much as the step.
inline constexpr std::uint32_t nearFrames = 2;

/// Where it is not known how many are wanted. Unwinding all of a runaway recursion takes long.
inline constexpr std::uint32_t manyFrames = 256;

class Session {
public:
  explicit Session(const lldb::SBDebugger &debugger);

  /// Attaches the companions that are due, or detaches all if Clew is off. Does nothing while the
  /// process runs.
  void synchronize(const lldb::SBTarget &target, StackReach reach = {}, Need need = Need::Now);
  /// Before a target is made: starts on those of the files that will be due.
  void anticipate(llvm::ArrayRef<llvm::StringRef> paths);
  /// Before a run: LLDB would notice a rebuilt program too late for its breakpoints.
  void reloadRebuiltModules(const lldb::SBTarget &target);
  /// Before a breakpoint is set: one in a module for code with no file would go when that does.
  void removeMemoryModules(const lldb::SBTarget &target);
  /// The rule at an address that no file accounts for. Absent if that is not what it is.
  /// `frame` is the one that the address is for, or invalid.
  std::optional<std::string> explainMemory(lldb::SBTarget target, Address address,
                                           const lldb::SBFrame &frame);

  /// As in misread_frames.h.
  std::optional<std::uint32_t> misreadFrame(lldb::SBThread thread);

  ProcessStack &processStack() { return memoryModules.exceptions.processStack; }

  bool isEnabled() const { return enabled; }
  /// Also gives the modules that could not be handled another try.
  void setEnabled(bool value);

  TrackedModule recordOf(const lldb::SBTarget &target, const lldb::SBModule &module);

private:
  class Lock;

  TrackedModule &track(const lldb::SBModule &module);
  void synchronizeModules(lldb::SBTarget target, Need need);
  void attachAlongStack(const lldb::SBTarget &target, lldb::SBThread thread, std::uint32_t frames);
  /// Returns whether it tried to attach a companion.
  bool providePlan(lldb::SBTarget target, const lldb::SBFrame &frame);
  /// For a frame whose table is wrong, or that cannot be the caller of the one before it. Returns
  /// whether it gave LLDB new plans.
  bool checkFrame(const lldb::SBTarget &target, const lldb::SBFrame &frame);
  /// For a frame whose caller needs a register that LLDB has only in the innermost frame: the
  /// length of a vector, or a scratch register that this frame leaves alone.
  bool supplyCaller(const lldb::SBTarget &target, const lldb::SBFrame &frame);
  bool isUnderCfi(const lldb::SBFrame &frame);
  /// Whether it is under the compiler's CFI, in a module that has no companion.
  bool isPlain(const lldb::SBFrame &frame);
  bool isOutermost(const lldb::SBTarget &target, const lldb::SBFrame &frame);
  ModuleAddress locate(lldb::SBTarget target, FrameAddress frame);
  /// For the last frame, if its module has no rule for it. Returns whether it got one.
  bool followFramePointer(const lldb::SBTarget &target, const lldb::SBFrame &last);
  bool patch(const lldb::SBTarget &target, const lldb::SBModule &module,
             const std::optional<Patch> &patch);
  /// Returns whether it tried, and did not put it off.
  bool attach(const lldb::SBTarget &target, TrackedModule &tracked);
  /// Takes the companion away if the process has another build.
  void checkAgainstProcess(const lldb::SBTarget &target, TrackedModule &tracked);
  /// Records the outcome of attaching or detaching, and warns of a failure.
  void settle(TrackedModule &tracked, llvm::Expected<TrackedModule> outcome);
  void forgetUnusedModules();

  lldb::SBDebugger debugger;
  std::atomic<bool> enabled = true;
  /// Whether the user has typed `clew on`, and so wants plans even at a price.
  std::atomic<bool> isAskedFor = false;
  std::recursive_mutex mutex;
  BackgroundAnalysis background;
  ScratchFolder scratch;
  MemoryModules memoryModules{scratch};
  ProcessFiles processFiles{scratch};
  /// The plain frames that have passed their checks, each as its callee's pc and its own. They hold
  /// while the process and its modules stay the same.
  std::set<std::pair<Address, Address>> plainFrames;
  std::uint32_t lastProcess = 0;
  std::vector<lldb::SBModule> lastModules;
  /// Those of them that have a companion or need one, unless something has changed since.
  std::optional<std::vector<lldb::SBModule>> activeModules;
  /// The latest stack that was plain as far as it was checked, for moving up and down in it.
  struct CheckedStack {
    std::uint32_t stop, thread, frames;
    Address pc, sp;

    bool operator==(const CheckedStack &) const = default;
  };
  std::optional<CheckedStack> plainStack;
  /// By file name, of which LLDB keeps one copy for good.
  std::multimap<const char *, TrackedModule> modules;
};

} // namespace clew
