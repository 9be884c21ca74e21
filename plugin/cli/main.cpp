// The `clew` command: the analysis without a debugger.
#include "disasm/support/progress.h"
#include "disasm/support/text.h"
#include "plugin/cli/command.h"

#include <llvm/Support/WithColor.h>

#include <csignal>
#include <malloc.h>

int main(int argc, char **argv) {
  // Page faults are much of any run, so freed memory is kept for the next use.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  mallopt(M_TOP_PAD, 1 << 20);
  // A write past `ulimit -f` is then an error like a full disk, which LLVM's streams report here.
  std::signal(SIGXFSZ, SIG_IGN);
  llvm::install_fatal_error_handler([](void *, const char *reason, bool) {
    std::fprintf(stderr, "clew: error: %s\n", clew::printable(reason).c_str());
    std::_Exit(1);
  });
  const clew::ProgressWatch watch(clew::ProgressWatch::drawOnTerminal);
  using clew::cli::Command;
  llvm::cl::SetVersionPrinter([](llvm::raw_ostream &out) { out << "clew " CLEW_VERSION "\n"; });
  llvm::cl::HideUnrelatedOptions(clew::cli::category());
  for (Command *command : Command::all())
    llvm::cl::HideUnrelatedOptions(clew::cli::category(), *command);
  constexpr int usageError = 2;
  if (!llvm::cl::ParseCommandLineOptions(argc, argv, "proves unwind plans from machine code\n",
                                         &llvm::errs()))
    return usageError;

  for (const Command *command : Command::all()) {
    if (!*command)
      continue;
    llvm::Error failure = command->action();
    if (!failure)
      return 0;
    llvm::WithColor::error(llvm::errs(), "clew")
        << clew::printable(llvm::toString(std::move(failure))) << "\n";
    return 1;
  }
  llvm::WithColor::error(llvm::errs(), "clew") << "no subcommand given; see 'clew --help'\n";
  return usageError;
}
