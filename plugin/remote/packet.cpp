#include "plugin/remote/packet.h"

#include "disasm/support/text.h"

#include <numeric>
#include <utility>

namespace clew::remote {
namespace {

constexpr char interruptByte = '\x03';

std::uint8_t checksum(llvm::StringRef payload) {
  return std::accumulate(payload.bytes_begin(), payload.bytes_end(), 0U);
}

std::string frame(char opening, const std::string &payload) {
  return opening + payload + '#' + llvm::utohexstr(checksum(payload), true, 2);
}

} // namespace

std::string encode(const Message &message) {
  switch (message.kind) {
  case Message::Kind::Packet:
    return frame('$', message.payload);
  case Message::Kind::Notification:
    return frame('%', message.payload);
  case Message::Kind::Interrupt:
    return {interruptByte};
  case Message::Kind::Ack:
    return "+";
  case Message::Kind::Nack:
    return "-";
  }
  llvm_unreachable("every kind is handled");
}

llvm::Expected<std::optional<Message>> MessageParser::consume(char byte) {
  if (state == State::BetweenPackets)
    return consumeBetweenPackets(byte);

  if (state == State::Payload) {
    if (byte == '$' && current.kind == Message::Kind::Notification) {
      // The '%' was console text.
      noise += current.payload.size();
      return consumeBetweenPackets(byte);
    }
    if (byte == '#')
      state = State::Checksum;
    else if (current.payload.size() == maxPayloadSize)
      return makeError("sent a packet of more than " + llvm::Twine(maxPayloadSize) + " bytes");
    else
      current.payload += byte;
    return std::nullopt;
  }

  checksumDigits += byte;
  if (checksumDigits.size() < 2)
    return std::nullopt;
  unsigned stated = 0;
  current.checksumMatches = !llvm::StringRef(checksumDigits).getAsInteger(16, stated) &&
                            stated == checksum(current.payload);
  noise = current.checksumMatches ? 0 : noise + 1;
  checksumDigits.clear();
  state = State::BetweenPackets;
  return std::exchange(current, {});
}

llvm::Expected<std::optional<Message>> MessageParser::consumeBetweenPackets(char byte) {
  if (byte == '$' || byte == '%') {
    current = {byte == '$' ? Message::Kind::Packet : Message::Kind::Notification};
    state = State::Payload;
    return std::nullopt;
  }
  if (++noise > maxNoiseSize)
    return makeError("does not speak the gdb-remote protocol");
  switch (byte) {
  case interruptByte:
    return Message{Message::Kind::Interrupt};
  case '+':
    return Message{Message::Kind::Ack};
  case '-':
    return Message{Message::Kind::Nack};
  default:
    return std::nullopt;
  }
}

std::string transferReply(llvm::StringRef document, llvm::StringRef range) {
  auto [offsetText, lengthText] = range.split(',');
  std::size_t offset = 0;
  std::size_t length = 0;
  if (offsetText.getAsInteger(16, offset) || lengthText.getAsInteger(16, length))
    return "E00";
  llvm::StringRef rest = document.substr(offset);
  std::string reply = rest.size() > length ? "m" : "l";
  for (char byte : rest.take_front(length)) {
    if (llvm::StringRef("#$*}").contains(byte))
      reply += {'}', static_cast<char>(byte ^ 0x20)};
    else
      reply += byte;
  }
  return reply;
}

} // namespace clew::remote
