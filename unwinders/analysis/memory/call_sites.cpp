#include "unwinders/analysis/memory/call_sites.h"

#include "disasm/image/calls.h"
#include "disasm/isa/microcontroller.h"
#include "unwinders/analysis/thunks/transfers.h"
#include "unwinders/analysis/trampolines.h"
#include "unwinders/platforms/arm_exceptions.h"

namespace clew {
namespace {

constexpr unsigned windowSize = 4096;
constexpr unsigned maxWindows = 8;
constexpr unsigned longestInstruction = 15;

/// False only if all the code that `entry` reaches without a call was read, and it neither holds
/// `address` nor jumps through a pointer.
bool mayReach(const Memory &memory, CodeAddress entry, Address address) {
  const Architecture &abi = memory.architecture;
  std::vector<CodeAddress> pending{entry};
  for (unsigned count = 0; !pending.empty(); ++count) {
    const CodeAddress start = pending.back();
    pending.pop_back();
    const auto image = memory.imageAround(start.address, rangeAround(start.address, 0, windowSize));
    Decoder decoder(*image);
    if (count == maxWindows || !decoder.decode(start))
      return true;
    bool isOpen = start.address == address;
    const auto isInside = [&](CodeAddress at) {
      // The code may also run on past the end of the window.
      isOpen |=
          at.address == address || image->bytesFrom(at.address).size() - 1 < longestInstruction;
      return image->isCode(at.address);
    };
    for (const CodeAddress exit :
         transfersFrom(abi, decoder, start, /*passesCalls=*/true, isInside)) {
      const Instruction &transfer = *decoder.decode(exit);
      if (transfer.control != Control::Jump)
        continue;
      const std::optional<CodeAddress> target = destinationOf(abi, transfer, exit);
      if (!target)
        return true;
      pending.push_back(*target);
    }
    if (isOpen)
      return true;
  }
  return false;
}

/// The ways to read the bytes before a return address as a call.
class CallsBefore {
public:
  CallsBefore(const Memory &memory, CodeAddress end)
      : mode(end.mode), memory(memory),
        image(memory.imageAround(end.address - 1, rangeAround(end.address, maxCallSize, 0))),
        decoder(*image), calls(callsEndingAt(end, decoder, memory.architecture)) {}

  bool empty() const { return calls.empty(); }

  /// Whether one of them goes to the frame's pc, given the registers that it left.
  bool leadTo(const FrameSite &site) const {
    const Architecture &abi = memory.architecture;
    const auto readRegister = [&](Register reg) {
      const std::optional<Address> value = site.readRegister(reg);
      return value && reg == abi.stackPointer ? *value + abi.pushedByCall : value;
    };
    const auto readMemory = [&](Address address, unsigned) { return memory.readPointer(address); };
    return llvm::any_of(calls, [&](const Call &call) {
      const std::optional<CodeAddress> target =
          destinationOf(abi, *call.instruction, {call.address, mode}, {readRegister, readMemory});
      return target && target->address == abi.codeAddress(site.pc).address;
    });
  }

  /// Whether one of them is through a pointer, or to code that may go on to `address`.
  bool mayLeadTo(Address address) const {
    return llvm::any_of(calls, [&](const Call &call) {
      const auto callee =
          destinationOf(memory.architecture, *call.instruction, {call.address, mode});
      return !callee || mayReach(memory, *callee, address);
    });
  }

private:
  const Mode mode;
  const Memory &memory;
  std::unique_ptr<Image> image;
  Decoder decoder;
  const llvm::SmallVector<Call, 2> calls;
};

} // namespace

bool followsCall(const Memory &memory, CodeAddress address) {
  return !CallsBefore(memory, address).empty();
}

bool mayHaveLedTo(const Memory &memory, CodeAddress returnAddress, const FrameSite &site) {
  return CallsBefore(memory, returnAddress).mayLeadTo(site.pc);
}

bool isTrampoline(const Memory &memory, Address pc) {
  if (const Microcontroller *chip = memory.architecture.microcontroller)
    return chip->tokens.contains(pc);
  constexpr unsigned maxSize = 32;
  const std::unique_ptr<Image> image = memory.imageAround(pc, rangeAround(pc, 0, maxSize));
  Decoder decoder(*image);
  return readTrampoline(*image, decoder, {pc, Mode::Standard}) ||
         (memory.architecture.hasModeBit &&
          readTrampoline(*image, decoder, {pc, Mode::Compressed}));
}

bool isInTrapHandler(const Memory &memory, Address pc) {
  const Architecture &abi = memory.architecture;
  if (abi.trapLink == noRegister && !hasArmModes(abi))
    return false;
  constexpr unsigned reach = 1024;
  const std::unique_ptr<Image> image = memory.imageAround(pc, rangeAround(pc, reach, reach));
  Decoder decoder(*image);
  return llvm::any_of(transfersFrom(abi, decoder, {pc}, /*passesCalls=*/true,
                                    [&](CodeAddress at) { return image->isCode(at.address); }),
                      [&](CodeAddress at) {
                        const Instruction *exit = decoder.decode(at);
                        return exit && exit->endsException;
                      });
}

bool isInLeadIn(const Memory &memory, Address pc) {
  const Architecture &abi = memory.architecture;
  return !abi.microcontroller && !isTrampoline(memory, pc) &&
         isTrampoline(memory, pc + leadInSize(abi));
}

Arrival arrivalAt(const Memory &memory, const FrameSite &site) {
  const Architecture &abi = memory.architecture;
  if (site.isReturnAddress || !site.readRegister)
    return Arrival::NotCalled;
  const std::optional<Address> top = site.readRegister(abi.stackPointer);
  if (!top)
    return Arrival::NotCalled;
  const std::optional<Address> link =
      abi.hasLinkRegister() ? site.readRegister(abi.returnAddress) : memory.readPointer(*top);
  if (!link)
    return Arrival::NotCalled;
  const CallsBefore calls(memory, abi.codeAddress(memory.withoutSignature(*link)));
  if (calls.leadTo(site))
    return Arrival::Called;
  // A return leaves its target just below the stack pointer, or in the link register.
  const auto isPc = [&](std::optional<Address> value) {
    return value && abi.codeAddress(*value).address == site.pc;
  };
  const bool wasPopped = site.pc != 0 && isPc(memory.readPointer(*top - abi.pointerSize));
  return calls.empty() || wasPopped || isPc(link) ? Arrival::NotCalled : Arrival::PerhapsCalled;
}

} // namespace clew
