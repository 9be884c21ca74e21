// A Windows minidump. It seldom holds any code, so the modules' files stand in for that.
#pragma once

#include "unwinders/process/core_file.h"

namespace clew {

bool isMinidump(llvm::StringRef path);

/// Errors name the file at fault. A program that the dump does not list is one.
llvm::Expected<std::unique_ptr<Process>>
openMinidump(llvm::StringRef dumpPath, llvm::StringRef programPath, const SearchPaths &paths);

} // namespace clew
