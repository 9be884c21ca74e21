#include "plugin/remote/private_server.h"

namespace clew::remote {

llvm::Expected<std::unique_ptr<PrivateServer>> PrivateServer::start(Session session) {
  llvm::Expected<PrivateListener> listener = PrivateListener::create();
  if (!listener)
    return listener.takeError();
  llvm::Expected<std::pair<Socket, Socket>> ends = Socket::makePair();
  if (!ends)
    return ends.takeError();

  std::unique_ptr<PrivateServer> server(new PrivateServer);
  server->address = listener->url();
  server->canceller = std::move(ends->first);
  auto serve = [self = server.get()](PrivateListener listener, Socket cancel, Session session) {
    // The temporary closes the listener as soon as it has been used.
    std::optional<Socket> caller = PrivateListener(std::move(listener)).accept(cancel);
    std::optional<Channel> debugger;
    if (caller)
      self->reason =
          llvm::toString(session(debugger.emplace(std::move(*caller), "the debugger"), cancel));
    self->ended = true;
    // LLDB may still acknowledge the last packet, and lldb-dap would die of a closed socket.
    if (debugger)
      debugger->socket().hangUp(cancel);
  };
  server->thread =
      std::thread(serve, std::move(*listener), std::move(ends->second), std::move(session));
  return server;
}

PrivateServer::~PrivateServer() {
  // A forked child may hold a copy of the descriptor, so closing it would not be enough.
  llvm::consumeError(canceller.send("x"));
  if (thread.joinable())
    thread.join();
}

} // namespace clew::remote
