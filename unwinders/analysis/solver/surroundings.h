// What the analysis of one function is told about the rest of the image.
#pragma once

#include "unwinders/plans/rule.h"
#include "unwinders/platforms/summary.h"

namespace clew {

class Surroundings {
public:
  virtual ~Surroundings() = default;

  virtual Summary summaryOf(CodeAddress callee) = 0;
  /// The scratch registers that `callee` leaves alone. This takes reading all of it.
  virtual RegisterSet sparedBy(CodeAddress /*callee*/) { return {}; }
  /// Whether something is known to call `address`.
  virtual bool isFunctionStart(Address address) const = 0;
  /// Whether code that precedes `address` cannot be meant to run on into it.
  virtual bool isBoundary(Address address) const { return isFunctionStart(address); }
  virtual bool isAddressTaken(CodeAddress /*address*/) const { return false; }
  /// Whether the code at `address` can be expected to give callee-saved registers back.
  virtual bool keepsRegisters(Address /*address*/) const { return true; }
  virtual bool isData(Address /*address*/) const { return false; }
  /// Whether some function's jump table is known to start at `address`.
  virtual bool startsTable(Address /*address*/) const { return false; }
  /// From the function start at or before `address` to the next.
  virtual AddressRange neighbourhoodOf(Address address) const = 0;
  /// Whether the compiler's table has different frames at the two. Then no doubtful edge leads
  /// from one to the other.
  virtual bool tablePartsWith(Address /*from*/, Address /*to*/) const { return false; }
  /// The rule at `address`, if code that is already analysed covers it.
  virtual const Rule *settledRule(Address /*address*/) const { return nullptr; }
};

} // namespace clew
