// Decides whether the code at one address is a thunk, without analysing the rest of the image.
//
// Evaluating the code shows whether it could be one. A function that only makes a tail call could
// too, so there must also be a sign that no programmer wrote it. docs/thunks.md lists the signs.
#pragma once

#include "unwinders/analysis/thunks/passage.h"
#include "unwinders/plans/thunk.h"

namespace clew {

/// The symbols that start at `address`, the best first.
llvm::ArrayRef<Symbol> symbolsAt(const Image &image, Address address);

/// The symbol whose size takes in `address`, or null.
const Symbol *symbolAround(const Image &image, Address address);

/// Not thread-safe: each thread makes its own.
class ThunkRecognizer {
public:
  /// `compilerCovered` is the code of each FDE, sorted.
  ThunkRecognizer(const Image &image, std::vector<AddressRange> compilerCovered);

  /// The thunk that starts there, with a name only if the file gives it one. Nothing if it leads
  /// round in a circle.
  std::optional<Thunk> at(CodeAddress start);
  /// That thunk and those it leads to, as far as the file tells.
  std::vector<Thunk> chainFrom(CodeAddress start);
  /// The slot that it jumps through, if the loader binds that to a callee.
  const PointerSlot *boundSlotOf(const Passage &passage) const;

  PassageReader &passageReader() { return reader; }
  Decoder &decoder() { return reader.decoder; }

  const Image &image;

private:
  void chooseStubBase();
  std::optional<Thunk> recognize(CodeAddress start);
  std::optional<Thunk> recognizeNamedStub(const Symbol &symbol);
  std::optional<Thunk> recognizeStub(CodeAddress start);
  std::optional<Thunk> recognizeDelayLoad(CodeAddress start, Address slot);
  std::optional<Thunk> recognizeAdjustor(CodeAddress start, llvm::StringRef name);
  std::optional<Thunk::Kind> classify(CodeAddress start, const Passage &passage, bool isGenerated);
  Thunk describe(CodeAddress start, const Passage &passage, Thunk::Kind kind) const;
  bool hasCfi(Address address) const;
  bool hasLine(Address address);
  bool isInJumpTable(CodeAddress start, unsigned size);
  bool isInSecondaryVtable(CodeAddress start, std::optional<std::int64_t> adjustment);

  PassageReader reader;
  std::vector<AddressRange> compilerCovered;
  /// Read on demand.
  std::optional<std::vector<AddressRange>> describedCode;
  /// How many named stubs wait to learn whether they lead to a thunk.
  unsigned nesting = 0;
  /// The slots that point to each piece of code until the loader binds them.
  std::multimap<Address, Address> unboundSlots;
  /// The offset to the top of the object, for each entry of each secondary vtable. Read on demand.
  std::optional<std::multimap<Address, std::int64_t>> vtableEntries;
};

} // namespace clew
