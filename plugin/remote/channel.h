// One end of a gdb-remote conversation. It deals with checksums, acknowledgements and resending, so
// that whatever relays or answers packets sees only whole, correct messages.
#pragma once

#include "plugin/remote/packet.h"
#include "plugin/remote/socket.h"

#include <vector>

namespace clew::remote {

class Channel {
public:
  /// Errors start with `peerName`, as in "the stub closed the connection".
  Channel(Socket socket, std::string peerName)
      : connection(std::move(socket)), peerName(std::move(peerName)) {}

  const Socket &socket() const { return connection; }

  llvm::Error send(const Message &message);
  /// Waits for some bytes, and returns the packets, notifications and interrupts they complete.
  llvm::Expected<std::vector<Message>> receive();
  /// For when both ends have agreed on `QStartNoAckMode`.
  void stopAcknowledging() { acknowledging = false; }

private:
  /// Answers `message` at the level of the link. Returns whether it is also for the caller.
  llvm::Expected<bool> acknowledge(const Message &message);
  llvm::Error blame(llvm::Error error) const;

  Socket connection;
  std::string peerName;
  MessageParser parser;
  bool acknowledging = true;
  std::string unacknowledged;
  unsigned failuresInARow = 0;
};

} // namespace clew::remote
