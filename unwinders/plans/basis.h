// How far a rule, and so the frame that it leads to, can be trusted.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace clew {

enum class Basis : std::uint8_t {
  /// It follows from the code, given the assumptions in docs/limits.md.
  Proved,
  /// The compiler, the kernel or the program says so.
  Given,
  // All the others are inferences.
  GapReading,
  DeadCall,
  PopSplit,
  PopByAlignment,
  /// Too weak to be used without a look at the stack.
  OpenDepth,
  FramePointer,
  LikelyCall,
  Scan,
  VectorLength,
};

inline bool isInferred(Basis basis) { return basis > Basis::Given; }

/// A clause for people, such as "no known path reaches this code ...".
llvm::StringRef describe(Basis basis);
/// A stable word for programs, such as "gap-reading".
llvm::StringRef keyword(Basis basis);

} // namespace clew
