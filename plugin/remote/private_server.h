// Serves the debugger that Clew is loaded into, from a thread of its own. What it serves is up to
// the caller: a relay to a real stub, for one.
#pragma once

#include "plugin/remote/channel.h"

#include <llvm/ADT/FunctionExtras.h>

#include <atomic>
#include <memory>
#include <thread>

namespace clew::remote {

class PrivateServer {
public:
  /// Talks to `debugger` until either side is done or `cancel` becomes readable.
  using Session = llvm::unique_function<llvm::Error(Channel &debugger, const Socket &cancel)>;

  /// Runs `session` for the first connection that this process makes to url().
  static llvm::Expected<std::unique_ptr<PrivateServer>> start(Session session);
  /// Ends the session and waits for its thread.
  ~PrivateServer();

  const std::string &url() const { return address; }
  bool hasEnded() const { return ended; }
  /// Why the session ended, if it has. Set before the debugger sees its connection close.
  std::string failure() const { return ended ? reason : ""; }

private:
  PrivateServer() = default;

  std::string address;
  std::string reason;
  std::atomic<bool> ended = false;
  /// A byte sent here cancels the session.
  Socket canceller;
  std::thread thread;
};

} // namespace clew::remote
