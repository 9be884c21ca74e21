// A tiny module of Clew's own making, laid over addresses that no file accounts for.
#pragma once

#include "disasm/formats/elf/elf_file.h"
#include "plugin/lldb/scratch_folder.h"

#include <lldb/API/SBModule.h>
#include <lldb/API/SBTarget.h>

namespace clew {

/// Any of the target's files says which CPU and ABI a module must be for.
llvm::Expected<ElfFile> headerFor(const lldb::SBTarget &target);

struct MappedModule {
  /// Puts the `.text` of `elf` at `start`.
  llvm::Error map(const lldb::SBTarget &into, const Bytes &elf, Address start,
                  ScratchFolder &scratch);
  void unmap();

  /// Invalid unless it is mapped.
  lldb::SBTarget target;
  lldb::SBModule module;
  std::string path;
};

} // namespace clew
