#include "plugin/lldb/progress_bar.h"

#include <lldb/API/SBProgress.h>
#include <llvm/Support/raw_ostream.h>

#include <memory>
#include <utility>

namespace clew {

ProgressWatch showProgress(lldb::SBDebugger debugger, const std::string &moduleName) {
  // LLDB's status line waits for the target's lock, which is held throughout.
  if (llvm::errs().is_displayed())
    return ProgressWatch([debugger](unsigned percent) mutable {
      return ProgressWatch::drawOnTerminal(percent) && !debugger.InterruptRequested();
    });
  static constexpr unsigned whole = 100;
  std::shared_ptr<lldb::SBProgress> bar;
  return ProgressWatch([debugger, moduleName, bar, shown = 0U](unsigned percent) mutable {
    if (!bar)
      bar = std::make_shared<lldb::SBProgress>("Proving unwind plans", moduleName.c_str(), whole,
                                               debugger);
    if (percent > shown)
      bar->Increment(percent - std::exchange(shown, percent));
    return !debugger.InterruptRequested();
  });
}

} // namespace clew
