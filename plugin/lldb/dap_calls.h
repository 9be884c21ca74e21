// lldb-dap attaches by two calls of the SB API, which a plugin cannot hook as it can a command. So
// that `gdb-remote-port` and `coreFile` reach the bridge too, its imports of those are bound anew.
// So is the one that fetches frames, in an LLDB that can misread some.
#pragma once

#include <lldb/API/SBTarget.h>

#include <functional>

namespace clew {

struct DapHandlers {
  /// Each gives the target a process and returns true, or returns false to leave the call to LLDB.
  std::function<bool(lldb::SBTarget &, const char *url, lldb::SBError &)> connect;
  std::function<bool(lldb::SBTarget &, const char *path, lldb::SBError &)> loadCore;
  /// Whether the thread's stack is to end before this frame. It may be empty.
  std::function<bool(lldb::SBThread &, std::uint32_t index)> hidesFrame;
};

/// Does nothing in any other program, or a second time.
void interceptDapCalls(DapHandlers handlers);

} // namespace clew
