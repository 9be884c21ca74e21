// The way into the walker: prints the backtraces of a process, for people or as JSON.
#pragma once

#include "disasm/support/text.h"
#include "unwinders/process/process.h"

#include <llvm/Support/raw_ostream.h>

namespace clew {

struct Backtrace;

struct ReportOptions {
  bool asJson = false;
  bool scan = false;
  bool showsRegisters = false;
  /// For the JSON: the dump that it is from, where there are several.
  std::string source;
  /// The stack of the only thread, if it has been walked already.
  const Backtrace *recorded = nullptr;
  /// Is given the process's warnings before the stacks, and those about debug files after them.
  std::function<void(const std::string &)> warn = clew::warn;
};

/// docs/cores.md describes both forms.
void printBacktraces(const Process &process, const ReportOptions &options, llvm::raw_ostream &out);

} // namespace clew
