// Writes a Breakpad symbol file, which is what crash servers unwind minidumps with.
#pragma once

#include "unwinders/module/module.h"

namespace clew {

/// Has the compiler's plans as well as recovered ones. `name` is the module's file name.
llvm::Error writeBreakpad(const Module &files, llvm::StringRef name, llvm::raw_ostream &out);

} // namespace clew
