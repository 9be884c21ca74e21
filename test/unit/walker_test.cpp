#include "disasm/cpus/registry.h"
#include "unwinders/tables/exception_index.h"
#include "unwinders/walker/evaluator.h"
#include "unwinders/walker/exception_step.h"
#include "unwinders/walker/walker.h"

#include <gtest/gtest.h>
#include <llvm/ADT/StringExtras.h>

#include <random>

namespace clew {
namespace {

const Architecture &arm() { return *findArchitecture(llvm::Triple("arm-linux-gnueabi")); }

/// Every byte of its first 64 KiB is 0x10.
class UniformMemory : public Process {
public:
  UniformMemory() : Process({arm()}) {}
  std::size_t read(Address address, llvm::MutableArrayRef<std::uint8_t> bytes) const override {
    std::ranges::fill(bytes, 0x10);
    return address < 0x10000 ? bytes.size() : 0;
  }
  bool mayBeCode(Address /*address*/) const override { return true; }
};

std::optional<std::uint64_t> evaluate(llvm::StringRef digits) {
  const UniformMemory memory;
  const FrameSite site{{}, {}, [](Register reg) {
                         return reg == arm().stackPointer ? std::optional<std::uint64_t>(0x100)
                                                          : std::nullopt;
                       }};
  const Rule rule{.cfa = {.isExpression = true}, .expressions = {llvm::fromHex(digits)}};
  return Evaluator(memory, site, rule).cfa;
}

std::string decode(llvm::StringRef digits) {
  const auto rule =
      decodeUnwindInstructions(llvm::arrayRefFromStringRef(llvm::fromHex(digits)), arm());
  return rule ? describe(*rule, arm()) : "refused";
}

TEST(Expression, Computes) {
  EXPECT_EQ(evaluate("7d7c"), 0xfcU);             // sp - 4
  EXPECT_EQ(evaluate("7d00062301"), 0x10101011U); // [sp] + 1
  EXPECT_EQ(evaluate("3135161c"), 4U);            // 1 5 swap minus
  EXPECT_EQ(evaluate("09ff302d"), 1U);            // -1 < 0
  EXPECT_EQ(evaluate("313233171313"), 3U);        // 1 2 3 rot drop drop
  EXPECT_EQ(evaluate("373128010038"), 7U);        // A branch over the 8.
}

TEST(Expression, FailsOnWhatItCannotKnow) {
  EXPECT_FALSE(evaluate("7400"));         // An unknown register.
  EXPECT_FALSE(evaluate("0c0000000106")); // Memory that is not there.
  EXPECT_FALSE(evaluate("31301b"));       // Division by zero.
  EXPECT_FALSE(evaluate("22"));           // An empty stack.
  EXPECT_FALSE(evaluate("2ffdff"));       // An endless loop.
}

TEST(Expression, KeepsRandomCodeWithinAPointer) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 20000; ++round) {
    std::string code = "3132";
    for (unsigned size = random() % 8; size != 0; --size)
      code += llvm::toHex({static_cast<std::uint8_t>(random() % 0x98)});
    EXPECT_LE(evaluate(code).value_or(0), UINT32_MAX) << code;
  }
}

/// Has one rule, and finds no return address right.
class OneStep : public StepFinder {
public:
  explicit OneStep(Basis basis) : step{.rule = Rule::atEntry(arm()), .basis = basis} {}
  const Step &fromInterrupted(const RegisterValues & /*registers*/, bool /*isModeKnown*/) override {
    return step;
  }
  const Step *fromReturn(CodeAddress /*returnAddress*/) override { return nullptr; }
  bool isAfterCall(CodeAddress /*address*/) override { return false; }

private:
  Step step;
};

TEST(Walker, BlamesAnInferenceBeforeTheStack) {
  const auto endingFor = [](Basis basis) {
    RegisterValues registers;
    registers.set(arm().stackPointer, 0x100);
    registers.set(arm().returnAddress, 0x2000);
    OneStep finder(basis);
    return walk(UniformMemory(), finder, registers, /*scan=*/false).ending.message;
  };
  EXPECT_TRUE(endingFor(Basis::Proved).ends_with("the stack may be smashed"));
  EXPECT_TRUE(endingFor(Basis::PopSplit).ends_with("is an inference, and may be wrong"));
}

TEST(ExceptionIndex, DecodesInstructions) {
  EXPECT_EQ(decode("b0"), "cfa=sp ra=lr");
  EXPECT_EQ(decode("01a8b0"), "cfa=sp+16 ra=[sp+12] r4=[sp+8]");
  EXPECT_EQ(decode("9b408480"), "cfa=r11+4 ra=[r11] r11=[r11-4]");
  EXPECT_EQ(decode("b201c9818400"), "cfa=sp+540 ra=[sp+536]");
  EXPECT_EQ(decode("8000"), "refused");
  EXPECT_EQ(decode("ff"), "refused");
}

TEST(ExceptionFrame, GrowsUnderFpccrTs) {
  struct Chip : Process {
    Chip() : Process({*findArchitecture(llvm::Triple("thumbv8m.main"))}) {}
    std::size_t read(Address address, llvm::MutableArrayRef<std::uint8_t> bytes) const override {
      std::ranges::fill(bytes, 0);
      bytes.back() = address == 0xe000ef34 && treatsAsSecure ? 4 : 0;
      return bytes.size();
    }
    bool treatsAsSecure = false;
  } chip;
  RegisterValues registers;
  registers.pc = {0xffffffe8, Mode::Compressed};
  registers.set(chip.architecture.stackPointer, 0x100);
  EXPECT_EQ(stepThroughException(chip, registers).value_or(Step{}).rule.cfa.offset, 104);
  chip.treatsAsSecure = true;
  EXPECT_EQ(stepThroughException(chip, registers).value_or(Step{}).rule.cfa.offset, 168);
}

TEST(Walker, EndsACycle) {
  struct StandingStill : StepFinder {
    const Step &fromInterrupted(const RegisterValues & /*values*/, bool /*known*/) override {
      return step;
    }
    const Step *fromReturn(CodeAddress /*address*/) override { return &step; }
    bool isAfterCall(CodeAddress /*address*/) override { return true; }

    Step step{.rule = {.cfa = {.base = arm().stackPointer},
                       .returnAddress = {.kind = Location::Kind::AtCfa}}};
  } finder;
  RegisterValues registers;
  registers.set(arm().stackPointer, 0x100);
  const Backtrace stack = walk(UniformMemory(), finder, registers, false);
  EXPECT_EQ(stack.frames.size(), 2U);
  EXPECT_EQ(stack.ending.keyword, "cycle");
}

} // namespace
} // namespace clew
