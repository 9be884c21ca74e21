// Adds a table to a linked ELF file, at the end of a loadable segment, which is where the library
// looks.
#pragma once

#include "disasm/support/byte_writer.h"

#include <llvm/Support/Error.h>

namespace clew {

/// The file's own table, after any that it carries for libraries. Empty if it has none.
llvm::StringRef embeddedTables(llvm::StringRef file);

/// `tables` is a multiple of four bytes long, and ends with the file's own.
llvm::Expected<Bytes> embedTable(llvm::StringRef file, llvm::ArrayRef<std::uint8_t> tables);

} // namespace clew
