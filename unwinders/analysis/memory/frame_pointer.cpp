#include "unwinders/analysis/memory/frame_pointer.h"

#include "unwinders/analysis/memory/call_sites.h"

namespace clew {
namespace {

/// A thread's stack is 1 MiB on Windows, unless its program asks for more.
constexpr Address maxFrameSize = 1 << 20;
/// Of a frame that is searched for the return address of a function in between.
constexpr Address maxSearchedSize = 4096;
constexpr Address realignment = 16;
constexpr unsigned maxLinks = 1 << 16;

/// The two words that a frame pointer points to:
///
///     push %rbp; mov %rsp, %rbp        stp x29, x30, [sp, #-16]!; mov x29, sp
struct FrameRecord {
  Address next = 0;
  CodeAddress returnAddress;
};

class Chain {
public:
  Chain(const Memory &memory, CodeOrigin origin)
      : memory(memory), origin(origin), abi(memory.architecture), word(abi.pointerSize) {}

  std::optional<FrameRecord> recordAt(Address address, Address floor) const {
    if (address % word != 0 || address - floor >= maxFrameSize)
      return std::nullopt;
    const std::optional<Address> next = memory.readPointer(address);
    const std::optional<CodeAddress> link = codePointerAt(address + word);
    return next && link ? std::optional(FrameRecord{*next, *link}) : std::nullopt;
  }

  bool leadsTo(const FrameSite &site, Address address, FrameRecord record) const {
    // Where the caller's code cannot be read, only the chain's going on speaks for it.
    if (!memory.readPointer(record.returnAddress.address - word))
      return origin == CodeOrigin::Missing &&
             (record.next == 0 || recordAt(record.next, address + (2 * word)));
    if (followsCall(memory, record.returnAddress))
      return mayHaveLedTo(memory, record.returnAddress, site);
    // HotSpot's interpreter pushes a return address and jumps, so the call is further up the chain.
    for (unsigned links = 0; origin != CodeOrigin::Missing && links < maxLinks; ++links) {
      const std::optional<FrameRecord> outer = recordAt(record.next, address + (2 * word));
      if (!outer)
        break;
      if (outer->returnAddress != record.returnAddress && followsCall(memory, outer->returnAddress))
        return true;
      address = std::exchange(record, *outer).next;
    }
    return false;
  }

  /// Whether another call may have led to the frame, so that the record may be an outer frame's.
  bool maySkipCaller(const FrameSite &site, AddressRange frame) const {
    const auto leadsHere = [&](std::optional<CodeAddress> link) {
      return link && link->address != site.pc && mayHaveLedTo(memory, *link, site);
    };
    if (abi.hasLinkRegister() && !site.isReturnAddress)
      return true;
    if (frame.size() > maxSearchedSize)
      return true;
    for (Address slot = frame.start; slot < frame.end; slot += word)
      if (leadsHere(codePointerAt(slot)))
        return true;
    return false;
  }

private:
  std::optional<CodeAddress> codePointerAt(Address address) const {
    const CodeAddress target =
        abi.codeAddress(memory.withoutSignature(memory.readPointer(address).value_or(0)));
    const Address call = FrameAddress{target.address, /*isReturnAddress=*/true}.inside();
    const bool isCode =
        origin == CodeOrigin::Missing ? memory.isKnownCode(call) : memory.mayBeCode(call);
    return target.address != 0 && isCode ? std::optional(target) : std::nullopt;
  }

  const Memory &memory;
  const CodeOrigin origin;
  const Architecture &abi;
  const Address word;
};

Rule ruleThrough(const Memory &memory, Register pointer, Address record) {
  const Architecture &abi = memory.architecture;
  const Address word = abi.pointerSize;
  Address top = record + (2 * word);
  // On x86, GCC realigns the stack first, and then makes the record from a copy of the return
  // address.
  for (Address slot = top;
       !abi.hasLinkRegister() && top % realignment == 0 && slot < top + realignment; slot += word)
    if (memory.readPointer(slot) == memory.readPointer(record + word)) {
      top = slot + word;
      break;
    }
  Rule rule{.isSigned = abi.signingState != noRegister,
            .cfa = {.base = pointer, .offset = static_cast<std::int32_t>(top - record)},
            .returnAddress = {Location::Kind::AtCfa, noRegister, -static_cast<std::int32_t>(word)}};
  for (const Register reg : abi.calleeSaved)
    rule.saved.push_back({reg, reg == pointer
                                   ? Location{Location::Kind::AtCfa, noRegister, -rule.cfa.offset}
                                   : Location{}});
  return rule;
}

} // namespace

std::optional<Rule> checkedFramePointer(const Memory &memory, const FrameSite &site,
                                        CodeOrigin origin) {
  const Architecture &abi = memory.architecture;
  const std::optional<Address> top =
      site.readRegister ? site.readRegister(abi.stackPointer) : std::nullopt;
  // Firmware generates no code, and a stray read of a peripheral may change it.
  if (!top || !abi.generatesCode)
    return std::nullopt;
  const Chain chain(memory, origin);
  for (const Register pointer : abi.framePointers) {
    const Address address = site.readRegister(pointer).value_or(0);
    if (const std::optional<FrameRecord> record = chain.recordAt(address, *top);
        record && chain.leadsTo(site, address, *record) &&
        (origin != CodeOrigin::File || !chain.maySkipCaller(site, {*top, address})))
      return ruleThrough(memory, pointer, address);
  }
  return std::nullopt;
}

} // namespace clew
