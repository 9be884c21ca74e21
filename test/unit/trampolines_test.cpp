// Signal trampolines as kernels and C libraries write them, and code that only resembles one.

#include "disasm/cpus/registry.h"
#include "unwinders/analysis/recover.h"
#include "unwinders/analysis/trampolines.h"

#include <gmock/gmock.h>
#include <llvm/ADT/StringExtras.h>

namespace clew {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr Address start = 0x1000;

/// The rule at `offset` in an image that holds only the given code.
std::string ruleAt(const char *target, llvm::StringRef hexBytes, Address offset) {
  const llvm::Triple triple(target);
  const std::string bytes = llvm::fromHex(hexBytes);
  Image image(*findArchitecture(triple), !triple.isLittleEndian());
  image.regions.push_back({start, llvm::arrayRefFromStringRef(bytes), true, true});
  const PlanTable plans = llvm::cantFail(recoverPlans(image, {.threads = 1}));
  const Row *row = plans.rowAt(start + offset);
  if (!row || !plans.rules[row->rule].isSignalFrame)
    return "no signal frame";
  return describe(plans.rules[row->rule], image.architecture);
}

TEST(Trampolines, AreFoundInEitherEncodingAndJustBeforeTheirStart) {
  for (const char *code : {"c39048c7c00f0000000f05", "c390b80f0000000f05"}) {
    EXPECT_EQ(ruleAt("x86_64", code, 0), "no signal frame");
    for (const Address offset : {1, 2})
      EXPECT_THAT(ruleAt("x86_64", code, offset), StartsWith("cfa=[rsp+160] ra=[rsp+168] "));
  }
}

TEST(Trampolines, FollowTheStackPointer) {
  const char *popThenSigreturn = "9058b877000000cd80";
  EXPECT_THAT(ruleAt("i386", popThenSigreturn, 1), StartsWith("cfa=[esp+32] ra=[esp+60] "));
  EXPECT_THAT(ruleAt("i386", popThenSigreturn, 2), StartsWith("cfa=[esp+28] ra=[esp+56] "));
}

TEST(Trampolines, KeepTheLinkRegisterApartFromThePc) {
  const std::string rule = ruleAt("arm", "7770a0e3000000ef", 0);
  EXPECT_THAT(rule, StartsWith("cfa=[sp+84] ra=[sp+92] "));
  EXPECT_THAT(rule, HasSubstr(" lr=[sp+88]"));
}

TEST(Trampolines, ReadTheLowHalfOfAWideSlot) {
  EXPECT_THAT(ruleAt("mipsel", "171002240c000000", 0), HasSubstr(" ra=[sp+32] "));
  EXPECT_THAT(ruleAt("mips", "240210170000000c", 0), HasSubstr(" ra=[sp+36] "));
}

TEST(Trampolines, AreNotOtherSystemCalls) {
  EXPECT_EQ(ruleAt("x86_64", "b8270000000f05c3", 0), "no signal frame");
  EXPECT_EQ(ruleAt("x86_64", "b80f000000c3", 0), "no signal frame");
}

} // namespace
} // namespace clew
