#include "plugin/remote/channel.h"

#include "disasm/support/text.h"

namespace clew::remote {
namespace {

constexpr unsigned maxFailuresInARow = 8;

llvm::Error onlyStall(llvm::Error error) {
  return llvm::handleErrors(std::move(error), [](std::unique_ptr<llvm::StringError> cause) {
    return cause->convertToErrorCode() == std::errc::timed_out ? llvm::Error(std::move(cause))
                                                               : llvm::Error::success();
  });
}

} // namespace

llvm::Error Channel::send(const Message &message) {
  std::string bytes = encode(message);
  if (acknowledging && message.kind == Message::Kind::Packet)
    unacknowledged = bytes;
  return blame(connection.send(bytes));
}

llvm::Expected<std::vector<Message>> Channel::receive() {
  std::string bytes = connection.receive();
  if (bytes.empty())
    return blame(makeError("closed the connection"));
  std::vector<Message> messages;
  for (char byte : bytes) {
    llvm::Expected<std::optional<Message>> message = parser.consume(byte);
    if (!message)
      return blame(message.takeError());
    if (!*message)
      continue;
    llvm::Expected<bool> wanted = acknowledge(**message);
    if (!wanted)
      return blame(wanted.takeError());
    if (*wanted)
      messages.push_back(std::move(**message));
  }
  return messages;
}

llvm::Expected<bool> Channel::acknowledge(const Message &message) {
  // A peer may hang up right after its last packet, which must still be delivered. The next read
  // reports that it has gone.
  auto answer = [&](llvm::StringRef bytes, bool isWanted) -> llvm::Expected<bool> {
    if (llvm::Error stall = onlyStall(connection.send(bytes)))
      return stall;
    return isWanted;
  };

  switch (message.kind) {
  case Message::Kind::Interrupt:
    return true;
  case Message::Kind::Notification:
    return message.checksumMatches;
  case Message::Kind::Ack:
    unacknowledged.clear();
    return false;
  case Message::Kind::Nack:
    if (!acknowledging || unacknowledged.empty())
      return false;
    if (++failuresInARow > maxFailuresInARow)
      return makeError("keeps rejecting a packet");
    return answer(unacknowledged, false);
  case Message::Kind::Packet:
    // Without acknowledgements, the protocol lets a sender leave the checksum unset.
    if (!acknowledging)
      return true;
    failuresInARow = message.checksumMatches ? 0 : failuresInARow + 1;
    if (failuresInARow > maxFailuresInARow)
      return makeError("keeps sending packets with wrong checksums");
    return answer(message.checksumMatches ? "+" : "-", message.checksumMatches);
  }
  llvm_unreachable("every kind is handled");
}

llvm::Error Channel::blame(llvm::Error error) const {
  if (!error)
    return error;
  return makeError(peerName + " " + llvm::toString(std::move(error)));
}

} // namespace clew::remote
