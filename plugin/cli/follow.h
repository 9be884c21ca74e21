// `--follow`: watches a serial monitor's output for the end of each fault's report.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/raw_ostream.h>

namespace clew::cli {

/// Copies standard input to `echo` until it ends. `explain` is given the text of what may be a
/// whole report, and returns whether it found a fault in it.
void follow(llvm::raw_ostream &echo, llvm::function_ref<bool(llvm::StringRef)> explain);

} // namespace clew::cli
