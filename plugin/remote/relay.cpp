#include "plugin/remote/relay.h"

#include "plugin/remote/trap_breakpoints.h"

namespace clew::remote {
namespace {

constexpr llvm::StringRef readDescription = "qXfer:features:read:target.xml:";
constexpr llvm::StringRef offersDescription = "qXfer:features:read+";

/// Whether the first reply to `readDescription` has registers in it, or may lead to some.
bool mayHoldRegisters(llvm::StringRef reply) {
  return reply.starts_with("m") ||
         (reply.starts_with("l") && (reply.contains("<reg") || reply.contains("include")));
}

class Relay {
public:
  Relay(Channel &debugger, Socket stub, std::string description)
      : debugger(debugger), stub(std::move(stub), "the stub"), description(std::move(description)) {
  }

  llvm::Error run(const Socket &cancel) {
    // Releases a stub that is still waiting for an earlier debugger's acknowledgement.
    if (llvm::Error error = stub.send({Message::Kind::Ack}))
      return error;
    while (true) {
      const Socket *ready = Socket::waitForAny({&cancel, &debugger.socket(), &stub.socket()});
      const bool isRequest = ready == &debugger.socket();
      if (!isRequest && ready != &stub.socket())
        return llvm::Error::success();
      llvm::Expected<std::vector<Message>> messages = (isRequest ? debugger : stub).receive();
      if (!messages)
        return messages.takeError();
      for (Message &message : *messages)
        if (llvm::Error error = isRequest ? onRequest(message) : onReply(std::move(message)))
          return error;
    }
  }

private:
  /// The request that the stub's next packet answers, if the relay cares.
  enum class Awaited { Other, NoAckMode, Features, Description, RegisterInfo };
  enum class Describer { Undecided, Stub, Relay };

  llvm::Error onRequest(const Message &request) {
    if (request.kind != Message::Kind::Packet)
      return stub.send(request);
    llvm::StringRef text = request.payload;
    awaited = Awaited::Other;
    if (traps && traps->refuses(text))
      return debugger.send(Message::packet(""));
    if (text == "QStartNoAckMode") {
      awaited = Awaited::NoAckMode;
    } else if (text.starts_with("qSupported")) {
      awaited = Awaited::Features;
    } else if (describer != Describer::Stub && text.consume_front(readDescription)) {
      requestedRange = text.str();
      if (describer == Describer::Relay)
        return sendDescription();
      awaited = Awaited::Description;
    }
    return stub.send(request);
  }

  llvm::Error onReply(Message reply) {
    if (reply.kind != Message::Kind::Packet)
      return debugger.send(reply);
    if (std::optional<std::string> request = traps ? traps->onReply(reply.payload) : std::nullopt)
      return stub.send(Message::packet(std::move(*request)));
    const llvm::StringRef text = reply.payload;
    switch (std::exchange(awaited, Awaited::Other)) {
    case Awaited::Other:
      break;
    case Awaited::NoAckMode:
      if (text == "OK") {
        stub.stopAcknowledging();
        debugger.stopAcknowledging();
      }
      break;
    case Awaited::Features:
      if (describer != Describer::Stub && !text.contains(offersDescription))
        reply.payload += (text.empty() ? "" : ";") + offersDescription.str();
      break;
    case Awaited::Description:
      if (mayHoldRegisters(text)) {
        describer = Describer::Stub;
        break;
      }
      // LLDB's own stubs have a second way to describe registers.
      awaited = Awaited::RegisterInfo;
      return stub.send(Message::packet("qRegisterInfo0"));
    case Awaited::RegisterInfo:
      describer = text.contains("name:") ? Describer::Stub : Describer::Relay;
      if (describer == Describer::Relay)
        return sendDescription();
      reply.payload.clear();
      break;
    }
    return debugger.send(reply);
  }

  llvm::Error sendDescription() {
    return debugger.send(Message::packet(transferReply(description, requestedRange)));
  }

  Channel &debugger;
  Channel stub;
  std::string description;
  std::string requestedRange;
  Awaited awaited = Awaited::Other;
  Describer describer = description.empty() ? Describer::Stub : Describer::Undecided;
  std::optional<TrapBreakpoints> traps =
      description.empty() ? std::optional(TrapBreakpoints()) : std::nullopt;
};

} // namespace

PrivateServer::Session relayTo(Socket stub, std::string description) {
  return [stub = std::move(stub),
          description = std::move(description)](Channel &debugger, const Socket &cancel) mutable {
    return Relay(debugger, std::move(stub), std::move(description)).run(cancel);
  };
}

} // namespace clew::remote
