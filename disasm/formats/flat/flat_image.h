// Images with no headers, as flash holds them. Each is wrapped in an
// ordinary ELF file, so nothing else in Clew, or in a debugger, need know.
#pragma once

#include "disasm/cpus/registry.h"
#include "disasm/formats/elf/elf_file.h"

#include <map>

namespace clew {

/// Bytes by their first address. The pieces neither overlap nor touch.
using FlatImage = std::map<Address, Bytes>;

/// Any of it may be code.
llvm::Expected<Bytes> wrapInElf(const FlatImage &image, const NamedCpu &cpu);
/// A companion with the bytes of its module put in, so that a debugger needs no other file.
llvm::Expected<Bytes> withContents(const Bytes &companion, const ElfFile &module);

} // namespace clew
