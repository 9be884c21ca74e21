// Opens a core or a minidump in whatever form it was stored.
#pragma once

#include "unwinders/process/process.h"

namespace clew {

/// Its bytes, unpacked. `-` is standard input. The error does not name the file.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> readDumpFile(llvm::StringRef path);

bool isCoreOrMinidump(llvm::StringRef contents);

/// With no `programPath`, the dump's own program is looked for. Errors name the file at fault.
llvm::Expected<std::unique_ptr<Process>> openDump(std::unique_ptr<llvm::MemoryBuffer> contents,
                                                  llvm::StringRef dumpPath,
                                                  llvm::StringRef programPath,
                                                  const SearchPaths &paths);

} // namespace clew
