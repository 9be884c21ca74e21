#include "disasm/image/calls.h"

namespace clew {
namespace {

/// Before `blx`, ARM called by copying the pc to the link register and jumping.
bool isLinkedByHand(CodeAddress at, const Instruction &jump, Decoder &decoder,
                    const Architecture &abi) {
  const Instruction *before =
      jump.control == Control::Jump ? decoder.decode({at.address - jump.size, at.mode}) : nullptr;
  return before && llvm::any_of(before->effects, [&](const Effect &effect) {
           return effect.kind == Effect::Kind::Assign && effect.operand.base >= programCounter &&
                  effect.target == abi.returnAddress;
         });
}

} // namespace

llvm::SmallVector<Call, 2> callsEndingAt(CodeAddress end, Decoder &decoder,
                                         const Architecture &abi) {
  llvm::SmallVector<Call, 2> calls;
  for (unsigned distance = 1; distance <= maxCallSize; ++distance) {
    const CodeAddress at{end.address - distance, end.mode};
    const Instruction *instruction = decoder.decode(at);
    if (!instruction)
      continue;
    Address after = at.address + instruction->size;
    if (instruction->delaySlot != DelaySlot::None)
      if (const Instruction *slot = decoder.decode({after, at.mode}))
        after += slot->size;
    if (after == end.address &&
        (instruction->control == Control::Call || isLinkedByHand(at, *instruction, decoder, abi)))
      calls.push_back({at.address, instruction});
  }
  return calls;
}

} // namespace clew
