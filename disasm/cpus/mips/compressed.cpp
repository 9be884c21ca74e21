#include "disasm/cpus/mips/compressed.h"

#include "disasm/support/text.h"

#include <llvm/ADT/StringExtras.h>

namespace clew::mips {
namespace {

using Kind = Effect::Kind;

bool isFloat(Register reg) { return reg >= firstFloat && reg < temporary; }

class CompressedTranslation {
public:
  CompressedTranslation(const CompressedInstruction &in, const CodeFormat &format, Lifting &out)
      : in(in), format(format), out(out), target(followed(in.target)), source(followed(in.source)),
        immediate(in.immediate.value_or(0)), operand(Operand::of(followed(in.second), immediate)) {}

  void run();

private:
  /// `$zero` is noRegister, which reads as zero and swallows writes.
  Register followed(Register reg) const {
    if (isFloat(reg))
      return format.architecture.fromDwarf(reg).value_or(noRegister);
    return reg == zero ? noRegister : reg;
  }
  void move(Register reg, Operand address, unsigned size) {
    if (in.operation == Store || in.operation == StoreList || in.operation == Save)
      out.store(address, followed(reg), size);
    else
      out.load(followed(reg), address, size, in.operation == Load);
  }
  void access();
  void moveList(Register base, std::int64_t offset, std::int64_t step);
  void transfer(Operand where, ModeSwitch modeSwitch);

  const CompressedInstruction &in;
  const CodeFormat &format;
  Lifting &out;
  const Register target;
  const Register source;
  const std::int64_t immediate;
  const Operand operand;
};

void CompressedTranslation::access() {
  if (in.width <= 4)
    return move(in.target, {source, operand.base, 2, immediate}, in.width);
  // A double is a pair of 32-bit registers, its low half in the even one.
  move(in.target, Operand::of(source, immediate + (format.isBigEndian ? 4 : 0)), 4);
  move(in.target | 1, Operand::of(source, immediate + (format.isBigEndian ? 0 : 4)), 4);
}

void CompressedTranslation::moveList(Register base, std::int64_t offset, std::int64_t step) {
  for (const Register reg : in.list)
    move(reg, Operand::of(base, std::exchange(offset, offset + step)), 4);
}

void CompressedTranslation::transfer(Operand where, ModeSwitch modeSwitch) {
  const Control jump = where.base == ra ? Control::Return : Control::Jump;
  out.transfer(in.links ? Control::Call : jump, where, modeSwitch);
  out.condition = in.condition;
  out.delaySlot = in.hasDelaySlot ? DelaySlot::Always : DelaySlot::None;
}

void CompressedTranslation::run() {
  switch (in.operation) {
  case Invalid:
  case Other:
    return;
  case Clobber:
    if (isFloat(in.target))
      out.clobber(followed(in.target | 1));
    return out.clobber(target);
  case Add:
    return out.assign(target, {source, operand.base, 0, immediate});
  case Subtract:
    return out.compute(Kind::Subtract, target, source, operand);
  case And:
    return out.compute(Kind::And, target, source, operand);
  case Or:
    return out.compute(Kind::Or, target, source, operand);
  case SetIfBelow:
    return out.compute(Kind::SetIfBelow, target, source, operand);
  case ShiftLeft:
    return out.assign(target, Operand::shifted(source, immediate));
  case Load:
  case LoadUnsigned:
  case Store:
    return access();
  case LoadList:
  case StoreList:
    return moveList(source, immediate, 4);
  case Save:
    out.adjust(sp, -immediate);
    return moveList(sp, immediate - 4, -4);
  case Restore:
    moveList(sp, immediate - 4, -4);
    return out.adjust(sp, immediate);
  case MovePair:
    out.assign(in.list[0], Operand::of(source));
    return out.assign(in.list[1], operand);
  case Branch:
    if (in.condition == Condition::Equal || in.condition == Condition::NotEqual)
      out.compare(source, Operand::of(operand.base));
    return transfer(Operand::of(programCounter, in.size + immediate), ModeSwitch::Keep);
  case JumpInRegion:
    // microMIPS's regions are half the size of the usual ones.
    if (in.width != 28)
      out.compute(Kind::And, temporary, programCounter, Operand::constant(-(1LL << in.width)));
    return transfer(Operand::of(in.width == 28 ? programCounterRegion : temporary, immediate),
                    in.switchesMode ? ModeSwitch::Toggle : ModeSwitch::Keep);
  case JumpToRegister:
    if (immediate != 0)
      out.adjust(sp, immediate);
    return transfer(Operand::of(source), ModeSwitch::ByAddress);
  case SystemCall:
    return liftSystemCall(out);
  case Trap:
  case Stop:
    out.control = in.operation == Trap ? Control::Trap : Control::Stop;
  }
}

} // namespace

void lift(const CompressedInstruction &instruction, const CodeFormat &format, Lifting &out) {
  out.size = instruction.size;
  out.isPadding = instruction.isPadding;
  CompressedTranslation(instruction, format, out).run();
}

std::string print(const CompressedInstruction &instruction, const Architecture &abi, Address at) {
  const auto nameOf = [&](Register reg) -> std::string {
    if (isFloat(reg))
      return "$f" + std::to_string(reg - firstFloat);
    return reg >= temporary ? "$pc" : "$" + abi.registers[reg].name;
  };
  const auto operation = instruction.operation;
  const bool isAccess = operation >= Load && operation <= StoreList;
  const std::int64_t immediate = instruction.immediate.value_or(0);
  llvm::SmallVector<std::string> operands;
  for (const Register reg : instruction.list)
    operands.push_back(nameOf(reg));
  for (const Register reg :
       {instruction.target, isAccess ? noRegister : instruction.source, instruction.second})
    if (reg != noRegister)
      operands.push_back(nameOf(reg));
  if (isAccess)
    operands.push_back(std::to_string(immediate) + "(" + nameOf(instruction.source) + ")");
  else if (operation == Branch)
    operands.push_back(hex(at + instruction.size + immediate));
  else if (operation == JumpInRegion)
    operands.push_back(hex((at >> instruction.width << instruction.width) + immediate));
  else if (instruction.immediate)
    operands.push_back(std::to_string(immediate));
  return llvm::StringRef(instruction.name + (" " + llvm::join(operands, ", "))).rtrim().str();
}

} // namespace clew::mips
