// What is known so far of each byte of code: which body it belongs to, and what points at it.
#pragma once

#include "unwinders/analysis/functions/owners.h"
#include "unwinders/analysis/solver/body.h"

#include <llvm/ADT/STLExtras.h>

#include <deque>
#include <set>

namespace clew {

/// A body and its standing.
struct Claim {
  Body body;
  /// The function that it is part of: itself, unless no edge was found that leads to it.
  BodyId function = 0;
  /// The other parts of this function.
  std::vector<BodyId> parts;
};

/// Safe to read from many threads while nothing changes it.
class CodeMap {
public:
  static constexpr BodyId unclaimed = Owners::nobody;
  /// Stands for all the code that the compiler's CFI covers.
  static constexpr BodyId compiler = 1;

  enum Mark : std::uint8_t {
    /// Something calls it, or the file says that it is a function.
    Start = 1,
    /// A symbol or an FDE starts or ends here.
    Boundary = 2,
    Data = 4,
    PointedTo = 8,
    PointedToAsCompressed = 16,
    TailCalled = 32,
    /// Code that works with a garbage collector, and so has no callee-saved registers.
    Collected = 64,
  };

  explicit CodeMap(const Image &image);

  /// From the first byte of code to the last. Empty if there was no memory for the map.
  AddressRange bounds() const {
    return regions.empty() ? AddressRange{}
                           : AddressRange{regions.front().range.start, regions.back().range.end};
  }
  bool has(Address address, unsigned marks) const {
    const Cells *cells = cellsAt(address);
    return cells && (cells->marks[address - cells->range.start] & marks) != 0;
  }
  static Mark pointerMark(Mode mode) {
    return mode == Mode::Compressed ? PointedToAsCompressed : PointedTo;
  }
  void mark(Address address, Mark mark);
  /// No function's start is marked as data.
  void markAll(AddressRange range, Mark each);
  AddressRange neighbourhoodOf(Address address) const;
  /// Whether a jump table starts in `range`.
  bool hasTableIn(AddressRange range) const {
    const auto next = tables.lower_bound(range.start);
    return next != tables.end() && *next < range.end;
  }

  BodyId ownerOf(Address address) const {
    const Cells *cells = cellsAt(address);
    return cells ? cells->owners->at(address) : unclaimed;
  }
  bool isClaimed(Address address) const {
    const Cells *cells = cellsAt(address);
    return cells && cells->owners->hasOwner(address);
  }
  /// The bytes at the start of `range` that have one owner.
  Owners::Run firstRunOf(AddressRange range) const;
  /// The first address in `range` that has one of `marks`, or its end.
  Address findMark(AddressRange range, unsigned marks) const;
  const Claim &claim(BodyId id) const { return claims[id]; }
  BodyId endOfIds() const { return claims.size(); }
  const Rule *ruleAt(Address address) const;
  /// The unclaimed stretches that are not data.
  std::vector<AddressRange> gapsIn(AddressRange range) const;

  /// All the code, in pieces of about one size that cut no function and no gap.
  std::vector<AddressRange> sliceAtStarts() const;
  std::size_t retractions() const { return retracted; }

  void leaveToCompiler(AddressRange range);
  /// Where another body has the same code, the one that starts nearest below it wins.
  BodyId add(Body body, BodyId function = unclaimed);
  void retract(BodyId id);

private:
  struct Cells {
    AddressRange range;
    std::unique_ptr<Owners> owners;
    llvm::MutableArrayRef<std::uint8_t> marks;
  };

  const Cells *cellsAt(Address address) const {
    if (largest && largest->range.contains(address))
      return largest;
    const auto after = std::ranges::upper_bound(regions, address, {},
                                                [](const Cells &c) { return c.range.start; });
    const bool isInside = after != regions.begin() && std::prev(after)->range.contains(address);
    return isInside ? &*std::prev(after) : nullptr;
  }
  /// Gives each run of `range` to whom `decide` picks.
  void share(AddressRange range, llvm::function_ref<BodyId(const Owners::Run &)> decide);
  /// Whether it lies in one region, and nothing has any of it.
  bool isFree(AddressRange range) const;
  bool outranks(BodyId challenger, BodyId holder, Address address) const;

  std::unique_ptr<std::uint8_t, llvm::FreeDeleter> memory;
  std::vector<Cells> regions;
  const Cells *largest = nullptr;
  std::size_t retracted = 0;
  std::set<Address> starts;
  std::set<Address> tables;
  std::deque<Claim> claims;
};

} // namespace clew
