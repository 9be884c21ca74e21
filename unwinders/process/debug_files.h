// Finds separate debug files where GDB does: by build ID, by `.gnu_debuglink`, and on debuginfod
// servers.
#pragma once

#include "disasm/formats/elf/elf_file.h"
#include "unwinders/process/process.h"

namespace clew {

/// For a module whose file was found. Empty if there is none on this machine.
std::string findDebugFile(const LoadedModule &module, const SearchPaths &paths);

/// The file that dwz has moved the shared parts of `dwarf` to, which was read from `dwarfPath`.
std::string findSharedDebugFile(const ElfFile &dwarf, llvm::StringRef dwarfPath,
                                const SearchPaths &paths);

enum class Download : std::uint8_t { DebugFile, Executable };
/// The path of a copy in debuginfod's cache. Empty if no server is set, or none has the file.
std::string download(Download what, llvm::ArrayRef<std::uint8_t> buildId, const SearchPaths &paths);

} // namespace clew
