// Applies the effects of instructions to a state.
#pragma once

#include "disasm/image/image.h"
#include "unwinders/analysis/machine/state.h"

#include <array>

namespace clew {

/// How a function treats its registers, which decides between rules that are equally true.
struct RegisterUse {
  RegisterSet written;
  /// The frame pointer that it restores the stack pointer, or its caller's frame pointer, from.
  Register frameRegister = noRegister;
  /// A scratch register that it keeps for its caller, as a ProfilingHook does.
  Register alsoKept = noRegister;
};

class Machine {
public:
  explicit Machine(const Image &image);

  /// Applies the effects, but not the transfer of control.
  void execute(const Instruction &instruction, Address address, State &state);
  /// Evaluates an operand of the instruction that was executed last.
  Value evaluate(const Operand &operand, const State &state) const {
    return operand.index == noRegister ? arithmetic.add(read(operand.base, state), operand.offset)
                                       : evaluateIndexed(operand, state);
  }
  Value load(const Value &address, unsigned size, bool isSigned, const State &state);
  void set(Register reg, Value value, State &state) {
    if (reg >= temporary) {
      if (reg != noRegister)
        temporaries[reg - temporary] = value;
      return;
    }
    registerUse.written.insert(reg);
    state.comparison.forget(reg);
    Value &held = state.registers[reg];
    if (held.bearsOnFrame() || value.bearsOnFrame() || reg == stackPointer)
      changeFrame(reg, value, state);
    else
      held = value;
  }
  /// Narrows `state` to the case where `condition` holds.
  void assume(Condition condition, State &state);
  /// False if `assume` would do nothing, for `condition` or for its opposite.
  bool learnsFrom(Condition condition, const State &state) const;

  /// What a call instruction itself does.
  void link(const Value &returnAddress, State &state);
  /// What a callee may do to its caller's registers and to the stack below it.
  void clobberForCall(RegisterSet clobbered, State &state);

  /// Whether the stack and the return address are as they were on entry.
  bool isFrameless(const State &state) const;
  bool isOnStack(const Value &value) const {
    return value.isEntryOf(abi.stackPointer) || value.is(Value::Kind::Fresh);
  }

  const Image &image;
  const Architecture &abi;
  const Arithmetic arithmetic;
  /// The registers that the ABI lets a callee change.
  const RegisterSet scratch;

  /// Whether any word that the file does not fix is an Import, even without a relocation.
  bool tracksEverySlot = false;

  RegisterUse registerUse;
  /// Set whenever a state changes in a way that might change its rule.
  bool touchedFrame = false;
  /// Whether the stack pointer was set from a frame pointer that the function had not set up.
  bool usedCallersFrame = false;
  /// The stack addresses that were last stored to, if no call has been made since, and loaded from.
  Value lastStored;
  Value lastLoaded;
  /// The registers that were stored over their own saves, and so cannot have been saved yet.
  RegisterSet savedAgain;
  /// Room for Transfer::taken.
  State taken;
  /// Data among the code that was read.
  std::vector<AddressRange> literals;
  /// If not null, gets the addresses in the image that were computed.
  std::vector<Address> *references = nullptr;

private:
  void apply(const Effect &effect, State &state);
  void assign(const Effect &effect, State &state);
  void applyLoad(const Effect &effect, State &state);
  void applyArithmetic(const Effect &effect, State &state);
  void setIfBelow(const Effect &effect, State &state);
  void setResult(const Effect &effect, Value result, State &state) {
    if (effect.target == stackPointer || (references && result.is(Value::Kind::Constant)))
      noteResult(effect, result);
    set(effect.target, result, state);
  }
  Value read(Register reg, const State &state) const {
    if (reg < temporary)
      return state[reg];
    if (reg <= secondTemporary)
      return temporaries[reg - temporary];
    return reg == noRegister ? Value::constant(0) : readProgramCounter(reg);
  }
  Value readProgramCounter(Register form) const;
  Value evaluateIndexed(const Operand &operand, const State &state) const;
  Value addGranules(const Value &base, std::int64_t more) const;
  Value compute(const Effect &effect, const State &state) const;
  void noteResult(const Effect &effect, Value result);
  void noteAllocation(const Effect &effect, State &state) const;
  bool isUnknown(Register reg, const State &state) const {
    return reg <= secondTemporary &&
           (reg < temporary ? state[reg] : temporaries[reg - temporary]).is(Value::Kind::Unknown);
  }
  void changeFrame(Register reg, Value value, State &state);
  Value evaluateAddress(const Operand &operand, const State &state) const;
  Value loadConstant(Address address, unsigned size, bool isSigned);
  Value loadTableEntry(const Value &address, unsigned size, bool isSigned) const;
  Value asIndex(const Value &entry) const;
  void store(const Effect &effect, State &state);
  void dropSlots(const Value &address, unsigned size, State &state);
  void addSlot(const Value &address, const Value &value, unsigned size, State &state);
  void compare(const Effect &effect, State &state) const;
  void moveStackPointer(const Value &value, State &state) const;
  bool bearsOnRule(Register reg, const Value &value, const State &state) const;

  const Register stackPointer;
  Address pc = 0;
  std::array<Value, 2> temporaries;
};

} // namespace clew
