// Tells a return address from a stale or smashed word, by the call that would have had to leave it.
#pragma once

#include "disasm/image/memory.h"
#include "unwinders/module/module.h"

namespace clew {

/// An address in a process, and the module that it is in, if that has a file.
struct ModuleAddress {
  Address address = 0;
  const Module *module = nullptr;
  Address bias = 0;

  Address inFile() const { return address - bias; }
};

/// Where the call before `returnAddress` goes, in the process, if there is just one way to read it.
std::optional<CodeAddress> directCallBefore(const ModuleAddress &returnAddress, Mode mode);

/// Whether `place` is in a function that is entered by calls, and not in a part of one.
bool isInWholeFunction(const ModuleAddress &place);

/// Whether the call before `returnAddress` provably cannot have led to the frame at `callee`.
bool callLeadsElsewhere(const Memory &memory, const ModuleAddress &returnAddress, Mode mode,
                        const ModuleAddress &callee);

/// For a frame that a debugger shows, which does not tell its mode: whether the stack must end at
/// it. It errs towards no, since the frames beyond are the debugger's own.
bool isFalseReturn(const Memory &memory, const ModuleAddress &returnAddress,
                   const ModuleAddress &callee);

} // namespace clew
