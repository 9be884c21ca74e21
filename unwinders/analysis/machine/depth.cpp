#include "unwinders/analysis/machine/depth.h"

#include "unwinders/analysis/machine/rule_reader.h"

#include <llvm/BinaryFormat/Dwarf.h>

namespace clew {

Rule Depth::ruleFor(const State &state, const Architecture &abi,
                    const RegisterUse &registerUse) const {
  using namespace llvm::dwarf;
  ByteWriter out({});
  const auto apply = [&](std::uint8_t operation, std::uint64_t operand) {
    out.u8(DW_OP_constu);
    out.uleb(operand);
    out.u8(operation);
  };
  apply(DW_OP_and, period - 1);
  apply(DW_OP_div, stride);
  apply(DW_OP_mul, std::abs(step));
  out.u8(step < 0 ? DW_OP_plus : DW_OP_minus);
  return readComputedRule(state, {offset, counter, period - first, out.take()}, abi, registerUse);
}

} // namespace clew
