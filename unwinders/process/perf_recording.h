// The modules in a `perf.data`.
#pragma once

#include "disasm/support/byte_writer.h"

#include <llvm/Support/Error.h>

#include <map>

namespace clew {

/// Each file that was mapped as code, with its build ID if the recording has that.
llvm::Expected<std::map<std::string, Bytes>> readRecordedModules(llvm::StringRef recording);

} // namespace clew
