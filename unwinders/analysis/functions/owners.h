// Which body each byte of one region of code belongs to.
#pragma once

#include "disasm/support/address.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/IntervalMap.h>

namespace clew {

using BodyId = std::uint32_t;

/// Every range that it is given must lie in its region.
class Owners {
public:
  static constexpr BodyId nobody = 0;

  /// Bytes in a row that have one owner.
  struct Run {
    AddressRange range;
    BodyId owner = nobody;
  };

  explicit Owners(AddressRange region) : base(region.start), isOwned(region.size()) {}

  bool hasOwner(Address address) const { return isOwned[address - base]; }
  BodyId at(Address address) const { return hasOwner(address) ? runs.lookup(address) : nobody; }
  /// The run that `range` starts with, cut short where `range` ends.
  Run firstRunOf(AddressRange range) const;
  /// The first bytes in a row that have no owner. It is empty, at the end of `range`, if all have.
  AddressRange firstFreeIn(AddressRange range) const;
  /// `range` must lie in one run.
  void give(AddressRange range, BodyId owner);

private:
  using Runs = llvm::IntervalMap<Address, BodyId, 8, llvm::IntervalMapHalfOpenInfo<Address>>;

  Address find(AddressRange range, bool owned) const;

  const Address base;
  /// Answers most questions without a search of `runs`.
  llvm::BitVector isOwned;
  Runs::Allocator allocator;
  Runs runs{allocator};
};

} // namespace clew
