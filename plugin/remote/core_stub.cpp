#include "plugin/remote/core_stub.h"

#include "disasm/support/byte_writer.h"
#include "plugin/remote/register_description.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>

namespace clew::remote {
namespace {

constexpr std::size_t maxReadSize = 1 << 16;
/// In the protocol's numbering, which for the signals that dump core is also MIPS's.
constexpr std::uint8_t stopSignal = 17;
constexpr const char *refused = "E01";

std::uint64_t takeNumber(llvm::StringRef &text) {
  std::uint64_t number = 0;
  text.consumeInteger(16, number);
  text = text.substr(1);
  return number;
}

class CoreStub {
public:
  /// `file` is `core`, if that is an ELF core.
  CoreStub(const Process &core, const CoreFile *file, llvm::StringRef triple)
      : core(core), file(file), description(describeRegisters(triple).value_or("")),
        words(coreWordsOfRegisters(triple, core.architecture.coreRegisters.programCounter)),
        dwarfNumbers(dwarfNumbersOfRegisters(triple)) {}

  llvm::Error run(Channel &debugger, const Socket &cancel) {
    while (Socket::waitForAny({&cancel, &debugger.socket()}) == &debugger.socket()) {
      llvm::Expected<std::vector<Message>> messages = debugger.receive();
      if (!messages)
        return messages.takeError();
      for (const Message &request : *messages) {
        if (request.kind != Message::Kind::Packet)
          continue;
        if (llvm::Error error = debugger.send(Message::packet(answer(request.payload))))
          return error;
        if (request.payload == "QStartNoAckMode")
          debugger.stopAcknowledging();
      }
    }
    return llvm::Error::success();
  }

private:
  std::string answer(llvm::StringRef request) {
    if (request.starts_with("qSupported"))
      return "PacketSize=20000;QStartNoAckMode+;qXfer:features:read+;qXfer:auxv:read+";
    if (request.consume_front("qXfer:features:read:target.xml:"))
      return transferReply(description, request);
    if (request.consume_front("qXfer:auxv:read::"))
      return transferReply(file ? file->note(llvm::ELF::NT_AUXV) : "", request);
    if (request.consume_front("qThreadStopInfo"))
      return stopReply(indexOf(takeNumber(request)));
    if (request == "qC")
      return "QC" + llvm::utohexstr(core.threads.front().id);
    if (request == "qfThreadInfo")
      return "m" + threadList();
    if (request == "qsThreadInfo")
      return "l";
    if (request == "qAttached")
      return "1";
    if (request.consume_front("Hg")) {
      selected = indexOf(takeNumber(request));
      return "OK";
    }
    if (request == "QStartNoAckMode")
      return "OK";
    return request.empty() ? "" : answerLetter(request.front(), request.drop_front());
  }

  std::string answerLetter(char letter, llvm::StringRef arguments) const {
    const std::uint64_t number = takeNumber(arguments);
    std::string bytes;
    switch (letter) {
    case 'p':
      bytes = bytesOfRegister(number);
      return bytes.empty() ? refused : llvm::toHex(bytes, true);
    case 'm':
      bytes = core.readBytes(number, std::min<std::uint64_t>(takeNumber(arguments), maxReadSize));
      return bytes.empty() ? refused : llvm::toHex(bytes, true);
    // Nothing can run, and an error would make LLDB take the process for dead.
    case '?':
    case 'c':
    case 'C':
    case 's':
    case 'S':
      return stopReply(0);
    // LLDB sets breakpoints of its own in the dynamic loader, and warns if it cannot.
    case 'Z':
    case 'z':
    case 'H':
    case 'D':
      return "OK";
    case 'k':
      return "X09";
    case 'G':
    case 'M':
    case 'P':
      return refused;
    default:
      return "";
    }
  }

  std::string bytesOfRegister(std::size_t number) const {
    const unsigned size = core.architecture.pointerSize;
    if (file)
      return number < words.size()
                 ? file->rawRegisters(selected).substr(words[number] * size, size).str()
                 : "";
    const RegisterValues &registers = core.threads[selected].registers;
    std::optional<Address> value;
    if (number < dwarfNumbers.size() && !dwarfNumbers[number])
      value = registers.pc.withModeBit();
    else if (const auto reg = number < dwarfNumbers.size()
                                  ? core.architecture.fromDwarf(*dwarfNumbers[number])
                                  : std::nullopt)
      value = registers.get(*reg);
    ByteWriter bytes({size, core.isBigEndian});
    if (value)
      bytes.pointer(*value);
    return llvm::toStringRef(bytes.take()).str();
  }

  std::size_t indexOf(std::uint64_t id) const {
    const auto found = std::ranges::find(core.threads, id, &StoppedThread::id);
    return found == core.threads.end() ? 0 : found - core.threads.begin();
  }

  std::string threadList() const {
    const auto idOf = [](const StoppedThread &thread) { return llvm::utohexstr(thread.id); };
    return llvm::join(llvm::map_range(core.threads, idOf), ",");
  }

  std::string stopReply(std::size_t index) const {
    const StoppedThread &thread = core.threads[index];
    const std::uint8_t signal = index == 0 && thread.signal == 0 ? stopSignal : thread.signal;
    return "T" + llvm::toHex({signal}) + "thread:" + llvm::utohexstr(thread.id) + ";";
  }

  const Process &core;
  const CoreFile *file;
  std::string description;
  std::vector<unsigned> words;
  std::vector<std::optional<unsigned>> dwarfNumbers;
  std::size_t selected = 0;
};

} // namespace

std::optional<std::string> tripleIfServed(const ElfFile &core) {
  const std::string triple = llvm::ELF::convertEMachineToArchName(core.machine).lower() +
                             (core.encoding.pointerSize == 8 ? "64" : "");
  return core.type == llvm::ELF::ET_CORE && lldbLacksRegisters(triple) ? std::optional(triple)
                                                                       : std::nullopt;
}

PrivateServer::Session serveCore(std::unique_ptr<CoreFile> core, llvm::StringRef triple) {
  return [core = std::move(core), triple = triple.str()](Channel &debugger, const Socket &cancel) {
    return CoreStub(*core, core.get(), triple).run(debugger, cancel);
  };
}

PrivateServer::Session serveMinidump(std::unique_ptr<Process> dump, llvm::StringRef triple) {
  return [dump = std::move(dump), triple = triple.str()](Channel &debugger, const Socket &cancel) {
    return CoreStub(*dump, nullptr, triple).run(debugger, cancel);
  };
}

} // namespace clew::remote
