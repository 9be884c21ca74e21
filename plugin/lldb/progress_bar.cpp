#include "plugin/lldb/progress_bar.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/Support/raw_ostream.h>

#if LLVM_VERSION_MAJOR >= 21
#include <lldb/API/SBProgress.h>
#endif

#include <memory>
#include <utility>

namespace clew {

ProgressWatch showProgress(lldb::SBDebugger debugger,
                           [[maybe_unused]] const std::string &moduleName) {
#if LLVM_VERSION_MAJOR >= 21
  // LLDB's status line waits for the target's lock, which is held throughout. So this is for
  // clients.
  if (!llvm::errs().is_displayed()) {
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
#endif
  return ProgressWatch([debugger](unsigned percent) mutable {
    return ProgressWatch::drawOnTerminal(percent) && !debugger.InterruptRequested();
  });
}

} // namespace clew
