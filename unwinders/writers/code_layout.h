// Divides a module's code into the symbols and FDEs of its companion.
//
// A debugger finds the symbol at an address, and then one FDE for the whole of that symbol. Where
// either is missing it guesses. So all code gets a symbol, and no symbol straddles two FDEs.
#pragma once

#include "unwinders/module/module.h"
#include "unwinders/writers/debug_frame.h"

namespace clew {

/// A function, or code between functions.
struct CodePiece {
  AddressRange range;
  Mode mode = Mode::Standard;
  /// Null between functions.
  const Function *function = nullptr;
  bool hasCompilerCfi = false;
  /// The index of its section.
  std::uint16_t section = 0;
  /// Whether the debugger has a symbol for it without our help.
  bool hasSymbol = false;
  /// Whether that symbol covers the piece before it too.
  bool continuesSymbol = false;
  /// Whether a thread has stopped at its first byte, with part of a frame already built.
  bool isStoppedAtStart = false;
  /// Such a piece needs an FDE of its own, so it ends any symbol that reaches into it.
  bool isSignalFrame = false;

  std::string name() const;
};

/// Sorted. The result points into `plans`.
std::vector<CodePiece> layOutCode(const Module &files, const PlanTable &plans);

/// Leaves out the padding between symbols.
void dropPadding(const Image &image, std::vector<CodePiece> &pieces);

/// The pieces of each symbol.
std::vector<llvm::ArrayRef<CodePiece>> groupBySymbol(llvm::ArrayRef<CodePiece> pieces);

/// The FDEs for the pieces that have no CFI. The result points into `plans`.
std::vector<FrameDescription> describeFrames(llvm::ArrayRef<CodePiece> pieces,
                                             const PlanTable &plans);

} // namespace clew
