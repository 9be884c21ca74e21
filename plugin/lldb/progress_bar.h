// Shows long analyses on LLDB's terminal, or in its client, and lets Ctrl-C end them.
#pragma once

#include "disasm/support/progress.h"

#include <lldb/API/SBDebugger.h>

#include <string>

namespace clew {

ProgressWatch showProgress(lldb::SBDebugger debugger, const std::string &moduleName);

} // namespace clew
