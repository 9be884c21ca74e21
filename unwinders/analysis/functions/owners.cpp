#include "unwinders/analysis/functions/owners.h"

namespace clew {

Address Owners::find(AddressRange range, bool owned) const {
  const int found = isOwned.find_first_in(range.start - base, range.end - base, owned);
  return found < 0 ? range.end : base + found;
}

Owners::Run Owners::firstRunOf(AddressRange range) const {
  if (!hasOwner(range.start))
    return {{range.start, find(range, /*owned=*/true)}};
  const Runs::const_iterator run = runs.find(range.start);
  return {{range.start, std::min(run.stop(), range.end)}, run.value()};
}

AddressRange Owners::firstFreeIn(AddressRange range) const {
  range.start = find(range, /*owned=*/false);
  return {range.start, find(range, /*owned=*/true)};
}

void Owners::give(AddressRange range, BodyId owner) {
  if (hasOwner(range.start)) {
    Runs::iterator run = runs.find(range.start);
    const Run old{{run.start(), run.stop()}, run.value()};
    run.erase();
    if (old.range.start < range.start)
      runs.insert(old.range.start, range.start, old.owner);
    if (range.end < old.range.end)
      runs.insert(range.end, old.range.end, old.owner);
  }
  if (owner == nobody) {
    isOwned.reset(range.start - base, range.end - base);
    return;
  }
  isOwned.set(range.start - base, range.end - base);
  runs.insert(range.start, range.end, owner);
}

} // namespace clew
