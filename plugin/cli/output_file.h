// Writes a command's result so that nobody sees half of it, and a failure leaves the old file.
#pragma once

#include <llvm/Support/Error.h>
#include <llvm/Support/FileSystem.h>

namespace clew::cli {

/// `-` is standard output. The error names the file. LLVM's writeToOutput would do, but that it
/// takes each `%` in the path for a placeholder.
llvm::Error writeFile(llvm::StringRef path, llvm::StringRef contents,
                      std::optional<llvm::sys::fs::perms> permissions = {});

} // namespace clew::cli
