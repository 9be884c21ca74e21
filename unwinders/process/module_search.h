// Works out from a core which modules were loaded where, and finds their files on this machine.
#pragma once

#include "disasm/formats/image_file.h"
#include "unwinders/process/core_file.h"

namespace clew {

/// Adds the program, its libraries and the vDSO to `core`, with a warning for each library that is
/// missing or does not match. The error says how the program differs from the core's.
llvm::Error findModules(CoreFile &core, llvm::StringRef programPath, const ElfFile &program,
                        const SearchPaths &paths);

/// Where the file of a library may be on this machine, the likeliest first.
std::vector<std::string> candidatePaths(llvm::StringRef name, llvm::ArrayRef<std::uint8_t> id,
                                        const SearchPaths &paths, llvm::StringRef programPath);

/// The file of the program that the core is of.
llvm::Expected<std::string> findProgram(CoreFile &core, llvm::StringRef corePath,
                                        const SearchPaths &paths);

/// For a module of which a dump gives only the name, the start and perhaps the build ID. It fills
/// in the rest, and returns null if it finds no file. `neighbour` is a file that it may lie beside,
/// or be.
std::unique_ptr<ImageFile> findListedModule(LoadedModule &module, Process &process,
                                            llvm::StringRef neighbour);

} // namespace clew
