// lldb-dap attaches by two calls of the SB API, which a plugin cannot hook as it can a command. So
// that `gdb-remote-port` and `coreFile` reach the bridge too, its imports of those are bound anew.
#pragma once

#include <lldb/API/SBTarget.h>

#include <functional>

namespace clew {

/// Each gives the target a process and returns true, or returns false to leave the call to LLDB.
struct AttachHandlers {
  std::function<bool(lldb::SBTarget &, const char *url, lldb::SBError &)> connect;
  std::function<bool(lldb::SBTarget &, const char *path, lldb::SBError &)> loadCore;
};

/// Does nothing in any other program, or a second time.
void interceptDapCalls(AttachHandlers handlers);

} // namespace clew
