#include "unwinders/memory/call_sites.h"

#include "disasm/lift/calls.h"
#include "unwinders/frames/machine.h"

namespace clew {
namespace {

/// The ways to read the bytes before a return address as a call.
class CallsBefore {
public:
  CallsBefore(const TargetMemory &memory, CodeAddress end)
      : memory(memory),
        image(memory.imageAround(end.address - 1, rangeAround(end.address, maxCallSize, 0))),
        decoder(*image), calls(callsEndingAt(end, decoder, memory.architecture)) {}

  bool empty() const { return calls.empty(); }

  /// Whether one of them goes to the frame's pc, given the registers that it left.
  bool leadTo(const FrameSite &site) const {
    return llvm::any_of(calls, [&](const Call &call) {
      const std::optional<Address> target = targetOf(call, site);
      return target &&
             (*target == site.pc || memory.architecture.codeAddress(*target).address == site.pc);
    });
  }

private:
  std::optional<Address> targetOf(const Call &call, const FrameSite &site) const {
    const Architecture &abi = memory.architecture;
    Machine machine(*image);
    State state;
    state.registers.resize(abi.registers.size());
    const auto fetch = [&](const Operand &operand) {
      for (const Register reg : RegisterSet{operand.base, operand.index})
        if (const auto value = site.readRegister(reg))
          state.registers[reg] = machine.arithmetic.constant(
              *value + (reg == abi.stackPointer ? abi.pushedByCall : 0));
    };
    const auto evaluate = [&](const Operand &operand) -> std::optional<Address> {
      const Value value = machine.evaluate(operand, state);
      if (!value.is(Value::Kind::Constant))
        return std::nullopt;
      return machine.arithmetic.toAddress(value.offset);
    };
    const Instruction &instruction = *call.instruction;
    fetch(instruction.target);
    for (const Effect &effect : instruction.effects)
      fetch(effect.operand);
    machine.execute(instruction, call.address, state);
    for (const Effect &effect : instruction.effects)
      if (effect.kind == Effect::Kind::Load && effect.target == instruction.target.base) {
        const std::optional<Address> slot = evaluate(effect.operand);
        return slot ? memory.readPointer(*slot) : std::nullopt;
      }
    return evaluate(instruction.target);
  }

  const TargetMemory &memory;
  std::unique_ptr<Image> image;
  Decoder decoder;
  const llvm::SmallVector<Call, 2> calls;
};

} // namespace

bool followsCall(const TargetMemory &memory, CodeAddress address) {
  return !CallsBefore(memory, address).empty();
}

Arrival arrivalAt(const TargetMemory &memory, const FrameSite &site) {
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
  const CallsBefore calls(memory, abi.codeAddress(*link & ~abi.signatureBits));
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
