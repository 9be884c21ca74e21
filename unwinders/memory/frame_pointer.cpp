#include "unwinders/memory/frame_pointer.h"

#include "unwinders/memory/call_sites.h"
#include "unwinders/thunks/transfers.h"

namespace clew {
namespace {

constexpr unsigned directCallSize = 5;
/// A thread's stack is 1 MiB unless its program asks for more.
constexpr Address maxFrameSize = 1 << 20;
constexpr Address realignment = 16;
constexpr unsigned windowSize = 4096;
constexpr unsigned maxWindows = 8;

/// False if the call is to code that never jumps through a pointer. The missing module was then
/// called from deeper down, and the frame pointer would skip the frames in between.
bool mayEnterOtherModule(const TargetMemory &memory, Address returnAddress) {
  const Architecture &abi = memory.architecture;
  const CodeAddress call{returnAddress - directCallSize};
  std::vector<CodeAddress> pending{call};
  for (unsigned count = 0; !pending.empty(); ++count) {
    const CodeAddress start = pending.back();
    pending.pop_back();
    const auto image = memory.imageAround(start.address, rangeAround(start.address, 0, windowSize));
    Decoder decoder(*image);
    const Instruction *first = decoder.decode(start);
    if (!first || count == maxWindows ||
        (count == 0 && (first->control != Control::Call || first->size != directCallSize)))
      return true;
    const auto isInside = [&](CodeAddress at) { return count != 0 && image->isCode(at.address); };
    for (const CodeAddress exit :
         transfersFrom(abi, decoder, start, /*passesCalls=*/true, isInside)) {
      const Instruction &transfer = *decoder.decode(exit);
      if (count != 0 && transfer.control != Control::Jump)
        continue;
      const std::optional<CodeAddress> target = destinationOf(abi, transfer, exit);
      if (!target)
        return true;
      pending.push_back(*target);
    }
  }
  return false;
}

} // namespace

std::optional<Rule>
checkedFramePointer(const TargetMemory &memory,
                    llvm::function_ref<std::optional<std::uint64_t>(Register)> readRegister,
                    llvm::function_ref<bool(Address)> isCodeOfModule) {
  const Architecture &abi = memory.architecture;
  const Address word = abi.pointerSize;
  const auto isRecordAbove = [&](Address record, Address floor) {
    return record % word == 0 && record - floor < maxFrameSize && memory.readPointer(record) &&
           memory.readPointer(record + word);
  };
  const Register pointer = *abi.framePointers.begin();
  const Address record = readRegister(pointer).value_or(0);
  if (!isRecordAbove(record, readRegister(abi.stackPointer).value_or(record + 1)))
    return std::nullopt;

  Address top = record + 2 * word;
  const Address next = *memory.readPointer(record);
  const Address returnAddress = *memory.readPointer(record + word);
  if (!isCodeOfModule(returnAddress - 1))
    return std::nullopt;
  // Where the caller's code cannot be read, only the chain's going on speaks for it.
  if (memory.readPointer(returnAddress - directCallSize)
          ? !followsCall(memory, {returnAddress}) || !mayEnterOtherModule(memory, returnAddress)
          : next != 0 && !isRecordAbove(next, top))
    return std::nullopt;

  // GCC realigns the stack first, and then makes the record from a copy of the return address.
  for (Address slot = top; top % realignment == 0 && slot < top + realignment; slot += word)
    if (memory.readPointer(slot) == returnAddress) {
      top = slot + word;
      break;
    }

  Rule rule = Rule::atEntry(abi);
  rule.cfa = {.base = pointer, .offset = static_cast<std::int32_t>(top - record)};
  for (const Register reg : abi.calleeSaved)
    rule.saved.push_back({reg, reg == pointer
                                   ? Location{Location::Kind::AtCfa, noRegister, -rule.cfa.offset}
                                   : Location{}});
  return rule;
}

} // namespace clew
