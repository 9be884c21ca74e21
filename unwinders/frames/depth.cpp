#include "unwinders/frames/depth.h"

#include "unwinders/frames/rule_reader.h"
#include "unwinders/output/byte_writer.h"

#include <llvm/BinaryFormat/Dwarf.h>

namespace clew {

Rule Depth::ruleFor(State state, const Architecture &abi, const Habits &habits) const {
  using namespace llvm::dwarf;
  // What was stored in the loop has no place that holds for every round.
  llvm::erase_if(state.slots, [](const Slot &slot) { return slot.address.is(Value::Kind::Fresh); });
  state.registers[abi.stackPointer] = Value::entry(abi.stackPointer, offset);
  Rule rule = readRule(state, abi, habits);
  if (!rule.isKnown() || rule.cfa.base != abi.stackPointer)
    return rule;

  ByteWriter out({});
  const auto pushRegister = [&](Register reg, std::int64_t addend) {
    out.u8(DW_OP_bregx);
    out.uleb(abi.registers[reg].dwarfNumber);
    out.sleb(addend);
  };
  const auto apply = [&](std::uint8_t operation, std::uint64_t operand) {
    out.u8(DW_OP_constu);
    out.uleb(operand);
    out.u8(operation);
  };
  pushRegister(abi.stackPointer, rule.cfa.offset);
  pushRegister(counter, period - first);
  apply(DW_OP_and, period - 1);
  apply(DW_OP_div, stride);
  apply(DW_OP_mul, std::abs(step));
  out.u8(step < 0 ? DW_OP_plus : DW_OP_minus);
  rule.unknown = Reason::StackPointerLost;
  rule.cfa = {};
  rule.computedCfa = llvm::toStringRef(out.take());
  return rule;
}

} // namespace clew
