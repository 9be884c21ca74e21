// The compact table: what is written is read back, version 1 stays readable, and damage is harmless.
#include "disasm/cpus/registry.h"
#include "unwinders/writers/trace/table_writer.h"

#include <gtest/gtest.h>

#include <cstring>
#include <deque>
#include <random>

namespace clew {
namespace {

using Kind = Location::Kind;
constexpr Address base = 0x7000'0000'0000;

ClewRule find(const ClewTable &table, Address address) {
  ClewRule rule{};
  clewFindRule(&table, address, &rule);
  return rule;
}

bool copyBytes(void *to, const void *from, std::size_t size) {
  std::memcpy(to, from, size);
  return true;
}

/// Random rules, each of which is mostly like an earlier one.
class Sample {
public:
  Sample(const char *triple, unsigned seed, unsigned count)
      : abi(*findArchitecture(llvm::Triple(triple))), random(seed) {
    Address address = base;
    for (unsigned i = 0; i < count; ++i) {
      address += pick(20) == 0 ? 1 + pick(5000) : (1 + pick(9)) * abi.instructionAlignment;
      rows.push_back({address, pick(12) == 0 ? nullptr : &rules.emplace_back(nextRule())});
    }
    rows.push_back({address + 4, nullptr});
    bytes = encodeTable(abi, {.extent = {base, address + 8}, .identity = {base}}, rows);
  }

  void expectRule(const ClewTable &table, Address address, const Rule *wanted) const {
    const ClewRule rule = find(table, address);
    if (!wanted || !wanted->isPlain()) {
      EXPECT_EQ(rule.status, wanted ? ClewRuleOutermost : ClewRuleUnknown);
      return;
    }
    ASSERT_EQ(rule.status, ClewRuleKnown);
    EXPECT_EQ((CfaRule{registerOf(rule.base), rule.isIndirect, rule.offset, rule.addend}),
              wanted->cfa);
    for (unsigned column = 0; column < table.columnCount; ++column) {
      const ClewLocation &found = rule.columns[column];
      const bool hasBase = found.kind == ClewInRegister || found.kind == ClewAtRegister;
      EXPECT_EQ(
          (Location{Kind{found.kind}, hasBase ? registerOf(found.base) : noRegister, found.offset}),
          column == 0 ? wanted->returnAddress
                      : wanted->locationOf(registerOf(table.columns[column])));
    }
  }

  unsigned pick(unsigned limit) { return random() % limit; }

  const Architecture &abi;
  std::vector<TableRow> rows;
  Bytes bytes;

private:
  Register registerOf(unsigned number) const { return *abi.fromDwarf(number); }
  Register anyRegister() { return pick(abi.coreRegisters.general.size()); }

  Location anyLocation(const Rule &rule) {
    const int word = abi.pointerSize;
    switch (pick(10)) {
    case 0:
      return {};
    case 1:
      return {Kind::InRegister, anyRegister()};
    case 2:
      return {Kind::AtRegister, anyRegister(), int(pick(4000)) - 2000};
    case 3:
      return {Kind::AtCfa, noRegister, int(pick(100))};
    default:
      return {Kind::AtCfa, noRegister, -word * int(pick(1 + (rule.cfa.offset / word)))};
    }
  }

  Rule nextRule() {
    if (pick(30) == 0)
      return Rule::unknownBecause(Reason::Outermost);
    Rule rule = rules.empty() ? Rule{} : rules[rules.size() - 1 - pick(pick(3) + 1) % rules.size()];
    if (rules.empty() || !rule.isPlain() || pick(6) == 0)
      return Rule::atEntry(abi);
    rule.cfa.offset += pick(8) == 0 ? pick(1 << 20) : abi.pointerSize * pick(4);
    if (pick(8) == 0) {
      const bool isIndirect = pick(2) == 0;
      rule.cfa = {anyRegister(), isIndirect, rule.cfa.offset, isIndirect ? int(pick(64)) - 32 : 0};
    }
    if (pick(4) == 0)
      rule.returnAddress = anyLocation(rule);
    const auto place = [&](Register reg, Location location) {
      if (!abi.calleeSaved.contains(reg) || reg >= abi.coreRegisters.general.size())
        return;
      llvm::erase_if(rule.saved, [&](const SavedRegister &saved) { return saved.reg == reg; });
      rule.saved.push_back({reg, location});
      std::ranges::sort(rule.saved);
    };
    const Register first = anyRegister();
    place(first, anyLocation(rule));
    for (Register i = 0; pick(4) == 0 && i < 4; ++i)
      place(first + i, {Kind::InRegister, i});
    return rule;
  }

  std::mt19937 random;
  std::deque<Rule> rules;
};

TEST(TraceTable, GivesBackEveryRule) {
  for (const char *triple : {"x86_64", "i386", "armv7", "aarch64", "mips", "mips64el"}) {
    SCOPED_TRACE(triple);
    const Sample sample(triple, 1, 3000);
    ASSERT_TRUE(clewHasRightChecksum(sample.bytes.data(), sample.bytes.size()));
    for (const auto copy : {copyBytes, decltype(&copyBytes){}}) {
      ClewTable table{};
      ASSERT_TRUE(clewOpenTable(&table, {sample.bytes.data(), sample.bytes.size(), copy}));
      for (const Address outside : {base - 1, base, sample.rows.back().start, ~Address{0}})
        sample.expectRule(table, outside, nullptr);
      for (const auto &[row, next] : llvm::zip(sample.rows, llvm::drop_begin(sample.rows))) {
        sample.expectRule(table, row.start, row.rule);
        sample.expectRule(table, next.start - 1, row.rule);
        ASSERT_FALSE(HasFailure()) << "at offset " << row.start - base;
      }
    }
  }
}

/// Whether each of the last three instructions of a Thumb-1 epilogue starts a row.
std::vector<bool> rowsInEpilogue(std::uint16_t second) {
  const std::array<std::uint16_t, 11> code{
      0xb5f0, second,         // push {r4-r7, lr}
      0x465f, 0x4656, 0xb4c0, // mov r7, r11; mov r6, r10; push {r6, r7}
      0x4682, 0x4683,         // mov r10, r0; mov r11, r0
      0xbcc0, 0x46bb, 0x46b2, // pop {r6, r7}; mov r11, r7; mov r10, r6
      0xbdf0};                // pop {r4-r7, pc}
  constexpr Address start = 0x10000;
  Image image(*findArchitecture(llvm::Triple("arm")), /*isBigEndian=*/false);
  const auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof code>>(code);
  image.regions.push_back({start, bytes, /*isCode=*/true, /*isConstant=*/true});
  image.loaderCallees.push_back({start, Mode::Compressed});
  const PlanTable recovered = llvm::cantFail(recoverForTable(image));
  const std::vector<TableRow> rows = chooseRows(image, recovered, {});
  std::vector<bool> found;
  for (const Address offset : {16, 18, 20})
    found.push_back(std::ranges::count(rows, start + offset, &TableRow::start) != 0);
  return found;
}

TEST(TraceTable, KeepsHighRegistersInTheirCopiesOnlyWhileThoseAreGood) {
  constexpr std::uint16_t compare = 0x2800;
  constexpr std::uint16_t branchToLastPop = 0xd007;
  EXPECT_EQ(rowsInEpilogue(compare), std::vector({true, false, false}));
  EXPECT_EQ(rowsInEpilogue(branchToLastPop), std::vector({true, false, true}));
}

TEST(TraceTable, TakesAPoppedRegisterForRestored) {
  const Architecture &abi = *findArchitecture(llvm::Triple("x86_64"));
  Rule pushed = Rule::atEntry(abi);
  pushed.saved = {{*abi.fromDwarf(3), {Kind::AtCfa, noRegister, -16}}};
  const Rule below = pushed;
  pushed.cfa.offset = 16;
  const auto kindAfter = [&](const Rule &before) {
    const Bytes bytes = encodeTable(abi, {.extent = {0, 9}}, {{0, &before}, {1, &below}, {2}});
    ClewTable table{};
    EXPECT_TRUE(clewOpenTable(&table, {bytes.data(), bytes.size(), nullptr}));
    return find(table, 1).columns[1].kind;
  };
  EXPECT_EQ(kindAfter(pushed), ClewInRegister);
  // One that was saved in the red zone is really there.
  EXPECT_EQ(kindAfter(Rule::atEntry(abi)), ClewAtCfa);
}

/// The table being read, for a copy function that checks each read against it.
llvm::ArrayRef<std::uint8_t> allowed;

bool copyAllowed(void *to, const void *from, std::size_t size) {
  const auto *start = static_cast<const std::uint8_t *>(from);
  const bool isInside = start >= allowed.begin() && start + size <= allowed.end();
  EXPECT_TRUE(isInside);
  return isInside && copyBytes(to, from, size);
}

TEST(TraceTable, StaysInsideADamagedTable) {
  Sample sample("aarch64", 2, 200);
  unsigned known = 0;
  for (unsigned round = 0; round < 5000; ++round) {
    Bytes bytes = sample.bytes;
    for (unsigned i = sample.pick(8); i-- > 0;)
      bytes[sample.pick(sample.pick(2) == 0 ? 128 : bytes.size())] = sample.pick(256);
    bytes.resize(sample.pick(4) == 0 ? sample.pick(bytes.size()) : bytes.size());
    allowed = bytes;
    ClewTable table{};
    if (!clewOpenTable(&table, {bytes.data(), bytes.size(), copyAllowed}))
      continue;
    for (unsigned i = 0; i < 10; ++i) {
      const ClewRule rule = find(table, sample.rows[sample.pick(sample.rows.size())].start);
      known += rule.status == ClewRuleKnown;
      ASSERT_LT(rule.base, ClewMaxRegisters);
      for (const ClewLocation &location : rule.columns)
        ASSERT_LT(location.base, ClewMaxRegisters);
    }
  }
  EXPECT_GT(known, 1000U);
}

// Users have stored tables like this one. Its bytes must never be changed.
// clang-format off
constexpr auto version1 = std::to_array<std::uint8_t>({
    'C', 'L', 'E', 'W', 1, 0, 60, 0,                  // version, header size
    62, 0, 8, 0, 1, 7, 8, 7,                          // x86-64, and its stack
    16, 3, 6, 12, 13, 14, 15, 0, 0, 0, 0, 0,          // columns
    2, 0, 0, 0,                                       // blocks
    0, 0, 0x40, 0, 0, 0, 0, 0, 0, 0x20, 0, 0,         // base, size
    0x10, 3, 0, 0, 20, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, // identity
    0, 0x10, 0, 0, 76, 0, 0, 0, 0, 0x11, 0, 0, 91, 0, 0, 0,
    24,                   // 0x1000 entry
    0x20 | 2,             // 0x1001 push rbp
    0x80 | 29, 3,         // 0x1005 grow by 3 words
    13, 3,                //        save rbx 3 words down
    0xe0 | 28, 0x79, 3,   // 0x1085 shrink by 3 words
    0x20 | 27,            // 0x1086 pop
    0x20 | 26,            // 0x1087 recall
    0x40 | 30, 6, 32,     // 0x1089 cfa = rbp + 16
    0x40 | 25,            // 0x108b unknown
    24, 30, 6, 15,        // 0x1100 entry, cfa = rbp - 8
    31, 2, 16,            //        indirect, plus 8
    31, 3, 1, 3, 6, 31,   //        rbx at rbp - 16
    31, 0, 16, 31, 1,     // 0x1110 outermost
    0x20 | 25, 25, 25,    // 0x1111 unknown
    0xc3, 0x38, 0xed, 0x68, 120, 0, 0, 0});
// clang-format on

std::string describeAt(const ClewTable &table, Address offset) {
  const ClewRule rule = find(table, 0x400000 + offset);
  if (rule.status != ClewRuleKnown)
    return rule.status == ClewRuleOutermost ? "outermost" : "unknown";
  std::string text = "r" + std::to_string(rule.base) + ":" + std::to_string(rule.offset);
  if (rule.isIndirect)
    text = "[" + text + "]+" + std::to_string(rule.addend);
  for (const ClewLocation &location : llvm::ArrayRef(rule.columns, 3))
    text += location.kind == ClewInRegister ? " same"
            : location.kind == ClewAtCfa
                ? " " + std::to_string(location.offset)
                : " r" + std::to_string(location.base) + ":" + std::to_string(location.offset);
  return text;
}

TEST(TraceTable, ReadsVersion1) {
  ClewTable table{};
  ASSERT_TRUE(clewHasRightChecksum(version1.data(), version1.size()));
  ASSERT_TRUE(clewOpenTable(&table, {version1.data(), version1.size(), nullptr}));
  EXPECT_EQ(std::tuple(table.identity.address, table.identity.size, table.identity.hash),
            std::tuple(0x400310U, 20U, 0x0807060504030201U));
  for (const auto &[offset, rule] :
       std::map<Address, std::string>{{0x0fff, "unknown"},
                                      {0x1000, "r7:8 -8 same same"},
                                      {0x1004, "r7:16 -8 same -16"},
                                      {0x1084, "r7:40 -8 -24 -16"},
                                      {0x1085, "r7:16 -8 same -16"},
                                      {0x1086, "r7:8 -8 same same"},
                                      {0x1087, "r7:40 -8 -24 -16"},
                                      {0x108a, "r6:16 -8 -24 -16"},
                                      {0x108b, "unknown"},
                                      {0x110f, "[r6:-8]+8 -8 r6:-16 same"},
                                      {0x1110, "outermost"},
                                      {0x1111, "unknown"}})
    EXPECT_EQ(describeAt(table, offset), rule) << std::hex << offset;
}

TEST(TraceTable, DoesNotGuessAtWhatIsNewer) {
  auto bytes = version1;
  ClewTable table{};
  // An extended operation that it does not know costs only the rest of its block.
  bytes[96] = 99;
  ASSERT_TRUE(clewOpenTable(&table, {bytes.data(), bytes.size(), nullptr}));
  EXPECT_EQ(describeAt(table, 0x1100), "unknown");
  EXPECT_EQ(describeAt(table, 0x1000), "r7:8 -8 same same");
  bytes[4] = 3;
  EXPECT_FALSE(clewOpenTable(&table, {bytes.data(), bytes.size(), nullptr}));
}

TEST(TraceTable, TakesAProofButNoInferenceInPlaceOfTheCompilersRule) {
  const Architecture &abi = *findArchitecture(llvm::Triple("x86_64-linux-gnu"));
  // mov %eax, %ebx
  constexpr std::array<std::uint8_t, 2> code{0x89, 0xc3};
  Image image(abi, /*isBigEndian=*/false);
  image.regions = {{.start = base, .bytes = code, .isCode = true}};
  const auto tableWith = [&](std::int32_t depth, Basis basis) {
    PlanTable table;
    table.rules.emplace_back(Rule::atEntry(abi)).cfa.offset = depth;
    table.functions.push_back(
        {.range = {base, base + code.size()}, .rows = {{.start = base, .basis = basis}}});
    return table;
  };
  const auto depthChosen = [&](Basis basis) {
    const PlanTable recovered = tableWith(16, basis);
    const PlanTable compiler = tableWith(24, Basis::Given);
    return chooseRows(image, recovered, compiler).at(0).rule->cfa.offset;
  };
  EXPECT_EQ(depthChosen(Basis::Proved), 16);
  EXPECT_EQ(depthChosen(Basis::GapReading), 24);
  EXPECT_EQ(depthChosen(Basis::DeadCall), 24);
}

} // namespace
} // namespace clew
