// Writes a command's result so that nobody sees half of it, and a failure leaves the old file.
#pragma once

#include "disasm/support/files.h"

#include <llvm/Support/Error.h>

namespace clew::cli {

/// `-` is standard output. The error names the file.
llvm::Error writeFile(llvm::StringRef path, llvm::StringRef contents, FileMode mode = {});

} // namespace clew::cli
