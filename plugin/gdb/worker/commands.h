// What the commands in commands.gdb ask of the worker.
#pragma once

#include "plugin/gdb/worker/session.h"

namespace clew::gdb {

struct Request {
  std::string name;
  /// How many frames the report was to have.
  unsigned frames = 0;
  /// An address, or the number of a round.
  std::uint64_t number = 0;
};

/// What is to be printed or done goes into the session's script.
llvm::Error serve(Session &session, const Request &request);

} // namespace clew::gdb
