// A signal handler returns to a trampoline, which asks the kernel to resume the interrupted code.
// It is known by that alone, whatever its name, its encoding or the place that it is in.
#pragma once

#include "disasm/image/decoder.h"
#include "unwinders/plans/plan_table.h"

namespace clew {

struct Trampoline {
  struct Step {
    Address start;
    Rule rule;
  };

  AddressRange range;
  Mode mode = Mode::Standard;
  /// One for each instruction. A rule's CFA is the interrupted stack pointer, its return address is
  /// the interrupted pc, and it lists every other general register, the link register among them.
  std::vector<Step> steps;
};

/// How many bytes before a return address get its rule, for unwinders that look just before it.
/// Where bit 0 tells the mode, symbols and FDEs cannot start at an odd address.
inline unsigned leadInSize(const Architecture &abi) { return abi.hasModeBit ? 2 : 1; }

/// The trampoline at `start`, if the code there does nothing but make a `sigreturn` system call.
std::optional<Trampoline> readTrampoline(const Image &image, Decoder &decoder, CodeAddress start);

/// Puts the trampoline in place of whatever `table` has there, as two functions: itself, and the
/// bytes just before it. Nothing calls a trampoline, but unwinders look there as if something had.
void addTrampoline(const Architecture &abi, const Trampoline &trampoline, bool hasLeadIn,
                   PlanTable &table);

/// All the trampolines of `image` that the compiler's CFI leaves out.
std::vector<Trampoline> findTrampolines(const Image &image, Decoder &decoder,
                                        const PlanTable &table);
void addTrampolines(const Image &image, llvm::ArrayRef<Trampoline> trampolines, PlanTable &table);

} // namespace clew
