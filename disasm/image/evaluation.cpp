#include "disasm/image/evaluation.h"

#include <llvm/Support/MathExtras.h>

namespace clew {

void Evaluation::run(const Instruction &instruction, Address pc) {
  written[programCounter] = pc;
  written[alignedProgramCounter] = pc & ~Address{3};
  written[programCounterRegion] = (pc + 4) & ~Address{0x0fffffff};
  for (const Effect &effect : instruction.effects) {
    if (effect.kind == Effect::Kind::Store)
      if (const std::optional<Address> address = evaluate(effect.operand))
        store(*address, effect.source == noRegister ? std::nullopt : read(effect.source));
    if (effect.target == noRegister)
      continue;
    std::optional<Address> result = resultOf(effect);
    if (const unsigned bits = 8 * effect.size; result && bits != 0 && bits < 64)
      result = effect.isSigned ? llvm::SignExtend64(*result, bits) : *result & llvm::maxUIntN(bits);
    set(effect.target, result ? std::optional(abi->wrapped(*result)) : std::nullopt);
  }
}

std::optional<Address> Evaluation::resultOf(const Effect &effect) const {
  const std::optional<Address> operand = evaluate(effect.operand);
  if (!operand || effect.kind == Effect::Kind::Assign)
    return operand;
  if (effect.kind == Effect::Kind::Load)
    return load(*operand, effect.size);
  const std::optional<Address> source = read(effect.source);
  if (source && effect.kind == Effect::Kind::Subtract)
    return *source - *operand;
  if (source && effect.kind == Effect::Kind::And)
    return *source & *operand;
  if (source && effect.kind == Effect::Kind::Or)
    return *source | *operand;
  return std::nullopt;
}

void Evaluation::clobberForCall() {
  for (const Register reg : RegisterSet::range(0, abi->registers.size() - 1) - abi->calleeSaved -
                                RegisterSet{abi->stackPointer})
    set(reg, std::nullopt);
}

std::optional<Address> Evaluation::evaluate(const Operand &operand) const {
  const std::optional<Address> base = read(operand.base);
  const std::optional<Address> index = read(operand.index);
  if (!base || !index)
    return std::nullopt;
  return abi->wrapped(*base + (*index << operand.shift) + operand.offset);
}

std::optional<Address> Evaluation::read(Register reg) const {
  if (const auto found = written.find(reg); found != written.end())
    return found->second;
  return reg < temporary && live->readRegister ? live->readRegister(reg) : std::nullopt;
}

std::optional<Address> Evaluation::load(Address address, unsigned size) const {
  if (const auto found = stored.find(address); found != stored.end())
    return found->second;
  return live->readMemory ? live->readMemory(address, size) : std::nullopt;
}

} // namespace clew
