#include "unwinders/tables/function_table.h"

#include "disasm/cpus/registry.h"

#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/Win64EH.h>

#include <map>

namespace clew {
namespace {

using namespace llvm::Win64EH;

constexpr std::int64_t word = 8;
constexpr unsigned maxChain = 32;

/// Undoes a prologue. Places count up from the stack pointer as the prologue left it. The codes
/// number registers as instructions do, and so does the Architecture.
class Undoing {
public:
  Undoing(const PeFile &file, const Architecture &abi) : file(file), abi(abi) {}

  /// Undoes the first `executed` bytes of a prologue, and all of those that it is chained to.
  Rule run(Address info, Address executed) {
    for (unsigned links = 0; links < maxChain && !file.bytesFrom(info).empty(); ++links) {
      // An odd address is that of another entry of the table, whose codes are shared.
      if (info % 2 != 0) {
        info = file.integer(info - 1 + offsetof(RuntimeFunction, UnwindInfoOffset));
        executed = UINT8_MAX;
        continue;
      }
      const unsigned version = file.integer(info, 1) & 7;
      const unsigned flags = file.integer(info, 1) >> 3;
      const Address count = file.integer(info + 2, 1);
      if (version < 1 || version > 2 ||
          !undo({info + 4, info + 4 + 2 * count}, file.integer(info + 3, 1), executed))
        break;
      if ((flags & UNW_ChainInfo) == 0)
        return rule();
      info = file.integer(info + 4 + 2 * llvm::alignTo(count, 2) +
                          offsetof(RuntimeFunction, UnwindInfoOffset));
      executed = UINT8_MAX;
    }
    return Rule::unknownBecause(Reason::Inexpressible);
  }

private:
  static unsigned slotsOf(unsigned operation, unsigned operand) {
    if (operation == UOP_AllocLarge)
      return operand == 0 ? 2 : 3;
    if (operation == UOP_SaveNonVol || operation == UOP_SaveXMM128)
      return 2;
    return operation == UOP_SaveNonVolBig || operation == UOP_SaveXMM128Big ? 3 : 1;
  }

  bool undo(AddressRange codes, unsigned frame, Address executed) {
    std::int64_t frameBase = depth;
    std::map<Register, std::int64_t> moved;
    for (Address at = codes.start; at < codes.end;) {
      const unsigned operation = file.integer(at + 1, 1) & 15;
      const unsigned operand = file.integer(at + 1, 1) >> 4;
      const unsigned slots = slotsOf(operation, operand);
      const auto amount = static_cast<std::int64_t>(slots == 2 ? word * file.integer(at + 2, 2)
                                                               : file.integer(at + 2));
      const bool hasRun = file.integer(at, 1) <= executed;
      at += Address{2} * slots;
      if (!hasRun || operation == UOP_Epilog || operation == UOP_SaveXMM128 ||
          operation == UOP_SaveXMM128Big)
        continue;
      if (operation == UOP_PushNonVol) {
        places[operand] = std::exchange(depth, depth + word);
      } else if (operation == UOP_AllocSmall || operation == UOP_AllocLarge) {
        depth += operation == UOP_AllocSmall ? word * (operand + 1) : amount;
      } else if (operation == UOP_SetFPReg) {
        frameBase = depth;
        base = frame & 15;
        basePlace = depth + (frame & 0xf0);
      } else if (operation == UOP_SaveNonVol || operation == UOP_SaveNonVolBig) {
        moved[operand] = amount;
      } else if (operation == UOP_PushMachFrame) {
        depth += operand != 0 ? word : 0;
        isInterrupt = true;
      } else {
        return false;
      }
    }
    for (const auto &[reg, offset] : moved)
      places[reg] = frameBase + offset;
    return llvm::isInt<31>(depth);
  }

  Rule rule() const {
    // An interrupt pushes the stack pointer three words above the program counter.
    const std::int64_t top = depth + (isInterrupt ? 3 * word : word);
    const auto locate = [&](std::int64_t place) {
      return isInterrupt
                 ? Location{Location::Kind::AtRegister, base, std::int32_t(place - basePlace)}
                 : Location{Location::Kind::AtCfa, noRegister, std::int32_t(place - top)};
    };
    Rule result{.isSignalFrame = isInterrupt,
                .cfa = {base, isInterrupt, std::int32_t(top - basePlace)},
                .returnAddress = locate(depth)};
    for (const auto &[reg, place] : places)
      if (abi.calleeSaved.contains(reg))
        result.saved.push_back({reg, locate(place)});
    return result;
  }

  const PeFile &file;
  const Architecture &abi;
  std::int64_t depth = 0;
  Register base = abi.stackPointer;
  std::int64_t basePlace = 0;
  std::map<Register, std::int64_t> places;
  bool isInterrupt = false;
};

/// The register that `instruction` pops, if that is all it does.
Register poppedBy(const Instruction &instruction, const Architecture &abi) {
  const llvm::ArrayRef<Effect> effects = instruction.effects;
  const bool isPop = instruction.control == Control::Next && effects.size() == 3 &&
                     effects[0].kind == Effect::Kind::Load && effects[1].target == abi.stackPointer;
  return isPop ? effects[2].target : noRegister;
}

} // namespace

FunctionTable::FunctionTable(const llvm::object::ObjectFile &object)
    : file(object.getArch() == llvm::Triple::x86_64 ? PeFile::of(&object) : std::nullopt),
      abi(*findArchitecture(llvm::Triple("x86_64-pc-windows"))) {
  if (!file)
    return;
  const AddressRange table = file->directory(llvm::COFF::EXCEPTION_TABLE);
  for (Address at = table.start; at < table.end; at += sizeof(RuntimeFunction)) {
    const Address start = file->integer(at + offsetof(RuntimeFunction, StartAddress));
    const Address end = file->integer(at + offsetof(RuntimeFunction, EndAddress));
    // An incremental link leaves empty entries to grow into.
    if (start < end && end - start <= file->bytesFrom(start).size() &&
        (entries.empty() || entries.back().range.end <= file->base + start))
      entries.push_back(
          {{file->base + start, file->base + end},
           std::uint32_t(file->integer(at + offsetof(RuntimeFunction, UnwindInfoOffset)))});
  }
}

const FunctionTable::Entry *FunctionTable::find(Address address) const {
  const auto found = std::ranges::upper_bound(entries, address, {},
                                              [](const Entry &entry) { return entry.range.end; });
  return found != entries.end() && found->range.contains(address) ? &*found : nullptr;
}

Rule FunctionTable::ruleInBody(const Entry &entry, Address address) const {
  return Undoing(*file, abi).run(entry.codes, address - entry.range.start);
}

bool FunctionTable::isTailCall(Address address, const Instruction &jump) const {
  if (jump.target.base == programCounter) {
    const Address target = address + jump.target.offset;
    const Entry *other = find(target);
    return !other ||
           (target == other->range.start && ruleInBody(*other, target) == Rule::atEntry(abi));
  }
  // A prefix that changes nothing sets a tail call through a register apart from a switch.
  constexpr unsigned widePrefix = 0x48;
  return (file->integer(address - file->base, 1) & 0xf8) == widePrefix ||
         llvm::any_of(jump.effects,
                      [](const Effect &effect) { return effect.operand.base == programCounter; });
}

Rule FunctionTable::ruleAt(const Entry &entry, Address address, Decoder &decoder) const {
  std::map<Register, std::int64_t> places;
  std::int64_t top = word;
  Address at = address;
  const Instruction *next = decoder.decode({at});
  for (; next && poppedBy(*next, abi) != noRegister && places.size() < abi.registers.size() &&
         places.emplace(poppedBy(*next, abi), top - word).second;
       next = decoder.decode({at += next->size}))
    top += word;
  const bool leaves = next && (next->control == Control::Return ||
                               (next->control == Control::Jump &&
                                next->condition == Condition::Always && isTailCall(at, *next)));
  if (!leaves)
    return ruleInBody(entry, address);
  Rule rule = Rule::atEntry(abi);
  rule.cfa.offset = static_cast<std::int32_t>(top);
  for (const auto &[reg, place] : places)
    if (abi.calleeSaved.contains(reg))
      rule.saved.push_back({reg, {Location::Kind::AtCfa, noRegister, std::int32_t(place - top)}});
  return rule;
}

} // namespace clew
