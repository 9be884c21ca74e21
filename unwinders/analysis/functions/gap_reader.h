// Works out what code is that no known edge reaches: a function that only a pointer leads to, or a
// part of its neighbour, such as a landing pad or a switch arm. Each reading is tried, and the
// code's own ways out confirm or contradict it.
#pragma once

#include "unwinders/analysis/functions/analyst.h"

namespace clew {

/// What a reading needs in order to be accepted. Gaps are swept for each, in this order.
enum class Standard : std::uint8_t {
  /// A way out confirms it.
  Confirmed,
  /// It has no way out that could, as when it ends in a call that never returns. Nothing
  /// contradicts it, it keeps to the ABI, and the other readings do not.
  Unrivalled,
  /// The same, for a part away from its function, which must then go on from another such part.
  /// This is how the landing pads among cold parts are found.
  Adjacent,
};

struct Reading {
  std::optional<Body> body;
  /// The function that the body is part of, if it is not one itself.
  BodyId function = CodeMap::unclaimed;
  /// Where in the gap to look next.
  Address next = 0;
};

/// Reads the first code in `gap`.
Reading readGap(Analyst &analyst, AddressRange gap, Standard standard);
/// The function that `pointer` leads to, if a way out confirms that it is one.
Reading readPointer(Analyst &analyst, CodeAddress pointer);

/// Whether `gap` has nothing to read, in any mode. Most have not.
bool isPadding(Analyst &analyst, AddressRange gap);

} // namespace clew
