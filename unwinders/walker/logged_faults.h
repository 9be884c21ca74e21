// Makes a process of each fault that a log, or a microcontroller's binary dump, holds.
#pragma once

#include "unwinders/process/log/dump.h"
#include "unwinders/process/log/logged_registers.h"

namespace clew {

/// Gets each fault in turn, or why it cannot be read.
using FaultVisitor = llvm::function_ref<void(llvm::Expected<const Dump &>)>;

/// `blank` has the images, and any memory from elsewhere. `given` overrules the log's registers.
/// `visit` is called at least once.
void readFaults(llvm::StringRef log, const Dump &blank, const NamedValues &given,
                FaultVisitor visit);

} // namespace clew
