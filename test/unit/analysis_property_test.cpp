// Properties of the analysis, on seeded random input.
#include "disasm/cpus/registry.h"
#include "disasm/support/progress.h"
#include "unwinders/analysis/machine/value.h"
#include "unwinders/analysis/recover.h"

#include <gtest/gtest.h>

#include <random>

namespace clew {
namespace {

constexpr Address base = 0x10000;

std::unique_ptr<Image> imageOf(llvm::StringRef triple, llvm::ArrayRef<std::uint8_t> code) {
  auto image = std::make_unique<Image>(*findArchitecture(llvm::Triple(triple)), false);
  image->regions.push_back({base, code, /*isCode=*/true, /*isConstant=*/true});
  image->loaderCallees.push_back({base});
  return image;
}

std::vector<std::pair<Address, Rule>> rowsOf(const PlanTable &table) {
  std::vector<std::pair<Address, Rule>> rows;
  for (const Function &function : table.functions)
    for (const Row &row : function.rows)
      rows.emplace_back(row.start, table.rules[row.rule]);
  return rows;
}

class Noise : public testing::TestWithParam<const char *> {};

TEST_P(Noise, GivesAWellFormedTableThatDoesNotDependOnThreads) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::uint8_t> code(16384);
    std::ranges::generate(code, std::ref(random));
    const auto image = imageOf(GetParam(), code);
    const PlanTable table = llvm::cantFail(recoverPlans(*image, {.threads = 1}));
    Address end = base;
    for (const Function &function : table.functions) {
      ASSERT_LE(end, function.range.start) << "seed " << seed;
      ASSERT_EQ(function.rows.at(0).start, function.range.start);
      ASSERT_TRUE(std::ranges::is_sorted(function.rows, {}, &Row::start));
      ASSERT_LT(function.rows.back().start, function.range.end);
      end = function.range.end;
    }
    ASSERT_LE(end, base + code.size());
    EXPECT_TRUE(rowsOf(table) == rowsOf(llvm::cantFail(recoverPlans(*image, {.threads = 3}))))
        << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(Cpus, Noise,
                         testing::Values("x86_64", "i386", "arm", "mipsel", "mips64el"));

TEST(Progress, EndsAtAHundredAndCanCallTheAnalysisOff) {
  const std::vector<std::uint8_t> returns(4096, 0xc3);
  const auto image = imageOf("x86_64", returns);
  for (const bool goesOn : {true, false}) {
    std::vector<unsigned> heard;
    const auto listen = [&](unsigned percent) {
      heard.push_back(percent);
      return goesOn;
    };
    const ProgressWatch watch(listen, {});
    const auto table = llvm::expectedToOptional(recoverPlans(*image, {}));
    ASSERT_EQ(table.has_value(), goesOn);
    EXPECT_FALSE(table && table->functions.empty());
    ASSERT_GE(heard.size(), 2U);
    EXPECT_TRUE(std::ranges::is_sorted(heard));
    EXPECT_EQ(heard.back(), 100U);
  }
}

/// Writes x86-64 code that nests pushes, reservations and branches, and notes the true CFA.
struct FrameWriter {
  void emit(std::initializer_list<std::uint8_t> bytes, int growth = 0) {
    truth.emplace_back(base + code.size(), depth);
    code.insert(code.end(), bytes);
    depth += growth;
  }

  void write(unsigned nesting) {
    const std::uint8_t amount = 8 * (1 + random() % 15);
    const std::size_t branch = code.size();
    switch (nesting == 0 ? 0 : 1 + random() % 4) {
    case 0:
      return emit({0xff, 0xd0}); // call rax
    case 1:
      emit({0x53}, 8); // push rbx
      write(nesting - 1);
      return emit({0x5b}, -8);
    case 2:
      emit({0x48, 0x83, 0xec, amount}, amount); // sub rsp
      write(nesting - 1);
      return emit({0x48, 0x83, 0xc4, amount}, -amount);
    case 3:
      emit({0x0f, 0x84, 0, 0, 0, 0}); // je
      write(nesting - 1);
      for (const std::size_t byte : {0, 1})
        code[branch + 2 + byte] = (code.size() - branch - 6) >> (8 * byte);
      return;
    default:
      write(nesting - 1);
      write(nesting - 1);
    }
  }

  std::mt19937 random;
  std::vector<std::uint8_t> code;
  std::vector<std::pair<Address, int>> truth;
  int depth = 8;
};

TEST(Frames, RandomNestingHasTheTrueCfaAtEveryInstruction) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    FrameWriter writer{std::mt19937(seed)};
    writer.write(9);
    writer.emit({0xc3});
    const auto image = imageOf("x86_64", writer.code);
    const PlanTable table = llvm::cantFail(recoverPlans(*image, {.threads = 1}));
    for (const auto &[address, depth] : writer.truth) {
      const Row *row = table.rowAt(address);
      ASSERT_NE(row, nullptr) << "seed " << seed;
      ASSERT_EQ(table.rules[row->rule].cfa,
                (CfaRule{.base = image->architecture.stackPointer, .offset = depth}))
          << "seed " << seed;
    }
  }
}

TEST(Arithmetic, ConstantsBehaveAsMachineWords) {
  const Arithmetic words(4);
  for (unsigned seed = 0; seed < 1000; ++seed) {
    std::mt19937 random(seed);
    const std::uint32_t a = random();
    const std::uint32_t b = random();
    const Value left = words.constant(a);
    const Value right = words.constant(b);
    EXPECT_EQ(words.toAddress(words.add(left, right).offset), a + b);
    EXPECT_EQ(words.toAddress(words.subtract(left, right).offset), a - b);
    EXPECT_EQ(words.toAddress(words.shiftLeft(left, b % 32).offset), a << b % 32);
    EXPECT_EQ(words.toAddress(words.shiftRight(left, words.constant(b % 32)).offset), a >> b % 32);
    EXPECT_EQ(words.subtract(words.add(Value::entry(1), right), right), Value::entry(1));
  }
}

} // namespace
} // namespace clew
