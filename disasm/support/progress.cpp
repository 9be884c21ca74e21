#include "disasm/support/progress.h"

#include <llvm/Support/raw_ostream.h>

namespace clew {
namespace {

constexpr unsigned whole = 100;

ProgressWatch *&innermost() {
  static thread_local ProgressWatch *watch = nullptr;
  return watch;
}

} // namespace

ProgressWatch::ProgressWatch(Listener listener, std::chrono::milliseconds silence)
    : listener(std::move(listener)), silence(silence), outer(std::exchange(innermost(), this)) {}

ProgressWatch::~ProgressWatch() { innermost() = outer; }

ProgressWatch::Listener ProgressWatch::current() {
  return innermost() ? innermost()->listener : [](unsigned) { return true; };
}

std::chrono::milliseconds ProgressWatch::currentSilence() {
  return innermost() ? innermost()->silence : std::chrono::milliseconds();
}

bool ProgressWatch::drawOnTerminal(unsigned percent) {
  if (llvm::errs().is_displayed())
    llvm::errs() << "\r\033[K" + (percent == whole
                                      ? ""
                                      : "clew: analysing, " + std::to_string(percent) + "%");
  return true;
}

Progress::Progress(std::uint64_t total) : total(total) {
  nextReport += ProgressWatch::currentSilence();
}

Progress::~Progress() {
  if (hasReported)
    innermost()->listener(whole);
}

void Progress::report() {
  if (!innermost() || interrupted || Clock::now() < nextReport)
    return;
  nextReport = Clock::now() + std::chrono::milliseconds(100);
  hasReported = true;
  // Code that is analysed twice counts twice.
  interrupted =
      !innermost()->listener(std::min<std::uint64_t>(whole * done / (total + 1), whole - 1));
}

} // namespace clew
