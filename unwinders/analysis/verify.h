// Measures the analysis against a compiler: recovers the plans of an image as if it had no CFI,
// and compares them with the CFI that it has, instruction by instruction.
#pragma once

#include "disasm/formats/image_file.h"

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
};

struct Verification {
  /// Instructions by Verdict. Those under CFI that Clew cannot read are in `notCompared` only.
  std::array<std::uint64_t, 4> counts{};
  std::uint64_t notCompared = 0;
  /// Of those that differ, how many have CFI that overlooks a change of its own base register.
  std::uint64_t staleCfi = 0;
  /// By address.
  std::vector<Difference> differences;

  std::uint64_t count(Verdict verdict) const { return counts.at(static_cast<unsigned>(verdict)); }
  std::uint64_t total() const;
};

/// Fails if the image has no CFI.
llvm::Expected<Verification> verify(const ImageFile &image);

} // namespace clew
