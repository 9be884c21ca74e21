// Owners must answer as a table with one entry for each byte would.
#include "unwinders/analysis/functions/owners.h"

#include <gtest/gtest.h>

#include <random>

namespace clew {
namespace {

TEST(Owners, AgreeWithATableOfBytes) {
  constexpr AddressRange region{0x7fff'0003, 0x7fff'1000};
  Owners owners(region);
  std::vector<BodyId> table(region.size());
  const auto ownerAt = [&](Address address) -> BodyId & { return table[address - region.start]; };
  const auto skip = [&](AddressRange range, auto accept) {
    while (range.start < range.end && accept(ownerAt(range.start)))
      ++range.start;
    return range.start;
  };

  std::mt19937 random(1); // NOLINT(cert-msc51-cpp,bugprone-random-generator-seed)
  for (unsigned round = 0; round < 20000; ++round) {
    const Address start = region.start + random() % region.size();
    const AddressRange range{start, std::min(region.end, start + 1 + random() % 150)};
    const BodyId owner = ownerAt(start);
    ASSERT_EQ(owners.at(start), owner);

    const Owners::Run run = owners.firstRunOf(range);
    ASSERT_EQ(run.owner, owner);
    ASSERT_EQ(run.range,
              (AddressRange{start, skip(range, [&](BodyId id) { return id == owner; })}));

    const Address free = skip(range, [](BodyId id) { return id != Owners::nobody; });
    const Address taken = skip({free, range.end}, [](BodyId id) { return id == Owners::nobody; });
    ASSERT_EQ(owners.firstFreeIn(range), (AddressRange{free, taken}));

    const BodyId heir = random() % 4;
    owners.give(run.range, heir);
    std::fill_n(&ownerAt(start), run.range.size(), heir);
  }
}

} // namespace
} // namespace clew
