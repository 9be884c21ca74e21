#include "unwinders/analysis/audit/refutation.h"

#include "unwinders/analysis/machine/rule_reader.h"

namespace clew {

bool mayBePopped(const Location &place, const State &state, const Architecture &abi) {
  const Value &top = state[abi.stackPointer];
  return place.kind == Location::Kind::AtRegister || !top.isEntryOf(abi.stackPointer) ||
         (place.kind == Location::Kind::AtCfa &&
          place.offset + std::int64_t{abi.pushedByCall} < top.offset);
}

bool refutes(const State &state, const Rule &given, const Rule &proved, const Architecture &abi) {
  if (!given.isPlain() || !proved.givesCaller())
    return false;
  if (!proves(state, given.cfa, abi))
    return !given.cfa.isIndirect && state[given.cfa.base].bearsOnFrame();
  const auto isWrong = [&](Register reg, const Location &place, const Location &own) {
    if (place == own || place == Location{} || own == Location{} || proves(state, reg, place, abi))
      return false;
    if (place.kind == Location::Kind::AtCfa &&
        state.slotAt(Value::entry(abi.stackPointer, std::int64_t{abi.pushedByCall} + place.offset)))
      return true;
    return place.kind == Location::Kind::InRegister || !mayBePopped(place, state, abi);
  };
  return isWrong(abi.returnAddress, given.returnAddress, proved.returnAddress) ||
         abi.calleeSaved.any([&](Register reg) {
           return isWrong(reg, given.locationOf(reg), proved.locationOf(reg));
         });
}

} // namespace clew
