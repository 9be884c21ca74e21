// Works out from a core which modules were loaded where, and finds their files on this machine.
#pragma once

#include "unwinders/process/core_file.h"

namespace clew {

/// Adds the program, its libraries and the vDSO to `core`, with a warning for each library that is
/// missing or does not match. The error says how the program differs from the core's.
llvm::Error findModules(CoreFile &core, llvm::StringRef programPath, const ElfFile &program,
                        const SearchPaths &paths);

/// Where the file of a library may be on this machine, the likeliest first.
std::vector<std::string> candidatePaths(llvm::StringRef name, llvm::ArrayRef<std::uint8_t> id,
                                        const SearchPaths &paths, llvm::StringRef programPath);

/// Empty if there is none for this build ID.
std::string findDebugFile(llvm::ArrayRef<std::uint8_t> id, const SearchPaths &paths);

} // namespace clew
