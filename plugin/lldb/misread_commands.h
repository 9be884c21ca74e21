// Keeps the commands of LLDB 19 and 20 from the frames that those misread; see misread_frames.h.
#pragma once

#include "plugin/lldb/command_hooks.h"
#include "plugin/lldb/session.h"

namespace clew {

/// These hooks must come after those that bring the session up to date.
void stopCommandsAtMisreadFrames(Session &session, CommandHooks &hooks,
                                 const lldb::SBDebugger &debugger);

} // namespace clew
