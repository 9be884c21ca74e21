// Tells before a step whether a call will need steering. Each of Clew's breakpoints takes a number
// that the user would have had, so a step that LLDB gets right by itself is left to it.
#pragma once

#include "plugin/lldb/step/loaded_code.h"
#include "plugin/lldb/step/step_rules.h"

namespace clew {

/// Slots can be made to lead round in a circle.
inline constexpr unsigned maxHops = 64;

/// `call` is a call or a jump out of the line, ahead of `here`, where the thread is. True if in
/// doubt.
bool needsSteering(LoadedCode &code, lldb::SBThread thread, const StepRules &rules,
                   const Place &here, const Place &call);

} // namespace clew
