// `clew step`: runs to the real callee of the next call, with no need of lines.
#pragma once

#include "plugin/gdb/worker/session.h"

namespace clew::gdb {

/// Scripts one move of the thread, and sets `$_clew_phase` for the next call, or to zero at the
/// end. The first phase is 1.
llvm::Error stepTowardsCallee(Session &session, std::uint64_t phase);

} // namespace clew::gdb
