// LLVM's decoder, for what is newer than Capstone: most of AVX-512, shadow stacks, protection keys.
#pragma once

#include "disasm/isa/lifter.h"

namespace clew {
struct LlvmTarget;
} // namespace clew

namespace clew::x86 {

/// None of these instructions moves the stack or transfers control, so their length and the
/// registers that they write are all that is lifted.
class NewerInstructions {
public:
  explicit NewerInstructions(const Architecture &architecture);
  ~NewerInstructions();

  bool lift(llvm::ArrayRef<std::uint8_t> bytes, Lifting &out);

private:
  const Architecture &architecture;
  std::unique_ptr<LlvmTarget> tables;
};

} // namespace clew::x86
