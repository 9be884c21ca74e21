// Gives LLDB as many breakpoints as it likes under winedbg, whose stub has only the CPU's four.
//
// Told that there are no hardware breakpoints either, LLDB writes `int3`s into the code. Unlike GDB
// it then expects the stub to move the pc back onto the one that was hit, so this does that.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>

namespace clew::remote {

/// Watches the packets of a relay. It changes nothing if the stub has software breakpoints.
class TrapBreakpoints {
public:
  /// Returns whether to keep the request from the stub, and answer that it is not supported.
  bool refuses(llvm::StringRef request);
  /// May change the reply. If it returns a request, that goes to the stub in the reply's stead.
  std::optional<std::string> onReply(std::string &reply);

private:
  std::optional<std::string> rewind(std::string &stop) const;

  bool isAskedForSoftware = false;
  bool lacksSoftware = false;
  bool isStepping = false;
  /// Also those that have been taken out, which another thread may have hit before that.
  std::set<std::uint64_t> traps;
  /// The stop that waits for the pc to be moved.
  std::optional<std::string> heldStop;
};

} // namespace clew::remote
