#include "plugin/remote/packet.h"

#include <gtest/gtest.h>

#include <random>

namespace clew::remote {
namespace {

llvm::Expected<std::vector<Message>> parse(llvm::StringRef bytes) {
  MessageParser parser;
  std::vector<Message> messages;
  for (char byte : bytes) {
    llvm::Expected<std::optional<Message>> message = parser.consume(byte);
    if (!message)
      return message.takeError();
    if (*message)
      messages.push_back(**message);
  }
  return messages;
}

TEST(Packet, IsFramedWithItsChecksum) {
  EXPECT_EQ(encode(Message::packet("OK")), "$OK#9a");
  EXPECT_EQ(encode(Message::packet("")), "$#00");
  EXPECT_FALSE(llvm::cantFail(parse("$OK#9b")).at(0).checksumMatches);
}

TEST(Packet, RandomStreamsSurviveEncoding) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the test must repeat.
  std::vector<Message> messages;
  std::string stream;
  for (int i = 0; i < 2000; ++i) {
    Message message{static_cast<Message::Kind>(random() % 5)};
    if (message.kind <= Message::Kind::Notification)
      for (unsigned size = random() % 40; size > 0; --size)
        if (char byte = static_cast<char>(random()); byte != '#' && byte != '$')
          message.payload += byte;
    stream += encode(message);
    messages.push_back(message);
  }
  EXPECT_TRUE(llvm::cantFail(parse(stream)) == messages);
}

TEST(Packet, ConsoleTextIsSkipped) {
  EXPECT_TRUE(llvm::cantFail(parse("boot 100% done\n$OK#9a")) ==
              std::vector{Message::packet("OK")});
}

TEST(Packet, EndlessInputIsRefused) {
  EXPECT_EQ(llvm::toString(parse(std::string(maxNoiseSize + 1, 'x')).takeError()),
            "does not speak the gdb-remote protocol");
  EXPECT_EQ(llvm::toString(parse('$' + std::string(maxPayloadSize + 1, 'x')).takeError()),
            "sent a packet of more than 4194304 bytes");
}

TEST(Packet, TransfersAreSlicedAndEscaped) {
  EXPECT_EQ(transferReply("ab#cd", "0,3"), "mab}\x03");
  EXPECT_EQ(transferReply("ab#cd", "3,2"), "lcd");
  EXPECT_EQ(transferReply("ab#cd", "ff,2"), "l");
  EXPECT_EQ(transferReply("ab#cd", "0"), "E00");
}

} // namespace
} // namespace clew::remote
