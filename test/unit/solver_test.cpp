// The parts of the solver, and the readings that are built on it, each on a short listing.
#include "disasm/cpus/registry.h"
#include "unwinders/analysis/recover.h"
#include "unwinders/analysis/solver/revision.h"

#include <gtest/gtest.h>
#include <llvm/ADT/StringExtras.h>

namespace clew {
namespace {

const Architecture &cpu(const char *triple) { return *findArchitecture(llvm::Triple(triple)); }

class Join : public testing::Test {
protected:
  const Architecture &abi = cpu("x86_64");
  const Register sp = abi.stackPointer;
  const Register saved = *abi.calleeSaved.begin();
  State left = State::atEntry(abi, {});
  State right = left;
};

TEST_F(Join, OfEqualStatesLosesNothing) {
  EXPECT_FALSE(left.join(right, sp, 0x40));
  EXPECT_EQ(left.registers, right.registers);
}

TEST_F(Join, KeepsOnlyWhatBothAgreeOn) {
  right.registers[saved] = Value::constant(1);
  left.slots.push_back({Value::entry(sp, -8), Value::entry(saved), 8});
  EXPECT_TRUE(left.join(right, sp, 0x40));
  EXPECT_TRUE(left[saved].is(Value::Kind::Unknown));
  EXPECT_FALSE(left.holds(Value::entry(saved)));
  EXPECT_TRUE(left.holds(Value::entry(abi.returnAddress)));
  EXPECT_FALSE(left.join(right, sp, 0x40));
}

TEST_F(Join, GivesDifferingStackPointersAFreshBase) {
  right.registers[sp] = Value::entry(sp, -16);
  EXPECT_TRUE(left.join(right, sp, 0x40));
  EXPECT_EQ(left[sp], Value::fresh(0x40));
}

TEST(Revision, ActsOnTheBestFoundedSuspicionsAlone) {
  using enum Suspicion::Confidence;
  using enum Suspicion::Fault;
  Assumptions assumptions;
  EXPECT_FALSE(revise(assumptions, {}));
  const Suspicion guess{Guess, NeverReturns, 1, {}, Suspicion::Symptom::Join, 9};
  EXPECT_TRUE(revise(assumptions, {guess, {Likely, Pops, 2, {4}}, {Likely, PastTable, 3}}));
  EXPECT_TRUE(assumptions.deadCalls.empty());
  EXPECT_EQ(assumptions.pops.lookup(2).bytes, 4U);
  EXPECT_TRUE(assumptions.foreignEntries.contains(3));
  EXPECT_TRUE(revise(assumptions, {guess}));
  EXPECT_TRUE(assumptions.deadCalls.contains(1));
  EXPECT_TRUE(assumptions.guessedJoins.contains(9));
}

/// One function at `base`, and whatever follows it.
class Listing {
public:
  static constexpr Address base = 0x1000;

  Listing(const char *triple, llvm::StringRef digits)
      : bytes(llvm::fromHex(digits)), image(cpu(triple), /*isBigEndian=*/false) {
    image.regions.push_back({base, llvm::arrayRefFromStringRef(bytes), true, true});
    image.loaderCallees.push_back({base});
    plans = llvm::cantFail(recoverPlans(image, {}));
  }

  /// The CFA and its basis.
  std::string at(Address offset) const {
    const Row *row = plans.rowAt(base + offset);
    if (!row)
      return "none";
    const std::string rule = describe(plans.rules[row->rule], image.architecture);
    return rule.substr(0, rule.find(' ') + 1) + keyword(row->basis).str();
  }

private:
  std::string bytes;
  Image image;
  PlanTable plans;
};

TEST(Revision, ProvesAFrameOnceACallIsFoundDead) {
  // test eax, eax; je 1f; push rax; call rbx; 1: ret
  const Listing code("x86_64", "85c0740350ffd3c3");
  EXPECT_EQ(code.at(5), "cfa=rsp+16 proved");
  EXPECT_EQ(code.at(7), "cfa=rsp+8 proved");
}

TEST(Revision, MarksAFrameThatRestsOnAGuess) {
  // test eax, eax; je 1f; push rax; call rbx; xor eax, eax; 1: inc eax; ret
  const Listing code("x86_64", "85c0740550ffd331c0ffc0c3");
  EXPECT_EQ(code.at(5), "cfa=rsp+16 proved");
  EXPECT_EQ(code.at(9), "cfa=rsp+8 dead-call");
}

TEST(Pops, AreProvedWhereTheReturnSettlesThem) {
  // push 1; push 2; call eax; inc eax; ret
  EXPECT_EQ(Listing("i386-pc-windows", "6a016a02ffd040c3").at(6), "cfa=esp+4 proved");
}

TEST(Pops, AreInferredBetweenTwoCalls) {
  // push 1; call eax; push 2; push 3; call ecx; inc eax; ret
  const Listing code("i386-pc-windows", "6a01ffd06a026a03ffd140c3");
  EXPECT_EQ(code.at(2), "cfa=esp+8 proved");
  EXPECT_EQ(code.at(8), "cfa=esp+12 pop-split");
  EXPECT_EQ(code.at(10), "cfa=esp+4 proved");
}

TEST(Pops, StayOpenWhereNoReturnConfirmsThem) {
  // push 1; call eax; push 2; call ecx; jmp .
  EXPECT_EQ(Listing("i386-pc-windows", "6a01ffd06a02ffd1ebfe").at(6), "cfa=esp+8 open-depth");
}

TEST(Pops, AreInferredFromAlignment) {
  // sub esp, 12; call eax; sub esp, 4; call ecx; add esp, 12; ret
  EXPECT_EQ(Listing("i386", "83ec0cffd083ec04ffd183c40cc3").at(5), "cfa=esp+12 pop-by-alignment");
}

TEST(Gap, IsProvedByItsOwnReturn) {
  // ret; then: push rbx; call rax; pop rbx; ret
  EXPECT_EQ(Listing("x86_64", "c353ffd05bc3").at(2), "cfa=rsp+16 proved");
}

TEST(Gap, IsAPartIfItNeedsItsNeighboursFrame) {
  // push rbx; call rax; pop rbx; ret; then: xor eax, eax; pop rbx; ret
  EXPECT_EQ(Listing("x86_64", "53ffd05bc331c05bc3").at(5), "cfa=rsp+16 proved");
}

TEST(Gap, IsInferredIfItHasNoWayOut) {
  // ret; then: push rbx; 1: call rax; jmp 1b
  EXPECT_EQ(Listing("x86_64", "c353ffd0ebfc").at(2), "cfa=rsp+16 gap-reading");
}

} // namespace
} // namespace clew
