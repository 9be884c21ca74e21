// What a reader wants first of a crash, and what a script groups crashes by.
#pragma once

#include "unwinders/walker/process_code.h"
#include "unwinders/walker/walker.h"

namespace clew {

/// Such as "SIGSEGV" and "SEGV_MAPERR". Empty if there is no name.
llvm::StringRef nameOfSignal(const StoppedThread &thread, const Architecture &abi);
llvm::StringRef nameOfSignalCode(const StoppedThread &thread, const Architecture &abi);
/// Nothing unless the CPU raised the signal.
std::optional<Address> faultAddressOf(const StoppedThread &thread, const Architecture &abi);

/// A hash of the signal and of the innermost functions. It owes nothing to where modules were
/// loaded.
std::string signatureOf(const StoppedThread &thread, const Backtrace &stack, const Process &process,
                        ProcessCode &code);

} // namespace clew
