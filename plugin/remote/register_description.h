// GDB has each CPU's classic register layout built in, so many stubs never describe theirs. LLDB
// has none for MIPS. These are the descriptions that such stubs leave out.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <optional>
#include <string>

namespace clew::remote {

/// The `target.xml` for a triple as LLDB spells it ("mipsr2el-unknown-linux"), or nothing if LLDB
/// needs no help with that CPU.
std::optional<std::string> describeRegisters(llvm::StringRef triple);

} // namespace clew::remote
