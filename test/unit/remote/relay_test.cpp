#include "plugin/remote/relay.h"

#include <gtest/gtest.h>

#include <unistd.h>

namespace clew::remote {
namespace {

/// The test plays both the debugger and the stub, with a real relay between them.
class Relay : public testing::Test {
protected:
  Relay() {
    auto [near, far] = llvm::cantFail(Socket::makePair());
    server = llvm::cantFail(PrivateServer::start(relayTo(std::move(near), "<reg ours/>")));
    stub.emplace(std::move(far), "the relay");
  }

  void connect() {
    debugger.emplace(llvm::cantFail(Socket::connectTo(server->url(), {})), "the relay");
  }

  /// The next message's bytes, or why there is none.
  static std::string next(Channel &channel) {
    while (true) {
      llvm::Expected<std::vector<Message>> messages = channel.receive();
      if (!messages)
        return llvm::toString(messages.takeError());
      if (!messages->empty())
        return messages->front().kind == Message::Kind::Packet ? messages->front().payload
                                                               : encode(messages->front());
    }
  }

  /// Sends a packet from one side, and returns what the other then gets.
  static std::string pass(Channel &from, const std::string &payload, Channel &to) {
    llvm::cantFail(from.send(Message::packet(payload)));
    return next(to);
  }
  std::string request(const std::string &text) { return pass(*debugger, text, *stub); }
  std::string reply(const std::string &text) { return pass(*stub, text, *debugger); }

  const std::string readDescription = "qXfer:features:read:target.xml:0,100";
  std::unique_ptr<PrivateServer> server;
  std::optional<Channel> stub;
  std::optional<Channel> debugger;
};

TEST_F(Relay, DescribesRegistersForAStubThatCannot) {
  connect();
  EXPECT_EQ(request("qSupported:swbreak+"), "qSupported:swbreak+");
  EXPECT_EQ(reply("PacketSize=1000"), "PacketSize=1000;qXfer:features:read+");
  EXPECT_EQ(request(readDescription), readDescription);
  EXPECT_EQ(pass(*stub, "", *stub), "qRegisterInfo0");
  EXPECT_EQ(reply(""), "l<reg ours/>");
}

TEST_F(Relay, KeepsTheStubsOwnDescription) {
  connect();
  request(readDescription);
  EXPECT_EQ(reply("l<reg theirs/>"), "l<reg theirs/>");
}

TEST_F(Relay, KeepsTheStubsRegisterInfo) {
  connect();
  request(readDescription);
  pass(*stub, "", *stub);
  EXPECT_EQ(reply("name:r0;bitsize:32;"), "");
}

TEST_F(Relay, PassesInterruptsWhileTheProgramRuns) {
  connect();
  request("c");
  llvm::cantFail(debugger->send({Message::Kind::Interrupt}));
  EXPECT_EQ(next(*stub), "\x03");
  EXPECT_EQ(reply("T02"), "T02");
}

TEST_F(Relay, StopsAcknowledgingWhenBothSidesAgree) {
  connect();
  request("QStartNoAckMode");
  EXPECT_EQ(reply("OK"), "OK");
  llvm::cantFail(stub->socket().send("$T05#00"));
  EXPECT_EQ(next(*debugger), "T05");
}

TEST_F(Relay, DeliversTheLastPacketOfAStubThatHangsUp) {
  connect();
  request("c");
  llvm::cantFail(stub->send(Message::packet("W00")));
  stub.reset();
  EXPECT_EQ(next(*debugger), "W00");
  EXPECT_EQ(next(*debugger), "the relay closed the connection");
  EXPECT_EQ(server->failure(), "the stub closed the connection");
  // For LLDB, a failure here would be a SIGPIPE.
  EXPECT_FALSE(llvm::errorToBool(debugger->socket().send("+")));
}

TEST_F(Relay, HangsUpOnTheStubWhenTheDebuggerLeaves) {
  connect();
  debugger.reset();
  EXPECT_EQ(next(*stub), "the relay closed the connection");
}

TEST_F(Relay, EndsWhenDestroyedBeforeAnyConnection) {
  server.reset();
  EXPECT_EQ(next(*stub), "the relay closed the connection");
}

TEST_F(Relay, EndsWhenDestroyedInMidSession) {
  connect();
  request("c");
  server.reset();
  EXPECT_EQ(next(*debugger), "the relay closed the connection");
}

TEST_F(Relay, TurnsOtherProcessesAway) {
  auto connectFromChild = [&] {
    connect();
    _exit(debugger->socket().receive().empty() ? 0 : 1);
  };
  llvm::cantFail(stub->send(Message::packet("T05")));
  EXPECT_EXIT(connectFromChild(), testing::ExitedWithCode(0), "");
  connect();
  EXPECT_EQ(next(*debugger), "T05");
}

} // namespace
} // namespace clew::remote
