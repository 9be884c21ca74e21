// Plans for code that exists only in a made-up process.

#include "disasm/cpus/registry.h"
#include "unwinders/analysis/memory/memory_code.h"

#include <gmock/gmock.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>

#include <random>

namespace clew {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr Address code = 0x10000;
constexpr Address stack = 0x80000;

class Sample : public Memory {
public:
  Sample(const char *target, llvm::StringRef hexCode)
      : Memory({*findArchitecture(llvm::Triple(target)), !llvm::Triple(target).isLittleEndian()}) {
    write(code, hexCode);
  }

  void write(Address address, llvm::StringRef hexBytes) {
    for (const char byte : llvm::fromHex(hexBytes))
      bytes[address++] = byte;
  }

  MemoryCode analyse(Address pc, bool isReturnAddress = false) const {
    const auto readRegister = [this](Register reg) -> std::optional<std::uint64_t> {
      const auto found = registers.find(architecture.registers[reg].name);
      return found == registers.end() ? std::nullopt : std::optional(found->second);
    };
    return MemoryCode::analyse(*this, {{pc, isReturnAddress}, {}, readRegister});
  }

  std::string ruleAt(Address pc, bool isReturnAddress = false) const {
    return describe(analyse(pc, isReturnAddress).rule(), architecture);
  }

  std::map<std::string, std::uint64_t> registers;

private:
  std::size_t read(Address address, llvm::MutableArrayRef<std::uint8_t> buffer) const override {
    for (std::size_t i = 0; i < buffer.size(); ++i) {
      const auto found = bytes.find(address + i);
      if (found == bytes.end())
        return i;
      buffer[i] = found->second;
    }
    return buffer.size();
  }

  std::map<Address, std::uint8_t> bytes;
};

// push rbx; sub rsp, 32; call rax; add rsp, 32; pop rbx; ret
constexpr const char *caller = "534883ec20ffd04883c4205bc3";

TEST(MemoryCode, HasTheRuleAtEveryInstruction) {
  const Sample process("x86_64", caller);
  EXPECT_EQ(process.ruleAt(code), "cfa=rsp+8 ra=[cfa-8]");
  EXPECT_EQ(process.ruleAt(code + 1), "cfa=rsp+16 ra=[cfa-8] rbx=[cfa-16]");
  EXPECT_EQ(process.ruleAt(code + 7, true), "cfa=rsp+48 ra=[cfa-8] rbx=[cfa-16]");
  EXPECT_EQ(process.ruleAt(code + 12), "cfa=rsp+8 ra=[cfa-8]");
  EXPECT_EQ(process.analyse(code + 7, true).range(), (AddressRange{code + 6, code + 13}));
}

TEST(MemoryCode, FindsTheStackPointerInARegisterOrASlot) {
  // leave; ret
  EXPECT_EQ(Sample("x86_64", "c9c3").ruleAt(code), "cfa=rbp+16 ra=[cfa-8] rbp=[cfa-16]");
  // mov rsp, [rsp+40]; ret
  EXPECT_EQ(Sample("x86_64", "488b642428c3").ruleAt(code), "cfa=[rsp+40]+8 ra=[cfa-8]");
}

TEST(MemoryCode, ReadsMips16IfTheProgramHasIt) {
  // restore 32, ra; jrc ra
  Sample mips("mips", "6444e8a0");
  mips.processorFlags = llvm::ELF::EF_MIPS_ARCH_ASE_M16;
  EXPECT_EQ(
      describe(MemoryCode::analyse(mips, {{code}, Mode::Compressed}).rule(), mips.architecture),
      "cfa=sp+32 ra=[cfa-4]");
}

TEST(MemoryCode, ReadsThumbAndDelaySlots) {
  // blx r3; add sp, 8; pop {r4, pc}
  EXPECT_EQ(Sample("arm", "984702b010bd").ruleAt(code + 2, true),
            "cfa=sp+16 ra=[cfa-4] r4=[cfa-8]");
  // lw ra, 28(sp); jr ra; addiu sp, sp, 32
  const Sample mips("mips", "8fbf001c03e0000827bd0020");
  EXPECT_EQ(mips.ruleAt(code), "cfa=sp+32 ra=[cfa-4]");
  EXPECT_EQ(mips.ruleAt(code + 8), "cfa=sp+32 ra=ra");
}

TEST(MemoryCode, DoesNotRunOnIntoTheNextFunction) {
  // push rbx; call rax; then another function: xor eax, eax; ret
  EXPECT_NE(Sample("x86_64", "53ffd031c0c3").ruleAt(code + 3, true), "cfa=rsp+8 ra=[cfa-8]");
}

TEST(MemoryCode, ReadsFromTheEntryWhenThereIsNoReturn) {
  // push rbx; sub rsp, 32; call rax; ud2
  EXPECT_THAT(Sample("x86_64", "534883ec20ffd00f0b").ruleAt(code + 7, true),
              StartsWith("cfa=rsp+48 ra=[cfa-8]"));
  EXPECT_THAT(Sample("x86_64", "ebfe").ruleAt(code), HasSubstr("no return can be reached"));
}

TEST(MemoryCode, NoticesOnlyChangesThatMatter) {
  Sample process("x86_64", std::string(caller) + "00");
  const MemoryCode plans = process.analyse(code + 7, true);
  process.write(code + 13, "ff");
  EXPECT_TRUE(plans.isCurrent(process));
  process.write(code + 10, "40");
  EXPECT_FALSE(plans.isCurrent(process));
}

TEST(MemoryCode, TellsAWildCallFromASmashedReturn) {
  Sample process("x86_64", caller);
  process.write(code - 16, std::string(32, '0'));
  process.write(stack - 8, "00000000000000000700010000000000");
  process.registers = {{"rsp", stack}, {"rax", 0x4141}};
  EXPECT_EQ(process.ruleAt(0x4141), "cfa=rsp+8 ra=[cfa-8]");
  EXPECT_THAT(process.ruleAt(0x4141, true), HasSubstr("smashed"));
  process.write(stack - 8, "4242");
  EXPECT_THAT(process.ruleAt(0x4242), HasSubstr("smashed"));
}

TEST(MemoryCode, FindsATrampolineFromItsStartOrItsMiddle) {
  const Sample process("mips", "240210170000000c");
  EXPECT_TRUE(process.analyse(code, true).rule().isSignalFrame);
  EXPECT_EQ(process.analyse(code, true).range(), (AddressRange{code - 2, code + 8}));
  EXPECT_TRUE(process.analyse(code + 4).rule().isSignalFrame);
}

TEST(MemoryCode, CoversItsSiteWhateverTheBytes) {
  std::mt19937 random{1}; // NOLINT(bugprone-random-generator-seed,cert-*): the test must repeat.
  for (const char *target : {"x86_64", "i386", "arm", "mips", "mips64el"})
    for (unsigned round = 0; round < 40; ++round) {
      std::vector<std::uint8_t> bytes(256);
      std::ranges::generate(bytes, std::ref(random));
      const bool isReturnAddress = round % 2 == 0;
      const MemoryCode plans =
          Sample(target, llvm::toHex(bytes)).analyse(code + 64, isReturnAddress);
      const Row *row = plans.plans.rowAt(code + 64 - isReturnAddress);
      ASSERT_NE(row, nullptr) << target << " " << round;
      EXPECT_EQ(plans.plans.rules[row->rule], plans.rule());
    }
}

} // namespace
} // namespace clew
