// The framing of the gdb-remote protocol, with no I/O: `$payload#checksum`, and the single bytes
// that travel between packets.
#pragma once

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Error.h>

#include <optional>
#include <string>

namespace clew::remote {

/// Far above the packet size that any stub announces.
inline constexpr std::size_t maxPayloadSize = 4 << 20;
/// Stubs on serial lines print a little console text between packets. More is another protocol.
inline constexpr std::size_t maxNoiseSize = 16 << 10;

struct Message {
  enum class Kind { Packet, Notification, Interrupt, Ack, Nack };

  Kind kind = Kind::Packet;
  /// As on the wire: escapes and run lengths are not expanded.
  std::string payload;
  bool checksumMatches = true;

  static Message packet(std::string payload) { return {Kind::Packet, std::move(payload)}; }
  bool operator==(const Message &) const = default;
};

std::string encode(const Message &message);

/// Turns a stream of bytes, however it is split, into messages.
class MessageParser {
public:
  /// Returns the message that `byte` completes, if any. Fails once a limit above is passed.
  llvm::Expected<std::optional<Message>> consume(char byte);

private:
  enum class State { BetweenPackets, Payload, Checksum };

  llvm::Expected<std::optional<Message>> consumeBetweenPackets(char byte);

  State state = State::BetweenPackets;
  Message current;
  std::string checksumDigits;
  std::size_t noise = 0;
};

/// The reply to a `qXfer` read of `document`, whose `range` is "OFFSET,LENGTH" in hexadecimal.
std::string transferReply(llvm::StringRef document, llvm::StringRef range);

} // namespace clew::remote
