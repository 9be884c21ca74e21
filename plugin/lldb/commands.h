// The `clew` command and its subcommands.
#pragma once

#include "plugin/lldb/step/stepper.h"

namespace clew {

/// Returns false if LLDB refuses them, as when another plugin has the name.
bool addCommands(Session &session, Stepper &stepper, lldb::SBDebugger debugger);

} // namespace clew
