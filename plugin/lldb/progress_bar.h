// Shows long analyses in LLDB's status line, or its client's, and lets Ctrl-C end them.
#pragma once

#include "unwinders/progress.h"

#include <lldb/API/SBDebugger.h>

#include <string>

namespace clew {

ProgressWatch showProgress(lldb::SBDebugger debugger, const std::string &moduleName);

} // namespace clew
