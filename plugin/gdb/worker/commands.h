// What the commands in scripts/ ask of the worker.
#pragma once

#include "plugin/gdb/worker/session.h"

namespace clew::gdb {

struct Request {
  /// With a plus sign for each time that it was made again.
  std::string name;
  /// How many frames the report was to have.
  unsigned frames = 0;
  /// An address, or the number of a round.
  std::uint64_t number = 0;

  bool isFromUser() const {
    return !llvm::is_contained({"open", "stop", "look", "follow", "step", "leave"}, name);
  }
  bool isFirstRound() const { return name == "follow" ? number == 0 : !name.ends_with('+'); }
};

/// Whether the work of a stop is to wait for the first command that needs it.
bool mustPutOff(Session &session, const Request &request);

/// What is to be printed or done goes into the session's script.
llvm::Error serve(Session &session, const Request &request);

} // namespace clew::gdb
