// `clew bt` inside LLDB: Clew's own walker, on a process or core that LLDB has stopped.
#pragma once

#include "plugin/lldb/session.h"

namespace clew {

/// `arguments` may have `all`, `--scan` and `--json`.
llvm::Expected<std::string> annotatedBacktrace(Session &session, const lldb::SBTarget &target,
                                               const std::string &arguments);

} // namespace clew
