#include "plugin/lldb/progress_bar.h"

#include "plugin/lldb/versions.h"

#include <llvm/Support/raw_ostream.h>

namespace clew {

ProgressWatch showProgress(lldb::SBDebugger debugger, const std::string &moduleName) {
  // LLDB's status line waits for the target's lock, which is held throughout. So its own bar is for
  // clients only.
  const auto report = llvm::errs().is_displayed()
                          ? nullptr
                          : progressReporter(debugger, "Proving unwind plans", moduleName);
  return ProgressWatch([debugger, report](unsigned percent) mutable {
    if (report)
      report(percent);
    return (report || ProgressWatch::drawOnTerminal(percent)) && !debugger.InterruptRequested();
  });
}

} // namespace clew
