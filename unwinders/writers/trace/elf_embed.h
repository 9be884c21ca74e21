// Adds a table to a linked ELF file, at the end of a loadable segment, which is where the library
// looks. Code and data keep their addresses.
//
// The program headers stay at the front of the file: older kernels and QEMU assume that they are
// there, and `strip` would not keep any other place consistent with that.
#pragma once

#include "disasm/support/byte_writer.h"

#include <llvm/Support/Error.h>

namespace clew {

bool hasEmbeddedTable(llvm::StringRef file);

/// `table` is a multiple of four bytes long.
llvm::Expected<Bytes> embedTable(llvm::StringRef file, llvm::ArrayRef<std::uint8_t> table);

} // namespace clew
