// A breakpoint on an address belongs to one of LLDB's module objects, and does not follow when the
// module is reloaded, as breakpoints on names and lines do. So it is made again.
#pragma once

#include <lldb/API/SBModule.h>
#include <lldb/API/SBTarget.h>

namespace clew {

/// Tells the user the new numbers.
void moveAddressBreakpoints(lldb::SBTarget target, const lldb::SBModule &from, lldb::SBModule to);

} // namespace clew
