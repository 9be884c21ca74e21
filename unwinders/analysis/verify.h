// Measures the analysis against a compiler: recovers the plans of an image as if it had no CFI,
// and compares them with the CFI that it has, instruction by instruction.
#pragma once

#include "disasm/image/image.h"
#include "unwinders/plans/plan_table.h"

#include <llvm/Support/Error.h>

namespace clew {

enum class Verdict : std::uint8_t {
  Unknown,
  /// The CFA, the return address and every saved register mean the same in both.
  Agrees,
  /// The CFA and the return address agree, but a callee-saved register does not.
  RegistersDiffer,
  /// The CFA or the return address does not agree.
  Differs,
};

/// Consecutive instructions that fail to agree in one way.
struct Difference {
  AddressRange range;
  std::uint64_t instructions = 0;
  Verdict verdict = Verdict::Unknown;
  std::string function;
  /// The two rules at the first of them.
  std::string compiler;
  std::string recovered;
  bool isStale = false;
  bool isProvedWrong = false;
};

struct Verification {
  /// Instructions by Verdict. Those under CFI that Clew cannot read are in `notCompared` only.
  std::array<std::uint64_t, 4> counts{};
  std::uint64_t notCompared = 0;
  /// Of those that differ, how many have CFI that overlooks a change of its own base register.
  std::uint64_t staleCfi = 0;
  /// Of those that do not agree, how many have CFI that is proved wrong.
  std::uint64_t provedWrong = 0;
  /// By address.
  std::vector<Difference> differences;

  std::uint64_t count(Verdict verdict) const { return counts.at(static_cast<unsigned>(verdict)); }
  std::uint64_t total() const;
};

/// `compiler` is all the image's CFI, and `wrong` the part that an audit corrects. `data` is
/// what the file itself says is no code, sorted.
llvm::Expected<Verification> verify(const Image &image, const PlanTable &compiler,
                                    const PlanTable &wrong, llvm::ArrayRef<AddressRange> data = {});

} // namespace clew
