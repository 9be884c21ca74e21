// Makes an Image of an ELF executable or shared library.
#pragma once

#include "disasm/formats/image_file.h"

namespace clew {

llvm::Expected<std::unique_ptr<ImageFile>> readElf(std::unique_ptr<llvm::MemoryBuffer> file,
                                                   Access access = Access::Copy);

/// The error names the CPU.
llvm::Expected<const Architecture &> architectureOf(const ElfFile &elf);
/// Whether the file is for a microcontroller.
bool isFirmware(const llvm::object::ObjectFile &object);
/// Quick, and tells what a debugger's triple does not. Nothing unless Clew can read the file's
/// code.
std::optional<CodeFormat> codeFormatOf(llvm::StringRef path);

/// Drops the function symbols that only mark where MIPS16 code resumes after a table or literals.
void dropLabelsInsideFunctions(ElfFile &elf);
/// What the mapping symbols mark as data in sections of code. Sorted.
std::vector<AddressRange> dataAmongCode(const ElfFile &elf);
/// The function of `image` that a symbol of its file or its debug file names, if it names one.
std::optional<Symbol> functionOf(const ElfSymbol &symbol, const Image &image);

} // namespace clew
