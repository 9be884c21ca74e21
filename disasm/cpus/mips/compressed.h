// MIPS16e and microMIPS are two encodings of much the same operations. Each is decoded to this one
// form, which is then lifted or printed.
#pragma once

#include "disasm/cpus/mips/mips.h"
#include "disasm/isa/lifter.h"

namespace clew::mips {

struct CompressedInstruction {
  enum class Operation : std::uint8_t {
    Invalid,
    /// Writes nothing that is followed.
    Other,
    Clobber,
    /// `target = source OP (second + immediate)`
    Add,
    Subtract,
    And,
    Or,
    SetIfBelow,
    ShiftLeft,
    /// `target` and `[source + second * width + immediate]`
    Load,
    LoadUnsigned,
    Store,
    /// `list`, upwards from `[source + immediate]`
    LoadList,
    StoreList,
    /// `list`, downwards from the top of a frame of `immediate` bytes.
    Save,
    Restore,
    /// `list[0] = source, list[1] = second`
    MovePair,
    /// To `immediate` bytes past the instruction's end, if `source` and `second` meet `condition`.
    Branch,
    /// To `immediate` within the aligned region of `1 << width` bytes.
    JumpInRegion,
    /// To `source`, having added `immediate` to the stack pointer.
    JumpToRegister,
    SystemCall,
    Trap,
    Stop,
  };

  const char *name = "";
  Operation operation = Operation::Invalid;
  /// These are MIPS's own numbers, and from `firstFloat` on those of floating-point registers.
  Register target = noRegister;
  Register source = noRegister;
  std::optional<std::int64_t> immediate;
  Register second = noRegister;
  unsigned width = 4;
  llvm::SmallVector<Register, 14> list;
  Condition condition = Condition::Always;
  bool links = false;
  bool hasDelaySlot = false;
  bool switchesMode = false;
  bool isPadding = false;
  unsigned size = 2;
};

using enum CompressedInstruction::Operation;

inline constexpr Register firstFloat = dwarfNumberOfF0;

/// The eight registers that a three-bit field can name.
inline Register shortRegister(unsigned field) { return field < 2 ? s0 + field : field; }

/// Each takes an instruction's first halfword, and the one after it.
CompressedInstruction decodeMips16(std::uint16_t first, std::uint16_t second);
CompressedInstruction decodeMicroMips(std::uint16_t first, std::uint16_t second);

void liftSystemCall(Lifting &out);
void lift(const CompressedInstruction &instruction, const CodeFormat &format, Lifting &out);
std::string print(const CompressedInstruction &instruction, const Architecture &abi, Address at);

} // namespace clew::mips
