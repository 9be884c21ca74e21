// `clew bt`: Clew's own walk of GDB's threads.
#pragma once

#include "plugin/gdb/worker/session.h"

namespace clew::gdb {

/// `words` are the user's. The text means nothing while the session's inquiry is pending.
llvm::Expected<std::string> annotatedBacktrace(Session &session,
                                               llvm::ArrayRef<llvm::StringRef> words);

} // namespace clew::gdb
