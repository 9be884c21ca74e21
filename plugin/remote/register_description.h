// GDB has each CPU's classic register layout built in, so many stubs never describe theirs. LLDB
// has none for MIPS. These are the descriptions that such stubs leave out.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <optional>
#include <string>
#include <vector>

namespace clew::remote {

/// The `target.xml` for a triple as LLDB spells it ("mipsr2el-unknown-linux"), if Clew has one.
std::optional<std::string> describeRegisters(llvm::StringRef triple);

/// For each of the first registers of that description, its index in a core's `pr_reg`.
std::vector<unsigned> coreWordsOfRegisters(llvm::StringRef triple, unsigned wordOfPc);

/// The DWARF number of each register, or nothing for the pc.
std::vector<std::optional<unsigned>> dwarfNumbersOfRegisters(llvm::StringRef triple);

/// Whether LLDB needs the description for a stub and for a core. Otherwise it is for minidumps.
bool lldbLacksRegisters(llvm::StringRef triple);

} // namespace clew::remote
