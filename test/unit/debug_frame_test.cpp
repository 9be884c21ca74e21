// Decodes what the encoder writes with LLVM's own reader of CFI.

#include "disasm/cpus/registry.h"
#include "unwinders/writers/debug_frame.h"

#include <gmock/gmock.h>
#include <llvm/DebugInfo/DWARF/DWARFDataExtractor.h>
#include <llvm/DebugInfo/DWARF/DWARFDebugFrame.h>

#include <random>

namespace clew {
namespace {

using llvm::dwarf::UnwindLocation;
using llvm::dwarf::UnwindRow;

constexpr Address start = 0x1000;

class DebugFrameTest : public testing::TestWithParam<const char *> {
protected:
  const llvm::Triple triple{GetParam()};
  const Architecture &cpu = *findArchitecture(triple);
  std::mt19937 random{1}; // NOLINT(bugprone-random-generator-seed,cert-*): the test must repeat.

  Bytes encode(const FrameDescription &frame, Bytes existing = {}) const {
    return encodeDebugFrame(cpu, !triple.isLittleEndian(), frame, std::move(existing));
  }

  /// The rows of each FDE. They point into `bytes`.
  std::vector<std::vector<UnwindRow>> decode(const Bytes &bytes) const {
    llvm::DWARFDebugFrame table(triple.getArch());
    const llvm::DWARFDataExtractor data(llvm::toStringRef(bytes), triple.isLittleEndian(),
                                        cpu.pointerSize);
    EXPECT_EQ(llvm::toString(table.parse(data)), "");
    std::vector<std::vector<UnwindRow>> result;
    for (const llvm::dwarf::FrameEntry &entry : table)
      if (const auto *fde = llvm::dyn_cast<llvm::dwarf::FDE>(&entry)) {
        const auto rows = llvm::cantFail(llvm::dwarf::createUnwindTable(fde));
        result.emplace_back(rows.begin(), rows.end());
      }
    return result;
  }

  static const UnwindRow &rowAt(const std::vector<UnwindRow> &rows, Address address) {
    return *std::prev(std::ranges::upper_bound(rows, address, {}, &UnwindRow::getAddress));
  }

  unsigned number(Register reg) const { return cpu.registers[reg].dwarfNumber; }

  UnwindLocation locationIn(const UnwindRow &row, Register reg) const {
    return row.getRegisterLocations()
        .getRegisterLocation(number(reg))
        .value_or(UnwindLocation::createSame());
  }

  UnwindLocation expected(Register reg, const Location &location) const {
    if (location.kind == Location::Kind::Lost)
      return UnwindLocation::createUndefined();
    if (location.kind == Location::Kind::AtCfa)
      return UnwindLocation::createAtCFAPlusOffset(location.offset);
    return location.base == reg
               ? UnwindLocation::createSame()
               : UnwindLocation::createIsRegisterPlusOffset(number(location.base), 0);
  }

  std::int32_t below(std::uint32_t limit) { return static_cast<std::int32_t>(random() % limit); }

  Location randomLocation() {
    if (below(6) == 0)
      return {};
    if (below(6) == 0)
      return {Location::Kind::InRegister, *cpu.calleeSaved.begin()};
    return {Location::Kind::AtCfa, noRegister, below(400) - 300};
  }

  Rule randomRule() {
    Rule rule = Rule::atEntry(cpu);
    rule.cfa.offset = below(1U << below(24));
    if (below(2) == 0)
      rule.returnAddress = randomLocation();
    for (const Register reg : cpu.calleeSaved)
      if (below(3) == 0)
        rule.saved.push_back({reg, randomLocation()});
    return rule;
  }
};

TEST_P(DebugFrameTest, EveryRuleReadsBack) {
  std::vector<Rule> rules(300);
  FrameDescription frame{.range = {start, start}};
  for (Rule &rule : rules) {
    rule = randomRule();
    frame.steps.push_back({frame.range.end, &rule});
    frame.range.end += 1 + below(1U << below(18));
  }
  const Bytes bytes = encode(frame);
  const std::vector<UnwindRow> rows = decode(bytes).at(0);
  for (const auto &[address, rule] : frame.steps) {
    SCOPED_TRACE(describe(*rule, cpu));
    const UnwindRow &row = rowAt(rows, address);
    EXPECT_TRUE(row.getCFAValue() == UnwindLocation::createIsRegisterPlusOffset(
                                         number(cpu.stackPointer), rule->cfa.offset));
    EXPECT_TRUE(locationIn(row, cpu.returnAddress) ==
                expected(cpu.returnAddress, rule->returnAddress));
    for (const Register reg : cpu.calleeSaved)
      EXPECT_TRUE(locationIn(row, reg) == expected(reg, rule->locationOf(reg)));
  }
}

TEST_P(DebugFrameTest, UnknownRuleHasNoReturnAddressButKeepsItsFrame) {
  const Rule entry = Rule::atEntry(cpu);
  const Rule unknown = Rule::unknownBecause(Reason::StackPointerLost);
  const Bytes bytes =
      encode({{start, start + 12}, {{start, &entry}, {start + 3, &unknown}, {start + 8, &entry}}});
  const std::vector<UnwindRow> rows = decode(bytes).at(0);
  EXPECT_EQ(locationIn(rowAt(rows, start + 3), cpu.returnAddress).getLocation(),
            UnwindLocation::Undefined);
  EXPECT_EQ(rowAt(rows, start + 3).getCFAValue().getRegister(), number(cpu.stackPointer));
  for (const Address known : {start + 2, start + 8})
    EXPECT_TRUE(locationIn(rowAt(rows, known), cpu.returnAddress) ==
                expected(cpu.returnAddress, entry.returnAddress));
}

TEST_P(DebugFrameTest, IndirectCfaBecomesAnExpression) {
  using namespace llvm::dwarf;
  const Rule entry = Rule::atEntry(cpu);
  Rule indirect = entry;
  indirect.cfa = {.base = cpu.stackPointer, .isIndirect = true, .offset = 16, .addend = 8};
  const Bytes bytes = encode({{start, start + 8}, {{start, &indirect}, {start + 4, &entry}}});
  const std::vector<UnwindRow> rows = decode(bytes).at(0);
  const auto expression = rowAt(rows, start).getCFAValue().getDWARFExpressionBytes();
  EXPECT_THAT(expression ? llvm::arrayRefFromStringRef(expression->getData()).vec() : Bytes(),
              testing::ElementsAre(DW_OP_breg0 + number(cpu.stackPointer), 16, DW_OP_deref,
                                   DW_OP_constu, 8, DW_OP_plus));
  EXPECT_TRUE(
      rowAt(rows, start + 4).getCFAValue() ==
      UnwindLocation::createIsRegisterPlusOffset(number(cpu.stackPointer), entry.cfa.offset));
}

TEST_P(DebugFrameTest, ExistingEntriesAreKept) {
  const Rule entry = Rule::atEntry(cpu);
  const Bytes first = encode({{start, start + 4}, {{start, &entry}}});
  const Bytes both = encode({{start + 4, start + 8}, {{start + 4, &entry}}}, first);
  const auto frames = decode(both);
  ASSERT_EQ(frames.size(), 2U);
  EXPECT_EQ(frames[0].at(0).getAddress(), start);
  EXPECT_EQ(frames[1].at(0).getAddress(), start + 4);
}

INSTANTIATE_TEST_SUITE_P(Cpus, DebugFrameTest,
                         testing::Values("x86_64", "i386", "arm", "mips", "mips64el"),
                         [](const auto &test) { return std::string(test.param); });

} // namespace
} // namespace clew
