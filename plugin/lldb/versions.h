// All that differs between the LLDBs that one build of the plugin runs in.
#pragma once

#include <lldb/API/SBBreakpoint.h>
#include <lldb/API/SBDebugger.h>
#include <lldb/API/SBTarget.h>

#include <functional>
#include <memory>
#include <string>

namespace lldb {
class SBMutex;
} // namespace lldb

namespace clew {

/// Whether a module with DWARF keeps its sections, and so its breakpoints, when it gets a symbol
/// file.
bool keepsSectionsUnderSymbolFile();

/// Whether a symbol file that is added to a module replaces the plans that LLDB has drawn for it.
bool forgetsPlansOnSymbolFile();

/// Whether a function may have several address ranges, which is the one way to keep LLDB from
/// preferring its own reading of the code; see subprograms.h.
bool unwindsSplitFunctions();

/// Whether it never prefers its own reading of the code; see misread_frames.h.
bool followsEveryPlan();

/// Whether a frame that a signal interrupted can have its return address in the link register.
bool followsLinkAboveSignal();

/// Does nothing where the API has no call for it.
void makeHardware(lldb::SBBreakpoint breakpoint);

/// Reports a task's progress to the debugger's clients, in percent. Empty if it cannot.
std::function<void(unsigned)> progressReporter(const lldb::SBDebugger &debugger, const char *title,
                                               const std::string &details);

/// A target's API lock, as far as this LLDB offers it. Without the lock no thread of Clew's may
/// touch a target; see EventWatcher.
class TargetMutex {
public:
  static bool exists();

  explicit TargetMutex(const lldb::SBTarget &target);
  void lock() const;
  void unlock() const;
  // NOLINTNEXTLINE(readability-identifier-naming): std::unique_lock calls it.
  bool try_lock() const;

private:
  std::shared_ptr<lldb::SBMutex> mutex;
};

} // namespace clew
