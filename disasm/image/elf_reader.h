// Makes an Image of an ELF executable or shared library.
#pragma once

#include "disasm/image/image.h"

namespace clew {

llvm::Expected<std::unique_ptr<Image>> readElf(std::unique_ptr<llvm::MemoryBuffer> file);

/// Whether the file is for a microcontroller.
bool isFirmware(const llvm::object::ObjectFile &object);
/// Null for any other file. It is quick, and tells what a debugger's triple does not.
const Architecture *architectureIfFirmware(llvm::StringRef path);

/// Whether a function symbol only marks where MIPS16 code resumes after a jump table or literals.
inline bool isLabelInsideFunction(llvm::StringRef name) {
  return name.starts_with("__jend_") || name.starts_with("__pend_");
}

} // namespace clew
