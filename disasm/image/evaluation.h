// Applies instructions to the actual values of a stopped thread, which it never changes. It follows
// only what addresses are made with: sums, masks and loads.
#pragma once

#include "disasm/isa/instruction.h"

#include <functional>
#include <map>

namespace clew {

/// A stopped thread, which is only read.
struct LiveState {
  std::function<std::optional<Address>(Register)> readRegister;
  std::function<std::optional<Address>(Address, unsigned size)> readMemory;
};

class Evaluation {
public:
  /// `live` must outlast it.
  Evaluation(const Architecture &abi, const LiveState &live) : abi(&abi), live(&live) {}

  /// Applies the effects, but not the transfer of control.
  void run(const Instruction &instruction, Address pc);
  void clobberForCall();

  std::optional<Address> evaluate(const Operand &operand) const;
  std::optional<Address> read(Register reg) const;
  void set(Register reg, std::optional<Address> value) { written[reg] = value; }
  bool hasWritten(Register reg) const { return written.contains(reg); }
  std::optional<Address> load(Address address, unsigned size) const;
  void store(Address address, std::optional<Address> value) { stored[address] = value; }

private:
  std::optional<Address> resultOf(const Effect &effect) const;

  const Architecture *abi;
  const LiveState *live;
  std::map<Address, std::optional<Address>> stored;
  std::map<Register, std::optional<Address>> written{{noRegister, 0}};
};

} // namespace clew
